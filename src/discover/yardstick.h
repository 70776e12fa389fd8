#pragma once

#include "select/problem.h"

/* The score of a linear model of the problem's columns, whatever its equations and settings are. */
[[nodiscard]] bool linear_yardstick(const Problem *given, int hidden, double *score, Error *err);
