#include "analyze/analysis.h"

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
    bool gives_states;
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

static void set_usual_point(const Ensemble *ensemble, Dynamics *dynamics) {
    const Model *model = dynamics->fitted.model;
    const Member *member = dynamics->fitted.member;
    const System *system = &model->system;
    const double *given = ensemble->given + latent_count(&ensemble->chosen->fitted.model->system);
    for (int i = 0; i < dynamics->states; i++)
        dynamics->usual[i] = model_is_fitted(model) ? member->centre[i]
                                                    : clamp(1, system->states[i].bounds.low,
                                                            system->states[i].bounds.high);
    for (int i = 0; i < ensemble->chosen->states; i++)
        if (!isnan(ensemble->given[i]) && counterpart(ensemble->chosen, dynamics, i) != NONE)
            dynamics->usual[counterpart(ensemble->chosen, dynamics, i)] = ensemble->given[i];
    for (int i = 0; i <= system->input_count; i++)
        dynamics->usual[latent_count(system) + i] = !isnan(given[i]) ? given[i]
                                                    : i ? model->scaling.inputs[i - 1].shift
                                                        : 0;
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
    dynamics->usual = NEW(&dynamics->arena, double, point_size(&dynamics->fitted.model->system));
    dynamics->box = NEW(&dynamics->arena, Bounds, dynamics->states);
    if (!arena_ok(&dynamics->arena, job->err)) return false;
    set_usual_point(ensemble, dynamics);
    set_box(dynamics);
    if (!field_init(&field, &job->arena, dynamics->fitted.model, dynamics->fitted.member->theta,
                    job->err) ||
        !find_exponents(job, dynamics) || !find_equilibria(job, &field, dynamics))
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

static Quantity quantity(double value, const Moments *all) {
    return (Quantity){value, all->count > 1 ? sqrt(all->squares / (double)(all->count - 1)) : NAN};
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
        for (size_t at = 0; ensemble->count > 1 && at < size; at++)
            moments_add(all + at, jacobian[at]);
    }
    arena->failed |= scratch.failed;
    Quantity *result = scratch.failed ? nullptr : quantities(arena, chosen, all, size);
    arena_free(&scratch);
    return result;
}

static void summarise(Arena *arena, const Ensemble *ensemble, Analysis *analysis) {
    const Dynamics *chosen = analysis->chosen = ensemble->chosen;
    const Linearisation *centre = nearest(chosen, chosen->at_usual.outputs, INFINITY);
    if (!centre || ensemble->gives_states) centre = &chosen->at_usual;
    analysis->equilibria = NEW(arena, OperatingPoint, chosen->equilibrium_count);
    for (int e = 0; analysis->equilibria && e < chosen->equilibrium_count; e++)
        analysis->equilibria[e] = describe_point(arena, ensemble, chosen->equilibria + e);
    analysis->linearised = describe_point(arena, ensemble, centre);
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

bool analyze_ensemble(Arena *arena, const Model *model, AnalysisSettings settings,
                      Analysis *analysis, Error *err) {
    Ensemble *ensemble = NEW(arena, Ensemble, 1);
    Dynamics *members = NEW(arena, Dynamics, ensemble_size(model));
    if (!arena_ok(arena, err)) return false;
    *ensemble = (Ensemble){members, ensemble_size(model), members + settings.member,
                           .given = settings.given};
    if (!arena_on_free(arena, free_members, ensemble)) return fail_memory(err);
    for (int m = 0; m < ensemble->count; m++) {
        members[m].fitted = ensemble_member(model, m);
        members[m].states = members[m].fitted.model->system.state_count;
    }
    for (int i = 0; i < ensemble->chosen->states; i++)
        ensemble->gives_states |= !isnan(settings.given[i]);
    *analysis = (Analysis){};
    if (!jobs_run(settings.executor,
                  &(JobList){
                      .count = (size_t)ensemble->count, .run = analyze_member, .context = ensemble},
                  err))
        return false;
    summarise(arena, ensemble, analysis);
    return arena_ok(arena, err);
}
