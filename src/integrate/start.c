#include "integrate/start.h"

/* A start on a bound could never leave it. In units of the state's scale. */
constexpr double BOUND_MARGIN = 1e-6;

int velocity_column(const Model *model, int state) {
    if (state >= model->system.state_count) return NONE;
    const State *states = model->system.states, *own = states + state;
    bool guessed = own->position != NONE && own->output == NONE && !model_encodes(model, state);
    return guessed ? states[own->position].output : NONE;
}

double early_slope(const Series *series, Span window, int output) {
    size_t last = min_size(window.begin + FIRST_STAGE_ROWS, window.end) - 1, cursor = window.begin;
    double from = series->time[window.begin], to = series->time[last];
    double first = series_interpolate(series, output, window.begin, window.end, from, &cursor);
    return (series_interpolate(series, output, window.begin, window.end, to, &cursor) - first) /
           (to - from);
}

static void write_gates_and_bases(const Model *model, const Series *series, Span window,
                                  const double *usual, double *inputs, int stride) {
    const System *system = &model->system;
    double *gates = inputs + (point_size(&model->system) + 1) * stride;
    for (int i = 0; i < latent_count(system); i++) {
        int output = latent_output(system, i);
        Bounds bounds = latent_bounds(system, i);
        Affine unit = model->scaling.states[i];
        size_t cursor = window.begin;
        double value = NAN, margin = BOUND_MARGIN * unit.scale;
        if (output != NONE)
            value = series_interpolate(series, output, window.begin, window.end,
                                       series->time[window.begin], &cursor);
        gates[i * stride] = isnan(value) || model_encoder_reads(model, output);
        if (velocity_column(model, i) != NONE)
            value = early_slope(series, window, velocity_column(model, i));
        if (!isfinite(value)) value = usual && !model_encodes(model, i) ? usual[i] : unit.shift;
        inputs[i * stride] = clamp(value, bounds.low + margin, bounds.high - margin);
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
    int states = latent_count(&model->system), first = point_size(&model->system);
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
