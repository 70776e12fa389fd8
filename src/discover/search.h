/* Which candidates enter the selection, and in what order: the simple ones first, and richer ones
 * only while the data hold something that the leader does not explain. */
#pragma once

#include "select/selection.h"

[[nodiscard]] bool search(Selection *selection, Error *err);

/* The score of a linear model of the problem's columns, whatever its equations and settings are. */
[[nodiscard]] bool linear_yardstick(const Problem *given, int hidden, double *score, Error *err);
