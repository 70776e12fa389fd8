#include "solve/simulate.h"

#include "solve/start.h"

#include <float.h>
#include <string.h>

/* The adaptive step aims a little under the tolerance, and changes by a bounded factor. */
static const double SAFETY = 0.9, LEAST_GROWTH = 0.2, MOST_GROWTH = 6;
/* Errors count against the state, or against this share of the largest it has been. */
static const double SMALLEST_SHARE = 1e-4;
/* An explicit method that needs more steps than this, beyond its stops, has met stiffness. */
static const double MOST_STEPS = 2e7;

enum { LANES = ROW_BYTES / sizeof(double) };

typedef struct {
    const Model *model;
    const Simulation *simulation;
    const Tableau *tableau;
    Program start, step, observation;
    Row *step_frame, *frame;
    int states;
    double x[MAX_STATES], largest[MAX_STATES];
    size_t row;  /* of the inputs */
    double time; /* since the start */
    double *table;
    size_t written;
} Course;

static double *lane0(Row *row) {
    return (double *)row;
}

static void evaluate(const Course *course, const Program *program, Row *frame,
                     const double *states) {
    for (int i = 0; i < course->states; i++)
        *lane0(frame + i) = states[i];
    course->model->kernels.f64->forward(program, course->simulation->theta, frame, 1);
}

/* Output `i` of the last step: the next states, and then each stage's rates. */
static double stepped(const Course *course, int i) {
    return *lane0(course->step_frame + course->step.output + i);
}

static double weighted_rates(const Course *course, const double *weights, int i) {
    double sum = 0;
    for (int s = 0; s < course->tableau->stages; s++)
        sum += weights[s] * stepped(course, (s + 1) * course->states + i);
    return sum;
}

static double since_start(const Course *course, size_t row) {
    return course->simulation->inputs->time[row] - course->simulation->inputs->time[0];
}

static void write_row(Course *course, const double *states, double time) {
    const Series *inputs = course->simulation->inputs;
    const Equations *eq = &course->model->equations;
    size_t row = course->row;
    while (row + 1 < inputs->rows && since_start(course, row + 1) <= time * (1 + 1e-12))
        row++;
    double offset = row + 1 < inputs->rows ? fmax(time - since_start(course, row), 0) : 0;
    double *out = course->table + course->written++ * simulation_width(course->model);
    step_inputs(course->model, inputs, row, offset, 0, lane0(course->frame + course->states),
                LANES);
    for (int i = 0; i < eq->input_count; i++)
        out[1 + course->states + i] = *lane0(course->frame + course->states + 1 + i);
    *out = *lane0(course->frame + course->states) = inputs->epoch + inputs->time[0] + time;
    memcpy(out + 1, states, (size_t)course->states * sizeof *states);
    evaluate(course, &course->observation, course->frame, states);
    for (int j = 0; j < eq->output_count; j++)
        out[point_rows(course->model) + j] =
            *lane0(course->frame + course->observation.output + eq->output_count + j);
}

/* The cubic through both ends and their rates, plus the tableau's quartic correction. */
static double dense_state(const Course *course, int i, double h, double s) {
    double change = stepped(course, i) - course->x[i];
    if (!course->tableau->adaptive) return stepped(course, i);
    double bend = change - h * weighted_rates(course, course->tableau->b, i);
    if (fabs(bend) > fabs(change)) return course->x[i] + s * change; /* it rests on a bound */
    double first = h * stepped(course, course->states + i) - change;
    double second =
        change - h * stepped(course, course->tableau->stages * course->states + i) - first;
    double third = h * weighted_rates(course, course->tableau->dense, i);
    Bounds bounds = course->model->equations.states[i].bounds;
    return clamp(course->x[i] + s * (change + (1 - s) * (first + s * (second + (1 - s) * third))),
                 bounds.low, bounds.high);
}

/* Near a bound, bending the step is an error too; so is a rate that turns within it, as the state
 * should rest for part of the step. */
static double bound_error(const Course *course, int i, double h) {
    Bounds bounds = course->model->equations.states[i].bounds;
    double x = course->x[i], rise = 0, fall = 0;
    for (int s = 1; s <= course->tableau->stages; s++) {
        rise = fmax(rise, h * stepped(course, s * course->states + i));
        fall = fmax(fall, -h * stepped(course, s * course->states + i));
    }
    if (x + 2 * rise < bounds.high && x - 2 * fall > bounds.low) return 0;
    double straight = x + h * weighted_rates(course, course->tableau->b, i);
    return fabs(stepped(course, i) - clamp(straight, bounds.low, bounds.high)) + fmin(rise, fall);
}

/* The last step's error over what is allowed; infinite if it left the finite numbers. */
static double error_ratio(const Course *course, double h) {
    double worst = 0, size = 0;
    for (int i = 0; i < course->states; i++)
        size = fmax(size, course->largest[i]);
    for (int i = 0; i < course->states; i++) {
        double next = stepped(course, i);
        if (!isfinite(next)) return INFINITY;
        if (!course->tableau->adaptive) continue;
        double error =
            fabs(h * weighted_rates(course, course->tableau->error, i)) + bound_error(course, i, h);
        double scale = fmax(fmax(fabs(course->x[i]), fabs(next)),
                            SMALLEST_SHARE * (course->largest[i] > 0 ? course->largest[i] : size));
        if (isnan(error)) return INFINITY;
        worst = fmax(worst, error / fmax(course->simulation->tolerance * scale, DBL_MIN));
    }
    return worst;
}

static void accept_step(Course *course, double h, double end) {
    const Simulation *simulation = course->simulation;
    double states[MAX_STATES];
    while (course->written < simulation->rows) {
        double time = (double)course->written * simulation->step;
        if (time > end + 1e-9 * h) break;
        for (int i = 0; i < course->states; i++)
            states[i] = dense_state(course, i, h, (time - course->time) / h);
        write_row(course, states, time);
    }
    for (int i = 0; i < course->states; i++) {
        course->x[i] = stepped(course, i);
        course->largest[i] = fmax(course->largest[i], fabs(course->x[i]));
    }
    course->time = end;
}

/* Where the next step must end at the latest: at a row of the inputs, or an output time. */
static double next_stop(Course *course) {
    const Simulation *simulation = course->simulation;
    size_t rows = simulation->inputs->rows;
    while (course->row + 2 < rows && since_start(course, course->row + 1) <= course->time)
        course->row++;
    size_t output = course->tableau->adaptive ? simulation->rows - 1 : course->written;
    double stop = (double)output * simulation->step;
    return course->row + 2 < rows ? fmin(stop, since_start(course, course->row + 1)) : stop;
}

static bool fail_course(const Course *course, const char *what, const char *advice, Error *err) {
    const Series *inputs = course->simulation->inputs;
    return fail(err, ODEFIT_DIVERGED, "%s at t = %.6g%s", what,
                inputs->epoch + inputs->time[0] + course->time, advice);
}

static bool integrate(Course *course, Error *err) {
    const Simulation *simulation = course->simulation;
    bool adaptive = course->tableau->adaptive;
    double wanted = simulation->step / (adaptive ? 100 : simulation->substeps), steps = 0;
    while (course->written < simulation->rows) {
        double stop = next_stop(course), h = wanted;
        bool stops = course->time + h * (1 + 1e-6) >= stop;
        if (stops) h = stop - course->time;
        step_inputs(course->model, simulation->inputs, course->row,
                    course->time - since_start(course, course->row), h,
                    lane0(course->step_frame + course->states), LANES);
        evaluate(course, &course->step, course->step_frame, course->x);
        double ratio = error_ratio(course, h);
        if (ratio <= 1) accept_step(course, h, stops ? stop : course->time + h);
        if (adaptive && !(stops && ratio <= 1))
            wanted = h * clamp(SAFETY * pow(ratio, -1. / course->tableau->order), LEAST_GROWTH,
                               MOST_GROWTH);
        if (adaptive ? wanted < fmax(4 * DBL_EPSILON * course->time, 1e-200) : ratio > 1)
            return fail_course(course, "the solution blows up or stops being a number", "", err);
        if (adaptive && !stops && ++steps > MOST_STEPS + 100 * (double)course->written)
            return fail_course(course, "the solver stalls", ": the equations are stiff or chatter",
                               err);
    }
    return true;
}

/* A `start` line applies only where the caller left the state open. */
static void find_start(Course *course) {
    const Simulation *simulation = course->simulation;
    for (int i = 0; i < course->states; i++)
        course->x[i] = isnan(simulation->start[i]) ? 0 : simulation->start[i];
    start_inputs(course->model, simulation->inputs, (Span){.end = 1}, course->x, NULL,
                 lane0(course->frame), LANES);
    evaluate(course, &course->start, course->frame, course->x);
    for (int i = 0; i < course->states; i++) {
        if (isnan(simulation->start[i]))
            course->x[i] = *lane0(course->frame + course->start.output + i);
        course->largest[i] = fabs(course->x[i]);
    }
}

int simulation_width(const Model *model) {
    return point_rows(model) + model->equations.output_count;
}

bool simulate(const Model *model, const Simulation *simulation, double *table, size_t *reached,
              Error *err) {
    Arena arena = {0};
    const Tableau *tableau = tableau_named(simulation->solver);
    Course course = {.model = model,
                     .simulation = simulation,
                     .tableau = tableau,
                     .start = compile_start(&arena, model, false),
                     .step = compile_step(&arena, model, tableau),
                     .observation = compile_observation(&arena, model),
                     .states = model->equations.state_count,
                     .table = table};
    course.step_frame = NEW(&arena, Row, course.step.rows);
    course.frame =
        NEW(&arena, Row, course.step.inputs + course.start.rows + course.observation.rows);
    bool ok = arena_ok(&arena, err);
    if (ok) {
        find_start(&course);
        write_row(&course, course.x, 0);
        ok = integrate(&course, err);
    }
    *reached = course.written;
    arena_free(&arena);
    return ok;
}
