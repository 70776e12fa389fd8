/* From an estimate and its uncertainty to a model that forecasts. */
#pragma once

#include "commands/estimation.h"

/* Its equations hold the fitted values and the chosen noise. The first member is the maximum. */
[[nodiscard]] Model *estimated_model(const Estimated *self, Error *err);
