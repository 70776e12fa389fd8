/* What regressions of a row on the rows before it say of the inputs' timing. */
#pragma once

#include "data/summary.h"

/* Whether an input opposes an output, as a controller's does. */
[[nodiscard]] bool shows_feedback(const Series *series, const Summary *summary, Spans spans,
                                  bool *feedback, Error *err);

/* Sets each input's `lags`: for how many rows the outputs do not answer it. */
[[nodiscard]] bool dead_times(const Series *series, const Summary *summary, Spans spans, int *lags,
                              Error *err);
