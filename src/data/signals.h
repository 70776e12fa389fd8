/* Columns that change with time, and yet may not be measurements. */
#pragma once

#include "data/layout.h"

/* Gives a notice if a column that nothing names, and that is about to become a state, looks like a
 * counter or a set point. `values` are in the layout's order. */
void notice_doubtful_state(const Layout *layout, const char *name, const double *values,
                           Monitor *monitor);
