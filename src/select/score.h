/* Judges a member by free runs over trials. */
#pragma once

#include "forecast/bands.h"
#include "select/view.h"

enum { HORIZONS = 3 };

/* Squared errors over the columns' scales, within the first ninth, the first third, and all of the
 * horizon.  */
typedef struct {
    double squares[HORIZONS], cells[HORIZONS];
} Tally;

bool tally_member(const View *view, const Model *model, const Member *member, Trials trials,
                  Tally *tally, Error *err);

/* Of always forecasting the training mean. */
double constant_score(const View *view, Trials trials);

/* The geometric mean over the horizons of the root mean square error. Short horizons keep a chaotic
 * system's candidates apart, and long ones expose drift. */
double tally_score(const Tally *tally);

/* Appends the member's misses, to calibrate bands by. */
bool add_misses(Arena *arena, const View *view, const Model *model, const Member *member,
                Trials trials, Misses *misses, Error *err);
