#include "analyze/responses.h"
#include "model/pade.h"

#include <stdlib.h>

/* Of inputs and outputs; and of those pairs times the members and the cube of their states. */
constexpr int MOST_PAIRS = 400;
constexpr double MOST_WORK = 3e8;
/* In rows, or else units of time: the span that is shown where the poles give none. */
constexpr double USUAL_SPAN = 100;

/* A member's matrices, with the states in widths of its box. */
typedef struct {
    const Dynamics *dynamics;
    double *a, *b, *c, *d; /* (n, n), (columns, n), (outputs, n), (outputs, columns) */
} Matrices;

static Matrices matrices_at(Arena *arena, MemberPoint member) {
    const Dynamics *dynamics = member.dynamics;
    const Model *model = dynamics->fitted.model;
    const System *system = &model->system;
    int n = dynamics->states, columns = system->input_count, outputs = system->output_count,
        width = point_size(system), latents = latent_count(system);
    Matrices own = {dynamics, NEW(arena, double, (n * n)), NEW(arena, double, (columns * n)),
                    NEW(arena, double, (outputs * n)), NEW(arena, double, (outputs * columns))};
    Arena scratch = {};
    Field field;
    double *jacobian = NEW(&scratch, double, jacobian_size(model));
    arena->failed |=
        !field_init(&field, &scratch, model, dynamics->fitted.member->theta, &(Error){});
    if (!arena->failed) field_linearise(&field, member.point, jacobian);
    arena->failed |= scratch.failed;
    for (int k = 0; !arena->failed && k < n + columns; k++) {
        const double *column = jacobian + (k < n ? k : latents + 1 + k - n);
        double unit = k < n ? box_width(dynamics, k) : 1;
        for (int i = 0; i < n; i++)
            *(k < n ? own.a + i * n + k : own.b + (k - n) * n + i) =
                column[i * width] * unit / box_width(dynamics, i);
        for (int j = 0; j < outputs; j++)
            *(k < n ? own.c + j * n + k : own.d + j * columns + k - n) =
                column[(latents + j) * width] * unit;
    }
    arena_free(&scratch);
    return own;
}

static int by_lag(const void *a, const void *b) {
    double x = ((const Transfer *)a)->lag, y = ((const Transfer *)b)->lag;
    return (x > y) - (x < y);
}

static Channel channel_of(Arena *arena, const Matrices *own, int input, int output) {
    const Dynamics *dynamics = own->dynamics;
    int n = dynamics->states, columns = dynamics->fitted.model->system.input_count;
    Channel channel = {};
    for (int k = 0; k < columns; k++) {
        if (dynamics->columns[k].input != input) continue;
        Transfer path = transfer_of(arena,
                                    (StateSpace){n, own->a, own->b + k * n, own->c + output * n,
                                                 own->d[output * columns + k]},
                                    dynamics->columns[k].lag);
        if (path.n || path.d != 0) (void)PUSH(arena, channel.paths, channel.count, path);
    }
    if (channel.count) qsort(channel.paths, (size_t)channel.count, sizeof(Transfer), by_lag);
    return channel;
}

/* The first member makes the curve, and each later one widens its band. */
static void add_to_curve(Arena *arena, Curve *curve, const double *values, int count) {
    if (!curve->value)
        *curve = (Curve){CLONE(arena, double, values, count), CLONE(arena, double, values, count),
                         CLONE(arena, double, values, count)};
    for (int k = 0; !arena->failed && k < count; k++) {
        curve->low[k] = fmin(curve->low[k], values[k]);
        curve->high[k] = fmax(curve->high[k], values[k]);
    }
}

static void add_curves(Arena *arena, Arena *scratch, Response *response, Channel channel) {
    double step[STEP_POINTS], magnitudes[FREQUENCY_POINTS], phases[FREQUENCY_POINTS];
    channel_step(scratch, channel, response->times[STEP_POINTS - 1], STEP_POINTS, step);
    channel_bode(scratch, channel, response->frequencies, FREQUENCY_POINTS, magnitudes, phases);
    for (int k = 0; response->phase.value && k < FREQUENCY_POINTS;
         k++) /* whole turns are no doubt */
        phases[k] = response->phase.value[k] + remainder(phases[k] - response->phase.value[k], 360);
    add_to_curve(arena, &response->step, step, STEP_POINTS);
    add_to_curve(arena, &response->magnitude, magnitudes, FREQUENCY_POINTS);
    add_to_curve(arena, &response->phase, phases, FREQUENCY_POINTS);
}

/* The chosen member sets the times and the frequencies. */
static void begin_response(Arena *arena, Response *response, const Dynamics *chosen,
                           Channel channel, const double *traits) {
    const Model *model = chosen->given.model;
    double usual = USUAL_SPAN * (model_is_fitted(model) ? model->roles.step : 0.1),
           horizon = channel_horizon(channel, traits);
    response->paths = channel.count;
    response->has_zeros = channel.count <= 1;
    for (int d = 0; d < model->system.delay_count; d++)
        response->has_zeros &= delay_source(&model->system, d)->op == OP_INPUT;
    response->zero_count = response->has_zeros && channel.count ? channel.paths->zero_count : 0;
    response->zeros = NEW(arena, Quantity, 2 * response->zero_count);
    response->times = NEW(arena, double, STEP_POINTS);
    response->frequencies = NEW(arena, double, FREQUENCY_POINTS);
    if (arena->failed) return;
    for (int k = 0; k < STEP_POINTS; k++)
        response->times[k] = k * (horizon > 0 ? horizon : usual) / (STEP_POINTS - 1);
    channel_frequencies(channel, 2 * M_PI / usual, FREQUENCY_POINTS, response->frequencies);
}

/* The zeros of members that have as many are compared in their order. */
static void describe(Arena *arena, Response *response, const Matrices *members, int count) {
    Arena kept = {};
    Moments traits[TRAITS] = {}, *zeros = nullptr;
    for (int m = 0; m < count && !arena->failed; m++) {
        Arena scratch = {};
        Channel channel = channel_of(&scratch, members + m, response->input, response->output);
        double own[TRAITS];
        channel_traits(&scratch, channel, own);
        if (!m) begin_response(arena, response, members->dynamics, channel, own);
        if (!m) zeros = NEW(&kept, Moments, 2 * response->zero_count);
        if (!(arena->failed |= scratch.failed || kept.failed))
            add_curves(arena, &scratch, response, channel);
        for (int i = 0; i < TRAITS; i++)
            response->traits[i] =
                quantity_with(m ? response->traits[i].value : own[i], traits + i, own[i]);
        bool alike = channel.count == 1 && channel.paths->zero_count == response->zero_count;
        for (int i = 0; !arena->failed && alike && i < 2 * response->zero_count; i++) {
            double complex zero = channel.paths->zeros[i / 2];
            double part = i % 2 ? cimag(zero) : creal(zero);
            response->zeros[i] =
                quantity_with(m ? response->zeros[i].value : part, zeros + i, part);
        }
        arena->failed |= scratch.failed;
        arena_free(&scratch);
    }
    arena_free(&kept);
}

bool has_responses(const Model *model) {
    int pairs = model->system.input_count * model->system.output_count;
    return pairs && pairs <= MOST_PAIRS &&
           pow(model->system.state_count, 3) * pairs * ensemble_size(model) <= MOST_WORK;
}

bool find_responses(Arena *arena, const MemberPoint *members, int count, Monitor *monitor,
                    Responses *responses, Error *err) {
    const Dynamics *chosen = members->dynamics;
    int outputs = chosen->fitted.model->system.output_count, pairs = chosen->inputs * outputs;
    Arena scratch = {};
    Matrices *matrices = NEW(&scratch, Matrices, count);
    for (int m = 0; !scratch.failed && m < count; m++)
        matrices[m] = matrices_at(&scratch, members[m]);
    *responses = (Responses){NEW(arena, Response, pairs), pairs};
    arena->failed |= scratch.failed;
    for (int p = 0; p < pairs && !arena->failed && monitor_continues(monitor); p++) {
        responses->at[p] = (Response){p / outputs, p % outputs};
        describe(arena, responses->at + p, matrices, count);
    }
    arena_free(&scratch);
    return arena_ok(arena, err) && monitor_check(monitor, err);
}
