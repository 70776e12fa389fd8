#include "estimate/cell_noise.h"

/* Of a column's range. */
constexpr double LEAST_NOISE = 1e-7;

double least_noise(const Model *model, int output) {
    Bounds range = model->roles.output_ranges[output];
    return LEAST_NOISE *
           (range.high > range.low ? range.high - range.low : model->scaling.outputs[output].scale);
}

void weigh_by_noise(const Model *model, const double *noise, double *weights) {
    double worst = 0;
    for (int j = 0; j < model->system.output_count; j++) {
        weights[j] = 1 / fmax(noise[j], least_noise(model, j));
        worst = fmax(worst, 1 / (weights[j] * model->scaling.outputs[j].scale));
    }
    for (int j = 0; j < model->system.output_count; j++)
        weights[j] *= worst;
}

CellNoise cell_noise_new(Arena *arena, const Model *model, const Series *series) {
    Program program = compile_noise(arena, model);
    return (CellNoise){model, series, program, NEW(arena, Row, program.rows),
                       NEW(arena, double, (NOISE_PARAMETERS * series->outputs))};
}

void cell_noise_evaluate(CellNoise *self, const Member *member, size_t row, const double *latents) {
    const System *system = &self->model->system;
    const Series *series = self->series;
    Row *point = self->frame;
    for (int i = 0; i < latent_count(system); i++)
        set_lane(point++, 0, latents[i]);
    set_lane(point++, 0, series->epoch + series->time[row]);
    for (int i = 0; i < series->inputs; i++)
        set_lane(point++, 0, input_at(series, row)[i]);
    self->model->kernels.f64->forward(&self->program, member->theta, self->frame, 1);
    for (int at = 0; at < NOISE_PARAMETERS * series->outputs; at++)
        self->at[at] = lane_value(self->frame + self->program.output + at, 0);
    for (int j = 0; j < series->outputs; j++)
        if (!system->outputs[j].noise.law) self->at[j * NOISE_PARAMETERS + 1] = member->noise[j];
}
