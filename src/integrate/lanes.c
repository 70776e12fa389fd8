#include "integrate/lanes.h"

#include "integrate/inputs.h"
#include "integrate/start.h"

#include <string.h>

constexpr double MOST_SUBSTEPS = 1e9;
constexpr size_t ROWS_AHEAD = 8;
/* In rows of frames: how often a walk asks whether it is cancelled. */
constexpr double WORK_PER_CHECK = 5000;

static void make_frames(Lanes *batch) {
    Arena *arena = batch->arena;
    const Program *programs[] = {&batch->encoded_start, &batch->step, &batch->light_step,
                                 &batch->followed_step, &batch->observation};
    int frames = 0, adjoints = 0, scratch = 0, inputs = 0;
    for (int i = 0; i < COUNT_OF(programs); i++) {
        frames += programs[i]->rows;
        adjoints = max_int(adjoints, programs[i]->values);
        scratch = max_int(scratch, programs[i]->scratch);
        inputs = max_int(inputs, programs[i]->inputs);
    }
    batch->frames = NEW(arena, Row, frames + batch->plain_start.rows);
    batch->adjoint = NEW(arena, Row, max_int(adjoints, batch->plain_start.values));
    batch->scratch = NEW(arena, Row, scratch);
    batch->staging = NEW(arena, double, inputs * batch->kernels->lanes);
}

bool lanes_init(Lanes *batch, Arena *arena, const Model *model, const Series *series,
                const Kernels *kernels, Error *err) {
    *batch = (Lanes){.model = model,
                     .series = series,
                     .kernels = kernels,
                     .arena = arena,
                     .encoded_start = compile_start(arena, model, true),
                     .plain_start = compile_start(arena, model, false),
                     .observation = compile_observation(arena, model),
                     .weights = NEW(arena, double, series->outputs),
                     .state = NEW(arena, Row, latent_count(&model->system))};
    make_frames(batch);
    for (int j = 0; batch->weights && j < series->outputs; j++)
        batch->weights[j] = 1 / model->scaling.outputs[j].scale;
    return arena_ok(arena, err);
}

void lanes_take_workspace(Lanes *batch, Arena *arena) {
    batch->arena = arena;
    batch->state = NEW(arena, Row, latent_count(&batch->model->system));
    batch->substeps = nullptr;
    make_frames(batch);
}

bool lanes_prepare(Lanes *batch) {
    if (batch->step.code) return !batch->arena->failed;
    batch->step =
        compile_step(batch->arena, batch->model, tableau_named(batch->model->architecture.solver));
    batch->followed_step = batch->step;
    batch->light_step = compile_native_step(batch->arena, batch->model, batch->kernels, NONE);
    if (!batch->light_step.native)
        batch->light_step = program_for_values(batch->arena, batch->step);
    make_frames(batch);
    return !batch->arena->failed;
}

void lanes_follow_by(Lanes *batch, Program step) {
    batch->followed_step = step;
    make_frames(batch);
}

/* A lane's way from its row to the next. */
typedef struct {
    size_t row;
    double length; /* of each step */
    int steps;
} Crossing;

/* Stages the inputs of each lane's step s, from t on. No step passes the next row, so no stage
 * reads the next value of a held input. */
static void stage_step(const Lanes *batch, const Crossing *crossings, int s) {
    const System *system = &batch->model->system;
    const Series series = *batch->series;
    const int stride = batch->kernels->lanes, lanes = batch->lanes;
    double *times = batch->staging, *values = times + stride,
           *lengths = values + system->input_count * stride, *rest = lengths + stride,
           offsets[MAX_LANES];
    for (int lane = 0; lane < lanes; lane++) {
        Crossing own = crossings[lane];
        offsets[lane] = min_int(s, own.steps) * own.length;
        times[lane] = series.epoch + series.time[own.row] + offsets[lane];
        lengths[lane] = s < own.steps ? own.length : 0;
    }
    for (int i = 0; i < system->input_count; i++, values += stride) {
        int degree = input_degree(system->inputs + i);
        for (int lane = 0; !degree && lane < lanes; lane++)
            values[lane] = input_at(&series, crossings[lane].row)[i];
        for (int lane = 0; degree && lane < lanes; lane++) {
            double h = lengths[lane], offset = offsets[lane];
            Cubic p =
                input_after(&series, crossings[lane].row, i, h > 0 || offset > 0 ? degree : 0);
            double shifted[] = {h * cubic_slope(p, offset), h * h * (p.c[2] + 3 * offset * p.c[3]),
                                h * h * h * p.c[3]};
            values[lane] = cubic_value(p, offset);
            for (int d = 0; d < degree; d++)
                rest[d * stride + lane] = shifted[d];
        }
        rest += degree * stride;
    }
}

/* The step's last inputs. Rows that are closer than the observer's own each count for less. */
static void observer_inputs(Lanes *batch, int lane, size_t row, bool corrects) {
    const Series *series = batch->series;
    int stride = batch->kernels->lanes, outputs = series->outputs;
    int first = batch->step.inputs - latent_count(&batch->model->system) - 2 * outputs;
    double *target = batch->staging + first * stride + lane;
    double gate =
        corrects
            ? fmin((series->time[row + 1] - series->time[row]) / batch->model->observer_step, 1)
            : 0;
    for (int j = 0; j < outputs; j++, target += stride) {
        double value = corrects ? measured_at(series, row)[j] : NAN;
        *target = isnan(value) ? 0 : value;
        target[outputs * stride] = isnan(value) ? 0 : gate;
    }
}

/* Runs a program on the next frame. The staging area holds its inputs from row `staged` on, and
 * the rows before that are the walk's state. */
static Row *run(Lanes *batch, const Program *program, int staged) {
    const Kernels *kernels = batch->kernels;
    Row *frame = batch->frames + batch->used;
    if (batch->record) batch->used += (size_t)program->rows;
    memcpy(frame, batch->state, (size_t)staged * sizeof(Row));
    kernels->from_doubles(frame + staged, batch->staging,
                          (size_t)(program->inputs - staged) * kernels->lanes);
    kernels->forward(program, batch->theta, frame, batch->lanes);
    return frame;
}

static void move(Lanes *batch, const Program *program, int staged) {
    const Row *frame = run(batch, program, staged);
    memcpy(batch->state, frame + program->output,
           (size_t)latent_count(&batch->model->system) * sizeof(Row));
    if (batch->follow) batch->follow(batch->follower, program, frame);
}

/* Column by column, so that the series is read by plain loops over the lanes. */
static void observe(Lanes *batch) {
    const Series series = *batch->series;
    const int stride = batch->kernels->lanes, lanes = batch->lanes;
    double *restrict column = batch->staging;
    size_t rows[MAX_LANES], cells = 0;
    bool waiting[MAX_LANES];
    for (int lane = 0; lane < lanes; lane++) {
        Span window = batch->windows[lane];
        rows[lane] = min_size(window.begin + batch->row, window.end - 1);
        waiting[lane] = batch->row >= span_rows(window);
        column[lane] = series.epoch + series.time[rows[lane]];
        /* The processor follows only a few streams by itself. */
        __builtin_prefetch(series.time + min_size(rows[lane] + ROWS_AHEAD, window.end - 1));
        __builtin_prefetch(measured_at(&series, min_size(rows[lane] + ROWS_AHEAD, window.end - 1)));
    }
    for (int i = 0; column += stride, i < series.inputs; i++)
        for (int lane = 0; lane < lanes; lane++)
            column[lane] = input_at(&series, rows[lane])[i];
    for (int j = 0; j < series.outputs; j++, column += stride)
        for (int lane = 0; lane < lanes; lane++) {
            double value = measured_at(&series, rows[lane])[j];
            bool counts = !waiting[lane] && !isnan(value);
            column[lane] = counts ? value : 0;
            column[series.outputs * stride + lane] =
                counts ? batch->weights[j] * weight_at(&series, rows[lane], j) : 0;
            cells += counts;
        }
    batch->cells += cells;
    batch->observed = run(batch, &batch->observation, latent_count(&batch->model->system));
}

void lanes_begin(Lanes *batch, const void *theta, const Span *windows, int lanes,
                 const double *starts) {
    int states = latent_count(&batch->model->system);
    batch->theta = theta;
    batch->start = starts ? &batch->plain_start : &batch->encoded_start;
    batch->lanes = lanes;
    batch->row = batch->rows = batch->cells = batch->used = 0;
    for (int lane = 0; lane < lanes; lane++) {
        batch->windows[lane] = windows[lane];
        batch->rows = max_size(batch->rows, span_rows(windows[lane]));
        start_inputs(batch->model, batch->series, windows[lane],
                     starts ? starts + lane * states : nullptr, batch->usual, batch->staging + lane,
                     batch->kernels->lanes);
    }
    move(batch, batch->start, 0);
    observe(batch);
}

static bool make_room(Lanes *batch, int substeps) {
    size_t rows = (size_t)substeps * batch->step.rows + batch->observation.rows;
    size_t expected = batch->row ? rows
                                 : rows + (batch->rows - 2) *
                                              (size_t)(batch->step.rows + batch->observation.rows);
    batch->frames = arena_reserve(batch->arena, batch->frames, batch->used + expected, sizeof(Row));
    batch->substeps = arena_reserve(batch->arena, batch->substeps, batch->rows, sizeof(int));
    if (batch->arena->failed) return false;
    batch->substeps[batch->row + 1] = substeps;
    return true;
}

bool lanes_next(Lanes *batch) {
    if (batch->row + 1 >= batch->rows) return false;
    const double *time = batch->series->time;
    Crossing crossings[MAX_LANES];
    int most = 0;
    for (int lane = 0; lane < batch->lanes; lane++) {
        size_t last = batch->windows[lane].end - 1,
               row = min_size(batch->windows[lane].begin + batch->row, last);
        double interval = row < last ? time[row + 1] - time[row] : 0;
        int steps = (int)clamp(steps_across(interval, batch->longest_step), 0, MOST_SUBSTEPS);
        crossings[lane] = (Crossing){row, steps > 1 ? interval / steps : interval, steps};
        most = max_int(most, steps);
    }
    if ((batch->unchecked_work += (double)most * batch->step.rows) > WORK_PER_CHECK) {
        if (!monitor_continues(batch->monitor)) return false;
        batch->unchecked_work = 0;
    }
    if (batch->record && !make_room(batch, most)) return false;
    for (int s = 0; s < most; s++) {
        stage_step(batch, crossings, s);
        for (int lane = 0; model_has_observer(batch->model) && lane < batch->lanes; lane++)
            observer_inputs(batch, lane, crossings[lane].row, !s && crossings[lane].steps);
        move(batch,
             batch->record   ? &batch->step
             : batch->follow ? &batch->followed_step
                             : &batch->light_step,
             latent_count(&batch->model->system));
    }
    batch->row++;
    observe(batch);
    return true;
}

void lanes_pull_back(const Lanes *batch, const Program *program, const Row *frame,
                     Pullback pullback, Row *d_states) {
    pullback.adjoint = batch->adjoint;
    pullback.scratch = batch->scratch;
    pullback.wrt =
        VARIES_WITH_STATE | (pullback.gradient || pullback.jacobian ? VARIES_WITH_THETA : 0);
    batch->kernels->reverse(program, batch->theta, frame, &pullback, batch->lanes);
    memcpy(d_states, batch->adjoint, (size_t)latent_count(&batch->model->system) * sizeof(Row));
    memset(batch->adjoint, 0, (size_t)program->inputs * sizeof(Row));
}

void lanes_reverse(Lanes *batch, const Row *seeds, void *gradient, Row *start_gradient) {
    const Program *observation = &batch->observation;
    size_t outputs = (size_t)batch->series->outputs;
    size_t state_bytes = (size_t)latent_count(&batch->model->system) * sizeof(Row);
    Pullback pullback = {.gradient = gradient};
    Row *d_state = memset(batch->state, 0, state_bytes), *adjoint = batch->adjoint;
    const Row *frame = batch->frames + batch->used;
    for (size_t row = batch->row + 1; row-- > 0;) {
        frame -= observation->rows;
        memcpy(adjoint, d_state, state_bytes);
        memcpy(adjoint + observation->output,
               seeds ? seeds + row * outputs : frame + observation->output, outputs * sizeof(Row));
        lanes_pull_back(batch, observation, frame, pullback, d_state);
        const Program *program = row ? &batch->step : batch->start;
        for (int s = 0; s < (row ? batch->substeps[row] : 1); s++) {
            frame -= program->rows;
            memcpy(adjoint + program->output, d_state, state_bytes);
            lanes_pull_back(batch, program, frame, pullback, d_state);
        }
    }
    if (start_gradient) memcpy(start_gradient, d_state, state_bytes);
}
