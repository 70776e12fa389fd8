#pragma once

#include "select/problem.h"

/* A black box: each column is a state of its own, or an input. */
[[nodiscard]] bool plain_columns(Arena *arena, const System *given, System *plain, Error *err);

/* The score of a linear model of the problem's columns, whatever its equations and settings are. */
[[nodiscard]] bool linear_yardstick(const Problem *given, int hidden, double *score, Error *err);
