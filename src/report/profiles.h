/* The likelihood's profile along each param. */
#pragma once

#include "model/model.h"
#include "report/plot.h"

constexpr int MOST_PROFILES_DRAWN = 24;

/* It has no plots if the model has no profiles. */
Figure profile_figure(Arena *arena, const Model *model);
