/* An input between two rows, as a polynomial in the time since the first. */
#pragma once

#include "data/series.h"
#include "system/system.h"

typedef struct {
    double c[4];
} Cubic;

static inline int input_degree(const Input *input) {
    return input->interpolation == INPUT_SMOOTH ? 3 : input->interpolation == INPUT_LINEAR;
}

static inline double cubic_value(Cubic p, double x) {
    return p.c[0] + x * (p.c[1] + x * (p.c[2] + x * p.c[3]));
}
static inline double cubic_slope(Cubic p, double x) {
    return p.c[1] + x * (2 * p.c[2] + 3 * x * p.c[3]);
}

/* Through both ends, with the spline's slopes. Above degree 0 there must be a later next row. */
static inline Cubic input_after(const Series *series, size_t row, int input, int degree) {
    size_t here = row * series->inputs + input, next = here + series->inputs;
    if (!degree) return (Cubic){{series->input[here]}};
    double span = series->time[row + 1] - series->time[row];
    double chord = (series->input[next] - series->input[here]) / span;
    if (degree == 1) return (Cubic){{series->input[here], chord}};
    return (Cubic){{series->input[here], series->slope[here],
                    (3 * chord - 2 * series->slope[here] - series->slope[next]) / span,
                    (series->slope[here] + series->slope[next] - 2 * chord) / (span * span)}};
}
