/* The states that term discovery works with, and their values along the data. */
#pragma once

#include "select/candidate.h"

/* Whether the terms give the columns' rates, or the rates of their rates. */
typedef enum : int { FIRST_ORDER, SECOND_ORDER } Order;

/* What every family's library is built on. */
typedef struct {
    const View *view;
    Order order;
    Traits traits;
    const char *known;   /* the equations, without the open rates and any `inject` */
    const char *open;    /* lines that stand for those rates, where they need any */
    Equations equations; /* the two together */
    double *path;        /* (searched rows, states): from the data, with empty cells interpolated */
    Moments values[MAX_STATES + MAX_INPUTS];
} Ground;

[[nodiscard]] bool ground_make(Arena *arena, const View *view, Order order, Traits traits,
                               Ground *ground, Error *err);
