/* `delay(x, lag)`: an input is read from its rows, and a state from the steps that were taken.
 * Before the first of either, the first value holds.
 *
 * The past is in pieces, each a polynomial. Where it jumps from one piece to the next, the delayed
 * value jumps a lag later. That is a break on the timeline, at a time that moves with the lag. */
#pragma once

#include "integrate/inputs.h"

constexpr int PIECE_NODES = 5;
constexpr ptrdiff_t BEFORE_ALL = -1;

typedef struct {
    int state, input; /* one is NONE */
    double lag, *lag_tangent;
    double slope; /* by time, where it was last evaluated */
    /* Pieces: the last at which a break was passed, and the next to break at, if it is known. */
    ptrdiff_t passed, next;
    ptrdiff_t cursor;
} Delay;

/* One step of the states. */
typedef struct {
    double begin, end;
    bool breaks;
} Piece;

typedef struct {
    Arena *arena;
    Delay *at;
    int count, directions;
    const Series *series;
    Span rows; /* from the run's first to the window's last */
    const System *system;

    /* Piece k is at k - `dropped`. Its numbers are (delays, nodes, 1 + directions): the divided
     * differences of each value and its tangents. */
    Piece *pieces;
    double *numbers, *first_values; /* (delays, 1 + directions) */
    ptrdiff_t piece_count, dropped;
    bool keeps_all; /* none is dropped */
} Delays;

/* Failure shows in the arena. `directions` is the most that there will be. */
void delays_init(Delays *self, Arena *arena, const System *system, int directions);

/* At the start of a path with the wide state `y` of n states. `lags` is [lags | their tangents]. */
void delays_begin(Delays *self, const Series *series, Span rows, double time, const double *lags,
                  const double *y, int n, int directions);

/* Sets each delay's value, and its row of `tangents`. */
void delays_evaluate(Delays *self, double time, double *values, double *tangents);

/* No step from `time` may pass this: the next break, or what the past does not yet hold. */
double delays_horizon(const Delays *self, double time);
/* A delay whose break has come, or nullptr; and how to pass that. */
Delay *delays_due(const Delays *self, double time);
void delays_pass(const Delays *self, Delay *delay);

/* Keeps a step. `sample` gives the wide state at a time within it. */
void delays_record(Delays *self, Piece piece, const double *(*sample)(void *subject, double time),
                   void *subject, int n);

/* ---- For rows that come one at a time ---- */

/* Room for as many steps within a lag. Failure shows in the arena. */
void delays_reserve(Delays *self, size_t steps);
/* One more row has come, before `end`. */
void delays_extend(Delays *self, size_t end);
/* Numbers the rows from the first that is still to be read, or from `most`, and returns that row.
 */
size_t delays_drop_rows(Delays *self, size_t most);
