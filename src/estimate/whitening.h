/* What an autoregression leaves of a column's residuals: a model's error of one step, under the
 * linear law of noise that suits it best. */
#pragma once

#include "backend/kernels.h"

constexpr int WHITENING_LAGS = 6;

typedef struct {
    double recent[MAX_LANES][WHITENING_LAGS + 1]; /* in each lane's window, the oldest first */
    int known[MAX_LANES];
    double gram[(WHITENING_LAGS + 1) * (WHITENING_LAGS + 1)], count;
} Whitening;

/* The residual of a lane's next row, or NaN if its cell is empty. */
void whitening_add(Whitening *self, int lane, bool begins_window, double residual);

/* The root mean square; NaN if too few residuals follow each other. */
double whitened_size(const Whitening *self);
