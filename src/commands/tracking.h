/* Gives a model that was trained on free runs what a filter needs. Its best member is held, the
 * noise and the disturbances are fitted to its one-step errors, and its bands are calibrated. */
#pragma once

#include "select/problem.h"

[[nodiscard]] bool fit_tracking(const Problem *problem, Model *model, Error *err);
