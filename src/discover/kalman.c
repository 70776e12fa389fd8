#include "discover/kalman.h"

#include "base/numbers.h"

#include <string.h>

Kalman kalman_new(Arena *arena, int states, int outputs, size_t nodes, const bool *first) {
    size_t n = (size_t)states, m = (size_t)outputs;
    return (Kalman){states,
                    outputs,
                    nodes,
                    first,
                    .transition = NEW(arena, double, (nodes * n * n)),
                    .process = NEW(arena, double, (nodes * n)),
                    .reads = NEW(arena, double, (nodes * m * n)),
                    .variance = NEW(arena, double, (nodes * m)),
                    .prior = NEW(arena, double, n),
                    .covariance = NEW(arena, double, (nodes * n * n)),
                    .gains = NEW(arena, double, (nodes * m * n)),
                    .weights = NEW(arena, double, (nodes * m))};
}

/* S = A S A', where A[i][j] is at a[i * down + j * across]. */
[[gnu::always_inline]] static inline void congruence(double *s, const double *a, int n, int down,
                                                     int across) {
    double half[n * n];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int l = 0; l < n; l++)
                sum += a[i * down + l * across] * s[l * n + j];
            half[i * n + j] = sum;
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int l = 0; l < n; l++)
                sum += half[i * n + l] * a[j * down + l * across];
            s[i * n + j] = s[j * n + i] = sum;
        }
}

/* out = S x, and returns x' S x. */
[[gnu::always_inline]] static inline double quadratic_form(const double *s, const double *x, int n,
                                                           double *out) {
    double form = 0;
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++)
            sum += s[i * n + j] * x[j];
        form += x[i] * (out[i] = sum);
    }
    return form;
}

[[gnu::always_inline]] static inline double factor(Kalman *self, int n) {
    double p[n * n] = {}, determinant = 0;
    for (size_t k = 0, cell = 0; k < self->nodes; k++) {
        for (int i = 0; self->first[k] && i < n * n; i++)
            p[i] = i % (n + 1) ? 0 : self->prior[i / n];
        memcpy(self->covariance + k * n * n, p, sizeof p);
        for (int j = 0; j < self->outputs; j++, cell++) {
            double *gain = self->gains + cell * n;
            self->weights[cell] = 0;
            if (isinf(self->variance[cell])) continue;
            double variance =
                fmax(quadratic_form(p, self->reads + cell * n, n, gain), 0) + self->variance[cell];
            double weight = self->weights[cell] = 1 / sqrt(variance);
            for (int i = 0; i < n; i++)
                gain[i] *= weight;
            for (int a = 0; a < n; a++)
                for (int b = 0; b < n; b++)
                    p[a * n + b] -= gain[a] * gain[b];
            determinant += log(variance);
        }
        for (int i = 0; i < n; i++)
            p[i * n + i] += self->process[k * n + i] / 2;
        congruence(p, self->transition + k * n * n, n, n, 1);
        for (int i = 0; i < n; i++)
            p[i * n + i] += self->process[k * n + i] / 2;
    }
    return determinant;
}

double kalman_factor(Kalman *self) {
    return BY_SIZE(self->states, factor, self);
}

[[gnu::always_inline]] static inline void whiten(const Kalman *self, Forcing forcing,
                                                 Batch *innovations, double *predicted, int n) {
    Batch z[n] = {}, next[n];
    if (forcing.start) memcpy(z, forcing.start, sizeof z);
    for (size_t k = 0, cell = 0; k < self->nodes; k++) {
        for (int i = 0; predicted && i < n; i++)
            predicted[k * n + i] = z[i].at[0];
        for (int j = 0; j < self->outputs; j++, cell++) {
            Batch innovation = {};
            double weight = self->weights[cell];
            if (weight != 0) {
                if (forcing.direct) batch_add(&innovation, weight, forcing.direct + cell);
                for (int i = 0; i < n; i++)
                    if (self->reads[cell * n + i] != 0)
                        batch_add(&innovation, weight * self->reads[cell * n + i], z + i);
                for (int i = 0; i < n; i++)
                    batch_add(z + i, -self->gains[cell * n + i], &innovation);
            }
            innovations[cell] = innovation;
        }
        for (int i = 0; i < n; i++) {
            Batch sum = forcing.forcing[k * n + i];
            for (int j = 0; j < n; j++)
                batch_add(&sum, self->transition[(k * n + i) * n + j], z + j);
            next[i] = sum;
        }
        for (int i = 0; i < n; i++)
            z[i].halves[0] = next[i].halves[0], z[i].halves[1] = next[i].halves[1];
    }
}

WIDE void kalman_whiten(const Kalman *self, Forcing forcing, Batch *innovations,
                        double *predicted) {
    BY_SIZE(self->states, whiten, self, forcing, innovations, predicted);
}

/* De Jong's recursion, back through one cell: r is the weighted sum of later innovations, and
 * `information` its variance. */
[[gnu::always_inline]] static inline Evidence smooth_cell(const Kalman *self, size_t cell,
                                                          double innovation, double *r,
                                                          double *information, int n) {
    const double *read = self->reads + cell * n, *gain = self->gains + cell * n;
    double weight = self->weights[cell], spread[n];
    if (weight == 0) return (Evidence){};
    double expected = square(weight) * (1 + quadratic_form(information, gain, n, spread));
    for (int i = 0; i < n; i++)
        innovation -= gain[i] * r[i];
    for (int a = 0; a < n; a++) {
        r[a] += read[a] * weight * innovation;
        for (int b = 0; b < n; b++)
            information[a * n + b] +=
                expected * read[a] * read[b] - weight * (read[a] * spread[b] + spread[a] * read[b]);
    }
    return (Evidence){square(weight * innovation), expected};
}

[[gnu::always_inline]] static inline void smooth(const Kalman *self, const Batch *innovations,
                                                 double *predicted, Evidence *process,
                                                 Evidence *noise, int n) {
    double r[n] = {}, information[n * n] = {}, moved[n];
    for (size_t k = self->nodes; k-- > 0;) {
        const double *transition = self->transition + k * n * n;
        for (int i = 0; i < n; i++) {
            moved[i] = 0;
            for (int j = 0; j < n; j++)
                moved[i] += transition[j * n + i] * r[j];
            process[k * n + i] =
                (Evidence){(square(r[i]) + square(moved[i])) / 2, information[i * n + i] / 2};
        }
        memcpy(r, moved, sizeof r);
        congruence(information, transition, n, 1, n);
        for (int i = 0; i < n; i++)
            process[k * n + i].expected += information[i * n + i] / 2;
        for (size_t cell = (k + 1) * self->outputs; cell-- > k * self->outputs;)
            noise[cell] = smooth_cell(self, cell, innovations[cell].at[0], r, information, n);
        quadratic_form(self->covariance + k * n * n, r, n, moved);
        for (int i = 0; i < n; i++)
            predicted[k * n + i] -= moved[i];
        if (self->first[k]) memset(r, 0, sizeof r), memset(information, 0, sizeof information);
    }
}

void kalman_smooth(const Kalman *self, const Batch *innovations, double *predicted,
                   Evidence *process, Evidence *noise) {
    BY_SIZE(self->states, smooth, self, innovations, predicted, process, noise);
}

double kalman_growth(const Kalman *self) {
    size_t n = (size_t)self->states;
    double change[n] = {}, next[n] = {}, growth = 0;
    for (size_t k = 0; k < self->nodes; k++) {
        if (self->first[k]) fill(change, n, 1 / sqrt((double)n));
        double squares = 0;
        for (size_t i = 0; i < n; i++) {
            for (size_t j = 0; j < n; j++)
                next[i] += self->transition[(k * n + i) * n + j] * change[j] *
                           sqrt(self->prior[j] / self->prior[i]);
            squares += square(next[i]);
        }
        for (size_t i = 0; i < n && squares > 0; next[i++] = 0)
            change[i] = next[i] / sqrt(squares);
        if (squares > 0) growth += log(squares) / 2;
    }
    return growth;
}
