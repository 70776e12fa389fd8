/* Pictures of a fit and of a forecast. */
#pragma once

#include "fit/use.h"

[[nodiscard]] bool forecast_plot_save(const Model *model, const Outlook *outlook,
                                      const Options *options, Error *err);

/* As SVG: free runs over the tables or, with none, the losses in training. */
[[nodiscard]] bool model_plot(const Model *model, Tables tables, const Options *options,
                              FILE *stream, Error *err);

/* `tables` are those that the model was fitted to, with `options`. */
[[nodiscard]] bool report_save(const Model *model, Tables tables, const Options *options,
                               const char *path, Error *err);
