#include "estimate/derivatives.h"

#include <string.h>

/* The derivative at time[at] of the polynomial through `count` points is the sum of
 * weights times values. */
static void slope_weights(const double *time, int count, int at, double *weights) {
    weights[at] = 0;
    for (int i = 0; i < count; i++) {
        if (i == at) continue;
        weights[i] = 1 / (time[i] - time[at]);
        for (int j = 0; j < count; j++)
            if (j != i && j != at) weights[i] *= (time[at] - time[j]) / (time[i] - time[j]);
        weights[at] -= weights[i];
    }
}

static bool is_complete(const Series *series, size_t row) {
    for (int j = 0; j < series->outputs; j++)
        if (isnan(measured_at(series, row)[j])) return false;
    return true;
}

static bool input_switches(const Model *model, const Series *series, size_t row) {
    for (int i = 0; i < series->inputs; i++)
        if (model->system.inputs[i].interpolation == INPUT_HELD &&
            input_at(series, row)[i] != input_at(series, row - 1)[i])
            return true;
    return false;
}

/* The solution is smooth from `begin` up to, and at, the first switch. */
static size_t smooth_end(const Model *model, const Series *series, size_t begin, size_t end) {
    size_t row = begin + 1;
    while (row < end && is_complete(series, row) && series->time[row] > series->time[row - 1])
        if (input_switches(model, series, row++)) break;
    return row;
}

static void write_sample(const Model *model, const Series *series, size_t row, size_t first,
                         int count, double *sample) {
    const System *system = &model->system;
    double weights[HIGH_ORDER + 1], *rates = sample + point_size(&model->system);
    slope_weights(series->time + first, count, (int)(row - first), weights);
    for (int i = 0; i < system->state_count; i++) {
        sample[i] = measured_at(series, row)[system->states[i].output];
        for (int k = 0; k < count; k++)
            rates[i] +=
                weights[k] * (measured_at(series, first + k)[system->states[i].output] - sample[i]);
    }
    sample[system->state_count] = series->epoch + series->time[row];
    memcpy(sample + system->state_count + 1, input_at(series, row),
           system->input_count * sizeof *sample);
}

Samples derivative_samples(Arena *arena, const Model *model, const Series *series, Spans spans,
                           int order) {
    Samples samples = {.width = point_size(&model->system) + model->system.state_count};
    samples.at = NEW(arena, double, spans_rows(spans) * samples.width);
    for (size_t s = 0; samples.at && s < spans.count; s++)
        for (size_t begin = spans.at[s].begin, end; begin + 1 < spans.at[s].end;
             begin = max_size(begin + 1, end - 1)) {
            end = is_complete(series, begin) ? smooth_end(model, series, begin, spans.at[s].end)
                                             : begin + 1;
            size_t count = min_size((size_t)order + 1, end - begin);
            for (size_t row = begin; row + 1 < end; row++) {
                size_t first =
                    min_size(row - min_size(row - begin, (size_t)order / 2), end - count);
                write_sample(model, series, row, first, (int)count,
                             samples.at + samples.count++ * samples.width);
            }
        }
    return samples;
}

constexpr int MOST_COMPARED = 20000;

/* Coordinate d of a point, standardised; time is not one. */
static double coordinate(const Model *model, const double *sample, int d) {
    int states = model->system.state_count;
    return d < states ? sample[d] / model->scaling.states[d].scale
                      : sample[d + 1] / model->scaling.inputs[d - states].scale;
}

/* Farthest-point sampling: take the sample farthest from all those taken, again and again. */
Samples spread_samples(Arena *arena, const Model *model, Samples samples, size_t count) {
    if (samples.count <= count) return samples;
    size_t stride = ceil_div(samples.count, MOST_COMPARED), pool = samples.count / stride;
    size_t width = (size_t)samples.width, taken = 0;
    int dimensions = point_size(&model->system) - 1;
    Samples spread = {NEW(arena, double, (count * width)), 0, samples.width};
    double *points = NEW(arena, double, (pool * dimensions));
    double *nearest = NEW(arena, double, pool), *distance = NEW(arena, double, pool);
    if (arena->failed) return spread;
    for (size_t i = 0; i < pool; i++)
        for (int d = 0; d < dimensions; d++)
            points[d * pool + i] = coordinate(model, samples.at + i * stride * width, d);
    fill(nearest, pool, INFINITY);
    while (spread.count < count) {
        memcpy(spread.at + spread.count++ * width, samples.at + taken * stride * width,
               width * sizeof(double));
        fill(distance, pool, 0);
        for (const double *axis = points; axis < points + dimensions * pool; axis += pool)
            for (size_t i = 0; i < pool; i++)
                distance[i] += square(axis[i] - axis[taken]);
        double farthest = -1;
        for (size_t i = 0; i < pool; i++) {
            nearest[i] = distance[i] < nearest[i] ? distance[i] : nearest[i];
            if (nearest[i] > farthest) farthest = nearest[taken = i];
        }
    }
    return spread;
}
