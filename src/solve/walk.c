#include "solve/walk.h"

#include "solve/start.h"

#include <string.h>

constexpr double MOST_SUBSTEPS = 1e9;
/* In rows of frames: how often a walk asks whether it is cancelled. */
constexpr double WORK_PER_CHECK = 5000;

bool walk_init(Walk *walk, Arena *arena, const Model *model, const Series *series,
               const Kernels *kernels, Error *err) {
    *walk = (Walk){.model = model,
                   .series = series,
                   .kernels = kernels,
                   .arena = arena,
                   .encoded_start = compile_start(arena, model, true),
                   .plain_start = compile_start(arena, model, false),
                   .step = compile_step(arena, model, tableau_named(model->architecture.solver),
                                        (StageRows){}),
                   .observation = compile_observation(arena, model),
                   .state = NEW(arena, Row, model->equations.state_count)};
    walk->light_step = program_for_values(arena, walk->step);
    const Program *programs[] = {&walk->encoded_start, &walk->step, &walk->observation};
    int frames = 0, adjoints = 0, scratch = 0, inputs = 0;
    for (int i = 0; i < COUNT_OF(programs); i++) {
        frames += programs[i]->rows;
        adjoints = max_int(adjoints, programs[i]->values);
        scratch = max_int(scratch, programs[i]->scratch);
        inputs = max_int(inputs, programs[i]->inputs);
    }
    walk->frames = NEW(arena, Row, frames);
    walk->adjoint = NEW(arena, Row, adjoints);
    walk->scratch = NEW(arena, Row, scratch);
    walk->staging = NEW(arena, double, inputs * kernels->lanes);
    for (int j = 0; j < series->outputs; j++)
        walk->weights[j] = 1 / model->scaling.outputs[j].scale;
    return arena_ok(arena, err);
}

/* Runs a program on the next frame. The staging area holds its inputs from row `staged` on, and
 * the rows before that are the walk's state. */
static Row *run(Walk *walk, const Program *program, int staged) {
    const Kernels *kernels = walk->kernels;
    Row *frame = walk->frames + walk->used;
    if (walk->record) walk->used += (size_t)program->rows;
    memcpy(frame, walk->state, (size_t)staged * sizeof(Row));
    kernels->from_doubles(frame + staged, walk->staging,
                          (size_t)(program->inputs - staged) * kernels->lanes);
    kernels->forward(program, walk->theta, frame, walk->lanes);
    return frame;
}

static void move(Walk *walk, const Program *program, int staged) {
    const Row *frame = run(walk, program, staged);
    memcpy(walk->state, frame + program->output,
           (size_t)walk->model->equations.state_count * sizeof(Row));
    if (walk->follow) walk->follow(walk->follower, program, frame);
}

static void observe(Walk *walk) {
    const Series *series = walk->series;
    int stride = walk->kernels->lanes, outputs = series->outputs;
    for (int lane = 0; lane < walk->lanes; lane++) {
        Span window = walk->windows[lane];
        size_t row = min_size(window.begin + walk->row, window.end - 1);
        bool waiting = walk->row >= span_rows(window);
        double *cell = walk->staging + lane;
        *cell = series->epoch + series->time[row];
        for (int i = 0; i < series->inputs; i++)
            *(cell += stride) = input_at(series, row)[i];
        for (int j = 0; j < outputs; j++) {
            double value = measured_at(series, row)[j];
            bool counts = !waiting && !isnan(value);
            *(cell += stride) = counts ? value : 0;
            cell[outputs * stride] = counts ? walk->weights[j] : 0;
            walk->cells += counts;
        }
    }
    walk->observed = run(walk, &walk->observation, walk->model->equations.state_count);
}

void walk_begin(Walk *walk, const void *theta, const Span *windows, int lanes,
                const double *starts) {
    int states = walk->model->equations.state_count;
    walk->theta = theta;
    walk->start = starts ? &walk->plain_start : &walk->encoded_start;
    walk->lanes = lanes;
    walk->row = walk->rows = walk->cells = walk->used = 0;
    for (int lane = 0; lane < lanes; lane++) {
        walk->windows[lane] = windows[lane];
        walk->rows = max_size(walk->rows, span_rows(windows[lane]));
        start_inputs(walk->model, walk->series, windows[lane],
                     starts ? starts + lane * states : nullptr, walk->usual, walk->staging + lane,
                     walk->kernels->lanes);
    }
    move(walk, walk->start, 0);
    observe(walk);
}

static bool make_room(Walk *walk, int substeps) {
    size_t rows = (size_t)substeps * walk->step.rows + walk->observation.rows;
    size_t expected =
        walk->row ? rows
                  : rows + (walk->rows - 2) * (size_t)(walk->step.rows + walk->observation.rows);
    walk->frames = arena_reserve(walk->arena, walk->frames, walk->used + expected, sizeof(Row));
    walk->substeps = arena_reserve(walk->arena, walk->substeps, walk->rows, sizeof(int));
    if (walk->arena->failed) return false;
    walk->substeps[walk->row + 1] = substeps;
    return true;
}

bool walk_next(Walk *walk) {
    if (walk->row + 1 >= walk->rows) return false;
    const double *time = walk->series->time;
    size_t rows[MAX_LANES];
    double lengths[MAX_LANES];
    int counts[MAX_LANES], most = 0, lanes = walk->lanes;
    for (int lane = 0; lane < lanes; lane++) {
        size_t last = walk->windows[lane].end - 1;
        size_t row = rows[lane] = min_size(walk->windows[lane].begin + walk->row, last);
        double interval = row < last ? time[row + 1] - time[row] : 0;
        counts[lane] = (int)clamp(steps_across(interval, walk->longest_step), 0, MOST_SUBSTEPS);
        lengths[lane] = counts[lane] > 1 ? interval / counts[lane] : interval;
        most = max_int(most, counts[lane]);
    }
    if ((walk->unchecked_work += (double)most * walk->step.rows) > WORK_PER_CHECK) {
        if (!monitor_continues(walk->monitor)) return false;
        walk->unchecked_work = 0;
    }
    if (walk->record && !make_room(walk, most)) return false;
    for (int s = 0; s < most; s++) {
        for (int lane = 0; lane < lanes; lane++)
            step_inputs(
                walk->model, walk->series, rows[lane], min_int(s, counts[lane]) * lengths[lane],
                s < counts[lane] ? lengths[lane] : 0, walk->staging + lane, walk->kernels->lanes);
        move(walk, walk->record || walk->follow ? &walk->step : &walk->light_step,
             walk->model->equations.state_count);
    }
    walk->row++;
    observe(walk);
    return true;
}

void walk_pull_back(const Walk *walk, const Program *program, const Row *frame, Pullback pullback,
                    Row *d_states) {
    pullback.adjoint = walk->adjoint;
    pullback.scratch = walk->scratch;
    pullback.wrt =
        VARIES_WITH_STATE | (pullback.gradient || pullback.jacobian ? VARIES_WITH_THETA : 0);
    walk->kernels->reverse(program, walk->theta, frame, &pullback, walk->lanes);
    memcpy(d_states, walk->adjoint, (size_t)walk->model->equations.state_count * sizeof(Row));
    memset(walk->adjoint, 0, (size_t)program->inputs * sizeof(Row));
}

void walk_reverse(Walk *walk, const Row *seeds, void *gradient, Row *start_gradient) {
    const Program *observation = &walk->observation;
    size_t outputs = (size_t)walk->series->outputs;
    size_t state_bytes = (size_t)walk->model->equations.state_count * sizeof(Row);
    Pullback pullback = {.gradient = gradient};
    Row *d_state = memset(walk->state, 0, state_bytes), *adjoint = walk->adjoint;
    const Row *frame = walk->frames + walk->used;
    for (size_t row = walk->row + 1; row-- > 0;) {
        frame -= observation->rows;
        memcpy(adjoint, d_state, state_bytes);
        memcpy(adjoint + observation->output,
               seeds ? seeds + row * outputs : frame + observation->output, outputs * sizeof(Row));
        walk_pull_back(walk, observation, frame, pullback, d_state);
        const Program *program = row ? &walk->step : walk->start;
        for (int s = 0; s < (row ? walk->substeps[row] : 1); s++) {
            frame -= program->rows;
            memcpy(adjoint + program->output, d_state, state_bytes);
            walk_pull_back(walk, program, frame, pullback, d_state);
        }
    }
    if (start_gradient) memcpy(start_gradient, d_state, state_bytes);
}
