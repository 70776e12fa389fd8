#include "solve/simulate.h"

#include "solve/start.h"
#include "solve/stiff.h"

#include <float.h>
#include <string.h>

/* The adaptive step aims a little under the tolerance, and changes by a bounded factor. */
constexpr double SAFETY = 0.9;
constexpr double LEAST_GROWTH = 0.2;
constexpr double MOST_GROWTH = 6;
/* Errors count against the state, or against this share of the largest it has been. */
constexpr double SMALLEST_SHARE = 1e-4;
/* An explicit method that needs more steps than this, beyond its stops, has met stiffness. */
constexpr double MOST_STEPS = 2e7;
/* The step times the field's steepest slope is about this where stability, and not accuracy, holds
 * the step back. Under a tight tolerance a dead fast mode does so sooner, at the second constant
 * times the tolerance's fifth root. That is worth escaping if it lasts, and many steps remain. */
constexpr double STABILITY_LIMIT = 2.5;
constexpr double DEAD_MODE_LIMIT = 50;
constexpr double MANY_STEPS = 2e4;
constexpr int STEPS_PER_STIFFNESS_TEST = 8;
constexpr int STIFF_STEPS_TO_SWITCH = 40;
constexpr int STEPS_PER_CHECK = 256;
constexpr int MOST_STIFF_CALLS = 400;

constexpr int LANES = ROW_BYTES / sizeof(double);

typedef struct {
    const Model *model;
    const Simulation *simulation;
    const Tableau *tableau;
    Program step, observation;
    StageRows rates;
    Row *step_frame, *frame;
    int states;
    double x[MAX_STATES], largest[MAX_STATES];
    size_t row;  /* of the inputs */
    double time; /* since the start */
    double *table;
    size_t written;
    int stiff_steps; /* lately */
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

/* A state after the last step. */
static double stepped(const Course *course, int i) {
    return *lane0(course->step_frame + course->step.output + i);
}

static double stage_rate(const Course *course, int stage, int i) {
    return *lane0(course->step_frame + course->rates[stage][i]);
}

static double weighted_rates(const Course *course, const double *weights, int i) {
    double sum = 0;
    for (int s = 0; s < course->tableau->stages; s++)
        sum += weights[s] * stage_rate(course, s, i);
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
    double first = h * stage_rate(course, 0, i) - change;
    double second = change - h * stage_rate(course, course->tableau->stages - 1, i) - first;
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
    if (!is_bounded(bounds)) return 0;
    for (int s = 0; s < course->tableau->stages; s++) {
        rise = fmax(rise, h * stage_rate(course, s, i));
        fall = fmax(fall, -h * stage_rate(course, s, i));
    }
    if (x + 2 * rise < bounds.high && x - 2 * fall > bounds.low) return 0;
    double straight = x + h * weighted_rates(course, course->tableau->b, i);
    return fabs(stepped(course, i) - clamp(straight, bounds.low, bounds.high)) + fmin(rise, fall);
}

static double error_floor(const Course *course, int state) {
    double size = course->largest[state];
    for (int i = 0; i < course->states && course->largest[state] == 0; i++)
        size = fmax(size, course->largest[i]);
    return SMALLEST_SHARE * size;
}

/* The last step's error over what is allowed; infinite if it left the finite numbers. */
static double error_ratio(const Course *course, double h) {
    double worst = 0;
    for (int i = 0; i < course->states; i++) {
        double next = stepped(course, i);
        if (!isfinite(next)) return INFINITY;
        if (!course->tableau->adaptive) continue;
        double error =
            fabs(h * weighted_rates(course, course->tableau->error, i)) + bound_error(course, i, h);
        double scale = fmax(fmax(fabs(course->x[i]), fabs(next)), error_floor(course, i));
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

[[nodiscard]] static bool fail_course(const Course *course, const char *what, const char *advice,
                                      Error *err) {
    const Series *inputs = course->simulation->inputs;
    return fail(err, ODEFIT_DIVERGED, "%s at t = %.6g%s", what,
                inputs->epoch + inputs->time[0] + course->time, advice);
}

/* The last two stages are both at the step's end, so their difference shows the field's slope. */
static bool has_turned_stiff(Course *course, double h) {
    const Tableau *tableau = course->tableau;
    int last = tableau->stages - 1, n = course->states;
    double rates = 0, states = 0;
    double remaining = (double)course->simulation->rows * course->simulation->step - course->time;
    if (!STIFF_SOLVER || remaining < MANY_STEPS * h) return false;
    for (int i = 0; i < n; i++) {
        rates += square(stage_rate(course, last, i) - stage_rate(course, last - 1, i));
        states += square(weighted_rates(course, tableau->a[last], i) -
                         weighted_rates(course, tableau->a[last - 1], i));
    }
    double limit = fmin(STABILITY_LIMIT, DEAD_MODE_LIMIT * pow(course->simulation->tolerance, 0.2));
    course->stiff_steps =
        max_int(course->stiff_steps + (rates > square(limit) * states ? 1 : -1), 0);
    return course->stiff_steps >= STIFF_STEPS_TO_SWITCH;
}

[[nodiscard]] static bool follow_stiffly(Course *course, Stiff *stiff, Error *err) {
    const Simulation *simulation = course->simulation;
    double stop = course->time;
    for (int calls = 0; course->written < simulation->rows;) {
        double output = (double)course->written * simulation->step;
        if (course->time >= stop) {
            stop = next_stop(course);
            STIFF_SOLVER->restart(stiff, course->row, course->time, stop, course->x);
        }
        if (!STIFF_SOLVER->advance(stiff, fmin(output, stop), &course->time, course->x))
            return fail_course(course, "the solution blows up, chatters or stops being a number",
                               "", err);
        calls = course->time < fmin(output, stop) ? calls + 1 : 0;
        if (calls > MOST_STIFF_CALLS)
            return fail_course(course, "the solver stalls", ": the equations chatter", err);
        if (course->time >= output) write_row(course, course->x, output);
        if (!monitor_check(simulation->monitor, err)) return false;
    }
    return true;
}

[[nodiscard]] static bool integrate_stiffly(Course *course, Error *err) {
    double floors[MAX_STATES];
    for (int i = 0; i < course->states; i++)
        floors[i] = fmax(error_floor(course, i), 1e-200);
    Stiff *stiff = STIFF_SOLVER->create(course->model, course->simulation, floors);
    bool ok = stiff ? follow_stiffly(course, stiff, err) : fail_memory(err);
    STIFF_SOLVER->destroy(stiff);
    return ok;
}

[[nodiscard]] static bool integrate(Course *course, Error *err) {
    const Simulation *simulation = course->simulation;
    bool adaptive = course->tableau->adaptive;
    double wanted = simulation->step / (adaptive ? 100 : simulation->substeps), steps = 0;
    for (size_t turn = 1; course->written < simulation->rows; turn++) {
        double stop = next_stop(course), h = wanted;
        bool stops = course->time + h * (1 + 1e-6) >= stop;
        if (stops) h = stop - course->time;
        step_inputs(course->model, simulation->inputs, course->row,
                    course->time - since_start(course, course->row), h,
                    lane0(course->step_frame + course->states), LANES);
        evaluate(course, &course->step, course->step_frame, course->x);
        double ratio = error_ratio(course, h);
        if (ratio <= 1) accept_step(course, h, stops ? stop : course->time + h);
        if (adaptive && ratio <= 1 && !stops &&
            (course->stiff_steps || turn % STEPS_PER_STIFFNESS_TEST == 0) &&
            has_turned_stiff(course, h))
            return integrate_stiffly(course, err);
        if (adaptive && !(stops && ratio <= 1))
            wanted = h * clamp(SAFETY * pow(ratio, -1. / course->tableau->order), LEAST_GROWTH,
                               MOST_GROWTH);
        if (adaptive ? wanted < fmax(4 * DBL_EPSILON * course->time, 1e-200) : ratio > 1)
            return fail_course(course, "the solution blows up or stops being a number", "", err);
        if (adaptive && !stops && ++steps > MOST_STEPS + 100 * (double)course->written)
            return fail_course(
                course, "the solver stalls",
                STIFF_SOLVER ? ": the equations chatter, or are very fast"
                             : ": the equations are stiff or chatter, and this build has no stiff "
                               "solver; install SUNDIALS (libsundials-dev) and build odefit again",
                err);
        if (turn % STEPS_PER_CHECK == 0 && !monitor_check(simulation->monitor, err)) return false;
    }
    return true;
}

/* A `start` line applies only where the caller left the state open. */
[[nodiscard]] static bool find_start(Course *course, Error *err) {
    const Simulation *simulation = course->simulation;
    const Series *inputs = simulation->inputs;
    for (int i = 0; i < course->states; i++)
        course->x[i] = isnan(simulation->start[i]) ? 0 : simulation->start[i];
    if (!start_apply_lines(course->model, simulation->theta, inputs->epoch + inputs->time[0],
                           inputs->input, course->x, err))
        return false;
    for (int i = 0; i < course->states; i++) {
        if (!isnan(simulation->start[i])) course->x[i] = simulation->start[i];
        course->largest[i] = fabs(course->x[i]);
    }
    return true;
}

int simulation_width(const Model *model) {
    return point_rows(model) + model->equations.output_count;
}

bool simulate(const Model *model, const Simulation *simulation, double *table, size_t *reached,
              Error *err) {
    Arena arena = {};
    const Tableau *tableau = tableau_named(simulation->solver);
    Course course = {.model = model,
                     .simulation = simulation,
                     .tableau = tableau,

                     .observation = compile_observation(&arena, model),
                     .states = model->equations.state_count,
                     .table = table};
    course.step = program_for_values(&arena, compile_step(&arena, model, tableau, course.rates));
    course.step_frame = NEW(&arena, Row, course.step.rows);
    course.frame = NEW(&arena, Row, course.step.inputs + course.observation.rows);
    bool ok = arena_ok(&arena, err) && find_start(&course, err);
    if (ok) {
        write_row(&course, course.x, 0);
        ok = integrate(&course, err);
    }
    *reached = course.written;
    arena_free(&arena);
    return ok;
}
