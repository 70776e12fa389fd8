#include "solve/start.h"

/* A start on a bound could never leave it. In units of the state's scale. */
constexpr double BOUND_MARGIN = 1e-6;

int velocity_column(const Model *model, int state) {
    const State *states = model->equations.states, *own = states + state;
    bool guessed = own->position != NONE && own->output == NONE && !model_encodes(model, state);
    return guessed ? states[own->position].output : NONE;
}

double within_bounds(Bounds bounds, double from, double to) {
    double reached = clamp(to, bounds.low, bounds.high);
    return reached > bounds.low && reached < bounds.high ? to : reached + 0.1 * (from - reached);
}

/* Of a column, between the window's first row and a later one. NaN if there are not two. */
static double early_slope(const Series *series, Span window, int output) {
    size_t last = min_size(window.begin + FIRST_STAGE_ROWS, window.end) - 1, cursor = window.begin;
    double from = series->time[window.begin], to = series->time[last];
    double first = series_interpolate(series, output, window.begin, window.end, from, &cursor);
    return (series_interpolate(series, output, window.begin, window.end, to, &cursor) - first) /
           (to - from);
}

static void write_gates_and_bases(const Model *model, const Series *series, Span window,
                                  const double *usual, double *inputs, int stride) {
    const Equations *eq = &model->equations;
    double *gates = inputs + (point_rows(model) + 1) * stride;
    for (int i = 0; i < eq->state_count; i++) {
        const State *state = eq->states + i;
        Affine unit = model->scaling.states[i];
        size_t cursor = window.begin;
        double value = NAN, margin = BOUND_MARGIN * unit.scale;
        if (state->output != NONE)
            value = series_interpolate(series, state->output, window.begin, window.end,
                                       series->time[window.begin], &cursor);
        gates[i * stride] = isnan(value) || model_encoder_reads(model, state->output);
        if (velocity_column(model, i) != NONE)
            value = early_slope(series, window, velocity_column(model, i));
        if (!isfinite(value)) value = usual && !model_encodes(model, i) ? usual[i] : unit.shift;
        inputs[i * stride] = clamp(value, state->bounds.low + margin, state->bounds.high - margin);
    }
}

/* The columns are resampled on the encoder's own grid, so gaps, uneven steps and another sampling
 * rate all look alike to it. Past the window's end the last values are held. */
static void write_features(const Model *model, const Series *series, Span window, double *features,
                           int stride) {
    const Architecture *architecture = &model->architecture;
    size_t cursor = window.begin;
    for (int k = 0; k < architecture->encoder_rows; k++) {
        double time = series->time[window.begin] + (k + 1e-6) * architecture->encoder_step;
        for (int j = 0; j < series->outputs; j++) {
            if (!model_encoder_reads(model, j)) continue;
            Affine unit = model->scaling.outputs[j];
            double value = series_interpolate(series, j, window.begin, window.end, time, &cursor);
            *features = isnan(value) ? 0 : (value - unit.shift) / unit.scale;
            features += stride;
        }
        for (int i = 0; i < series->inputs; i++, features += stride) {
            Affine unit = model->scaling.inputs[i];
            *features = (input_at(series, cursor)[i] - unit.shift) / unit.scale;
        }
    }
}

void start_inputs(const Model *model, const Series *series, Span window, const double *given,
                  const double *usual, double *inputs, int stride) {
    int states = model->equations.state_count, first = point_rows(model);
    inputs[states * stride] = series->epoch + series->time[window.begin];
    for (int i = 0; i < series->inputs; i++)
        inputs[(states + 1 + i) * stride] = input_at(series, window.begin)[i];
    inputs[first * stride] = window.begin == series->runs[window.run].begin;
    for (int i = 0; given && i < states; i++)
        inputs[i * stride] = given[i];
    if (given) return;
    write_gates_and_bases(model, series, window, usual, inputs, stride);
    write_features(model, series, window, inputs + (first + 1 + states) * stride, stride);
}

bool start_apply_lines(const Model *model, const double *theta, double time, const double *inputs,
                       double *states, Error *err) {
    Arena arena = {};
    int n = model->equations.state_count, first = point_rows(model);
    Program program = compile_start(&arena, model, false);
    Row *frame = NEW(&arena, Row, program.rows);
    bool ok = arena_ok(&arena, err);
    for (int i = 0; ok && i <= first; i++)
        model->kernels.f64->fill(frame + i, i < n       ? states[i]
                                            : i == n    ? time
                                            : i < first ? inputs[i - n - 1]
                                                        : 1);
    if (ok) model->kernels.f64->forward(&program, theta, frame, 1);
    for (int i = 0; ok && i < n; i++)
        states[i] = lane_value(frame + program.output + i, 0);
    arena_free(&arena);
    return ok;
}
