#include "estimate/whitening.h"

#include "base/linear.h"

#include <math.h>
#include <string.h>

constexpr int WIDTH = WHITENING_LAGS + 1;
constexpr int LEAST_RESIDUALS = 5 * WIDTH;

void whitening_add(Whitening *self, int lane, bool begins_window, double residual) {
    double *recent = self->recent[lane];
    if (begins_window) self->known[lane] = 0;
    if (isnan(residual)) return;
    memmove(recent, recent + 1, WHITENING_LAGS * sizeof *recent);
    recent[WHITENING_LAGS] = residual;
    if (++self->known[lane] < WIDTH) return;
    self->count++;
    for (int i = 0; i < WIDTH; i++)
        for (int k = 0; k <= i; k++)
            self->gram[i * WIDTH + k] += recent[i] * recent[k];
}

/* The last pivot of the Gram matrix is what the others leave of the last column. */
double whitened_size(const Whitening *self) {
    double factor[WIDTH * WIDTH];
    memcpy(factor, self->gram, sizeof factor);
    return self->count >= LEAST_RESIDUALS && cholesky(factor, WIDTH)
               ? factor[WIDTH * WIDTH - 1] / sqrt(self->count)
               : NAN;
}
