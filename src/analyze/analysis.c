#include "analyze/analysis.h"
#include "model/pade.h"

/* In spreads: how far a hidden state is searched. In scales of the outputs: how near another
 * member's equilibrium must be to count as the same. */
constexpr double HIDDEN_REACH = 4;
constexpr double SAME_EQUILIBRIUM = 0.5;
/* A real part within this share of the largest eigenvalue is zero. */
constexpr double MARGINAL = 1e-7;

typedef struct {
    Dynamics *members;
    int count;
    const Dynamics *chosen;
    const double *given; /* the chosen member's point, with NaN for what the user left out */
    bool gives_states, skips_exponents;
    PadeOrders orders;
} Ensemble;

/* Where the chosen member's state is among another's; or NONE if they do not share its meaning. */
static int counterpart(const Dynamics *chosen, const Dynamics *other, int state) {
    const Model *model = chosen->fitted.model;
    const System *system = &other->fitted.model->system;
    const State *own = model->system.states + state;
    if (other == chosen ||
        (other->fitted.model == model && (!model->params_at || own->position != NONE)))
        return state;
    return own->output == NONE ? NONE : system->outputs[own->output].state;
}

/* It is set for the model as it was given, and then each delay is put at rest. */
static void set_usual_point(const Ensemble *ensemble, Dynamics *dynamics) {
    const Model *model = dynamics->given.model;
    const System *system = &model->system, *chosen = &ensemble->chosen->given.model->system;
    const double *given = ensemble->given + latent_count(chosen);
    double *usual = NEW(&dynamics->arena, double, point_size(system));
    if (!usual) return;
    for (int i = 0; i < system->state_count; i++)
        usual[i] = model_is_fitted(model)
                       ? dynamics->given.member->centre[i]
                       : clamp(1, system->states[i].bounds.low, system->states[i].bounds.high);
    for (int i = 0; i < chosen->state_count; i++)
        if (!isnan(ensemble->given[i]) && counterpart(ensemble->chosen, dynamics, i) != NONE)
            usual[counterpart(ensemble->chosen, dynamics, i)] = ensemble->given[i];
    for (int i = 0; i <= system->input_count; i++)
        usual[latent_count(system) + i] = !isnan(given[i]) ? given[i]
                                          : i              ? model->scaling.inputs[i - 1].shift
                                                           : 0;
    dynamics->usual = point_without_delays(&dynamics->arena, system, ensemble->orders, usual);
}

static void set_columns(const Ensemble *ensemble, Dynamics *dynamics) {
    const System *system = &dynamics->given.model->system;
    const double *lags = member_lags(&dynamics->arena, &dynamics->given);
    int count = 0;
    for (int i = 0; i < dynamics->inputs; i++)
        (void)PUSH(&dynamics->arena, dynamics->columns, count, (InputColumn){i});
    for (int d = 0; lags && d < system->delay_count; d++)
        if (delay_source(system, d)->op == OP_INPUT && ensemble->orders.of_inputs == DELAY_AS_INPUT)
            (void)PUSH(&dynamics->arena, dynamics->columns, count,
                       (InputColumn){delay_source(system, d)->index, lags[d]});
}

static void set_box(Dynamics *dynamics) {
    const Model *model = dynamics->fitted.model;
    const Member *member = dynamics->fitted.member;
    const System *system = &model->system;
    for (int i = 0; i < dynamics->states; i++) {
        const State *state = system->states + i;
        double centre = model_is_fitted(model) ? member->centre[i] : dynamics->usual[i];
        double reach =
            HIDDEN_REACH * (model_is_fitted(model) ? member->spread[i] : fmax(fabs(centre), 1));
        Bounds box = {centre - reach, centre + reach},
               range = state->output == NONE ? box : model->roles.output_ranges[state->output];
        if (range.high > range.low) box = range;
        dynamics->box[i] =
            (Bounds){fmax(box.low, state->bounds.low), fmin(box.high, state->bounds.high)};
    }
}

[[nodiscard]] static bool analyze_member(Job *job, const void *context) {
    const Ensemble *ensemble = context;
    Dynamics *dynamics = ensemble->members + job->index;
    Field field;
    dynamics->box = NEW(&dynamics->arena, Bounds, dynamics->states);
    set_usual_point(ensemble, dynamics);
    set_columns(ensemble, dynamics);
    if (!arena_ok(&dynamics->arena, job->err)) return false;
    set_box(dynamics);
    if (!field_init(&field, &job->arena, dynamics->fitted.model, dynamics->fitted.member->theta,
                    job->err) ||
        !(ensemble->skips_exponents || find_exponents(job, dynamics)) ||
        !find_equilibria(job, &field, dynamics))
        return false;
    linearise_at(&dynamics->arena, &field, dynamics->usual, &dynamics->at_usual);
    return arena_ok(&dynamics->arena, job->err) && arena_ok(&job->arena, job->err);
}

/* The equilibrium whose outputs are nearest, within `reach` scales; or nullptr. */
static const Linearisation *nearest(const Dynamics *dynamics, const double *outputs, double reach) {
    const Model *model = dynamics->fitted.model;
    const Linearisation *best = nullptr;
    for (const Linearisation *local = dynamics->equilibria;
         local != dynamics->equilibria + dynamics->equilibrium_count; local++) {
        double distance = 0;
        for (int j = 0; j < model->system.output_count; j++)
            distance =
                hypot(distance, (local->outputs[j] - outputs[j]) / model->scaling.outputs[j].scale);
        if (distance < reach) best = local, reach = distance;
    }
    return best;
}

static const char *stability_of(const Linearisation *local, int states) {
    double largest = 0;
    for (int i = 0; i < states; i++)
        largest = fmax(largest, hypot(local->real[i], local->imaginary[i]));
    double zero = MARGINAL * largest;
    if (local->real[0] > zero) return local->real[states - 1] < -zero ? "saddle" : "unstable";
    return local->real[0] < -zero ? "stable" : "marginal";
}

/* nullptr if memory ran out. */
static Quantity *quantities(Arena *arena, const double *values, const Moments *all, size_t count) {
    Quantity *each = NEW(arena, Quantity, count);
    for (size_t i = 0; each && i < count; i++)
        each[i] = quantity(values[i], all + i);
    return each;
}

/* The same place in another member; or nullptr. */
static const Linearisation *match(const Ensemble *ensemble, const Dynamics *other,
                                  const Linearisation *own) {
    if (other == ensemble->chosen) return own;
    return own == &ensemble->chosen->at_usual ? &other->at_usual
                                              : nearest(other, own->outputs, SAME_EQUILIBRIUM);
}

static Mode *describe_modes(Arena *arena, const Ensemble *ensemble, const Linearisation *own) {
    int n = ensemble->chosen->states;
    Mode *modes = NEW(arena, Mode, n);
    for (int i = 0; modes && i < n; i++) {
        Moments times = {}, sizes = {}, dampings = {};
        double size = hypot(own->real[i], own->imaginary[i]);
        for (const Dynamics *other = ensemble->members;
             other != ensemble->members + ensemble->count; other++) {
            const Linearisation *local = other->states == n ? match(ensemble, other, own) : nullptr;
            if (!local) continue;
            double real = local->real[i], its_size = hypot(real, local->imaginary[i]);
            modes[i] = (Mode){quantity_with(-1 / own->real[i], &times, -1 / real),
                              quantity_with(size, &sizes, its_size),
                              quantity_with(-own->real[i] / size, &dampings, -real / its_size)};
        }
    }
    return modes;
}

static OperatingPoint describe_point(Arena *arena, const Ensemble *ensemble,
                                     const Linearisation *own) {
    const Dynamics *chosen = ensemble->chosen;
    const System *system = &chosen->fitted.model->system;
    size_t n = (size_t)chosen->states, width = (size_t)point_size(system),
           columns = (size_t)system->output_count;
    Moments *point = NEW(arena, Moments, width + columns + 2 * n);
    if (!point) return (OperatingPoint){};
    Moments *outputs = point + width, *real = outputs + columns, *imaginary = real + n;
    int members = 0;
    for (const Dynamics *other = ensemble->members; other != ensemble->members + ensemble->count;
         other++) {
        const Linearisation *local = match(ensemble, other, own);
        if (!local) continue;
        members++;
        for (int i = 0; i < chosen->states; i++) {
            int same = counterpart(chosen, other, i);
            if (same != NONE) moments_add(point + i, local->point[same]);
            if (other->states != chosen->states) continue;
            moments_add(real + i, local->real[i]);
            moments_add(imaginary + i, local->imaginary[i]);
        }
        for (size_t j = 0; j < columns; j++)
            moments_add(outputs + j, local->outputs[j]);
    }
    return (OperatingPoint){quantities(arena, own->point, point, width),
                            quantities(arena, own->outputs, outputs, columns),
                            quantities(arena, own->real, real, n),
                            quantities(arena, own->imaginary, imaginary, n),
                            .stability = stability_of(own, chosen->states),
                            .members = members};
}

static bool shares_coordinates(const Dynamics *chosen, const Dynamics *other) {
    bool shares = other->fitted.model == chosen->fitted.model;
    for (int i = 0; shares && i < chosen->states; i++)
        shares = counterpart(chosen, other, i) == i;
    return shares;
}

static void add_delayed_columns(const Dynamics *dynamics, double *jacobian) {
    const System *system = &dynamics->fitted.model->system;
    for (int row = 0; row < field_value_count(dynamics->fitted.model); row++) {
        double *by_inputs = jacobian + (size_t)row * point_size(system) + latent_count(system) + 1;
        for (int k = dynamics->inputs; k < system->input_count; k++)
            by_inputs[dynamics->columns[k].input] += by_inputs[k];
    }
}

/* Jacobians are large, so each member's is found here, and only the chosen one's is kept. */
static Quantity *describe_jacobian(Arena *arena, const Ensemble *ensemble,
                                   const Linearisation *own) {
    const Model *model = ensemble->chosen->fitted.model;
    size_t size = jacobian_size(model);
    Arena scratch = {};
    Moments *all = NEW(&scratch, Moments, size);
    double *chosen = NEW(&scratch, double, size), *others = NEW(&scratch, double, size);
    Field field;
    bool ok =
        field_init(&field, &scratch, model, ensemble->chosen->fitted.member->theta, &(Error){});
    for (const Dynamics *other = ensemble->members;
         ok && other != ensemble->members + ensemble->count; other++) {
        const Linearisation *local = match(ensemble, other, own);
        double *jacobian = other == ensemble->chosen ? chosen : others;
        if (!local || !shares_coordinates(ensemble->chosen, other)) continue;
        field.evaluator.theta = other->fitted.member->theta;
        field.evaluator.binding++;
        field_linearise(&field, local->point, jacobian);
        add_delayed_columns(other, jacobian);
        for (size_t at = 0; ensemble->count > 1 && at < size; at++)
            moments_add(all + at, jacobian[at]);
    }
    arena->failed |= scratch.failed;
    Quantity *result = scratch.failed ? nullptr : quantities(arena, chosen, all, size);
    arena_free(&scratch);
    return result;
}

/* A member that rests elsewhere, or nowhere, still has its say in the bands. */
[[nodiscard]] static bool describe_responses(Arena *arena, const Ensemble *ensemble,
                                             const Linearisation *own, Monitor *monitor,
                                             Responses *responses, Error *err) {
    MemberPoint *points = NEW(arena, MemberPoint, ensemble->count);
    if (!arena_ok(arena, err)) return false;
    for (int m = 0, first = (int)(ensemble->chosen - ensemble->members); m < ensemble->count; m++) {
        const Dynamics *other = ensemble->members + (first + m) % ensemble->count;
        const Linearisation *local = !m ? own
                                     : own == &ensemble->chosen->at_usual
                                         ? nullptr
                                         : nearest(other, own->outputs, INFINITY);
        points[m] = (MemberPoint){other, local ? local->point : other->usual};
    }
    return find_responses(arena, points, ensemble->count, monitor, responses, err);
}

static const Linearisation *point_to_linearise(const Ensemble *ensemble) {
    const Dynamics *chosen = ensemble->chosen;
    const Linearisation *rest = nearest(chosen, chosen->at_usual.outputs, INFINITY);
    return rest && !ensemble->gives_states ? rest : &chosen->at_usual;
}

static void summarise(Arena *arena, const Ensemble *ensemble, const Linearisation *centre,
                      Analysis *analysis) {
    const Dynamics *chosen = analysis->chosen = ensemble->chosen;
    analysis->at_rest = is_equilibrium(chosen, centre->point);
    analysis->equilibria = NEW(arena, OperatingPoint, chosen->equilibrium_count);
    for (int e = 0; analysis->equilibria && e < chosen->equilibrium_count; e++)
        analysis->equilibria[e] = describe_point(arena, ensemble, chosen->equilibria + e);
    analysis->linearised = describe_point(arena, ensemble, centre);
    analysis->linearised.modes = describe_modes(arena, ensemble, centre);
    analysis->linearised.jacobian = describe_jacobian(arena, ensemble, centre);
    for (int i = 0; i < exponent_count(chosen); i++) {
        Moments all = {};
        for (const Dynamics *other = ensemble->members;
             other != ensemble->members + ensemble->count; other++)
            if (other->states == chosen->states || !i) moments_add(&all, other->exponents[i]);
        analysis->exponents[i] = quantity(chosen->exponents[i], &all);
    }
}

static void free_members(void *subject) {
    const Ensemble *ensemble = subject;
    for (int m = 0; m < ensemble->count; m++)
        arena_free(&ensemble->members[m].arena);
}

[[nodiscard]] static bool gather_members(Arena *arena, const Model *model, Ensemble *ensemble,
                                         Error *err) {
    Fitted *fitted = NEW(arena, Fitted, ensemble->count);
    for (int m = 0; fitted && m < ensemble->count; m++)
        ensemble->members[m].given = fitted[m] = ensemble_member(model, m);
    if (!arena_ok(arena, err) ||
        !replace_delays(arena, fitted, ensemble->count, ensemble->orders, err))
        return false;
    for (int m = 0; m < ensemble->count; m++) {
        ensemble->members[m].fitted = fitted[m];
        ensemble->members[m].states = fitted[m].model->system.state_count;
        ensemble->members[m].inputs = model->system.input_count;
    }
    const System *chosen = &ensemble->chosen->given.model->system;
    for (int i = 0; ensemble->given && i < chosen->state_count; i++)
        ensemble->gives_states |= !isnan(ensemble->given[i]);
    double *nothing = ensemble->given ? nullptr : NEW(arena, double, point_size(chosen));
    if (nothing) fill(nothing, (size_t)point_size(chosen), NAN), ensemble->given = nothing;
    return arena_ok(arena, err);
}

bool analyze_ensemble(Arena *arena, const Model *model, AnalysisSettings settings,
                      Analysis *analysis, Error *err) {
    Ensemble *ensemble = NEW(arena, Ensemble, 1);
    Dynamics *members = NEW(arena, Dynamics, ensemble_size(model));
    if (!arena_ok(arena, err)) return false;
    *ensemble =
        (Ensemble){members,
                   ensemble_size(model),
                   members + settings.member,
                   settings.given,
                   .skips_exponents = settings.skips_exponents,
                   pade_orders(settings.pade, (PadeOrders){DELAY_AS_INPUT, USUAL_PADE.of_states})};
    *analysis = (Analysis){};
    if (!arena_on_free(arena, free_members, ensemble)) return fail_memory(err);
    if (!gather_members(arena, model, ensemble, err) ||
        !jobs_run(settings.executor,
                  &(JobList){
                      .count = (size_t)ensemble->count, .run = analyze_member, .context = ensemble},
                  err))
        return false;
    const Linearisation *centre = point_to_linearise(ensemble);
    summarise(arena, ensemble, centre, analysis);
    return !has_responses(model)
               ? arena_ok(arena, err)
               : describe_responses(arena, ensemble, centre, settings.executor->monitor,
                                    &analysis->responses, err);
}
