/* Pictures of a forecast and of a training, as SVG. */
#pragma once

#include "commands/use.h"

/* To the file that --plot names. */
[[nodiscard]] bool forecast_plot_save(const Model *model, const DataForecast *data,
                                      const Options *options, Error *err);

/* Free runs over the tables or, with none, the losses in training. */
[[nodiscard]] bool model_plot(const Model *model, Tables tables, const Options *options,
                              FILE *stream, Error *err);
