/* Dead time. A delay of an input is a shift of its column, so the whole search can run on shifted
 * columns, at the speed of a system with no memory. The finished model then gets `delay(u, lag)`.
 */
#pragma once

#include "select/problem.h"

/* Sets each input's `lags`, in units of time, or leaves them 0. A regression proposes them, and
 * linear models with and without them decide. `feedback` is set if the undelayed inputs show it. */
[[nodiscard]] bool choose_dead_times(const Problem *problem, double *lags, bool *feedback,
                                     Error *err);

/* With each input as it was its lag before. Failure shows in the arena. */
const Series *delayed_series(Arena *arena, const Series *series, const double *lags);

/* Makes a black box that was fitted to delayed inputs read the real ones. */
[[nodiscard]] bool model_delay_inputs(Model *model, const double *lags, Error *err);
