#include "analyze/analysis.h"

#include "commands/point.h"
#include "commands/use.h"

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
} Work;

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

static void set_out(const Work *work, Dynamics *dynamics) {
    const Model *model = dynamics->fitted.model;
    const Member *member = dynamics->fitted.member;
    const System *system = &model->system;
    const double *given = work->given + work->chosen->fitted.model->system.state_count;
    for (int i = 0; i < dynamics->states; i++)
        dynamics->usual[i] = model_is_fitted(model)
                                 ? member->centre[i]
                                 : clamp(1, system->states[i].bounds.low, system->states[i].bounds.high);
    for (int i = 0; i < work->chosen->states; i++)
        if (!isnan(work->given[i]) && counterpart(work->chosen, dynamics, i) != NONE)
            dynamics->usual[counterpart(work->chosen, dynamics, i)] = work->given[i];
    for (int i = 0; i <= system->input_count; i++)
        dynamics->usual[system->state_count + i] = !isnan(given[i]) ? given[i]
                                               : i              ? model->scaling.inputs[i - 1].shift
                                                                : 0;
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

[[nodiscard]] static bool paint(Job *job, const void *context) {
    const Work *work = context;
    Dynamics *dynamics = work->members + job->index;
    Field field;
    set_out(work, dynamics);
    if (!field_init(&field, &job->arena, dynamics->fitted.model, dynamics->fitted.member->theta,
                    job->err) ||
        !find_exponents(job, &field, dynamics))
        return false;
    find_equilibria(&dynamics->arena, &field, dynamics);
    memcpy(dynamics->linearised.point, dynamics->usual, sizeof dynamics->usual);
    linearise_at(&dynamics->arena, &field, &dynamics->linearised);
    return arena_ok(&dynamics->arena, job->err);
}

static const double *outputs_of(const Dynamics *dynamics, const Local *local) {
    return local->values + dynamics->fitted.model->system.state_count;
}

/* The equilibrium whose outputs are nearest, within `reach` scales; or nullptr. */
static const Local *nearest(const Dynamics *dynamics, const double *outputs, double reach) {
    const Model *model = dynamics->fitted.model;
    const Local *best = nullptr;
    for (const Local *local = dynamics->equilibria;
         local != dynamics->equilibria + dynamics->equilibrium_count; local++) {
        double distance = 0;
        for (int j = 0; j < model->system.output_count; j++)
            distance = hypot(distance, (outputs_of(dynamics, local)[j] - outputs[j]) /
                                           model->scaling.outputs[j].scale);
        if (distance < reach) best = local, reach = distance;
    }
    return best;
}

static const char *stability_of(const Local *local, int states) {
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

/* The same numbers as a Place's, over the members. */
typedef struct {
    Moments states[MAX_STATES], outputs[MAX_STATES], real[MAX_STATES], imaginary[MAX_STATES],
        *jacobian;
} Tallies;

static void add_member(Tallies *tallies, const Dynamics *chosen, const Dynamics *other,
                       const Local *local) {
    const Model *model = chosen->fitted.model;
    bool comparable = other->fitted.model == model;
    for (int i = 0; i < chosen->states; i++) {
        int same = counterpart(chosen, other, i);
        comparable &= same == i;
        if (same != NONE) moments_add(tallies->states + i, local->point[same]);
        if (other->states != chosen->states) continue;
        moments_add(tallies->real + i, local->real[i]);
        moments_add(tallies->imaginary + i, local->imaginary[i]);
    }
    for (int j = 0; j < model->system.output_count; j++)
        moments_add(tallies->outputs + j, outputs_of(other, local)[j]);
    for (int at = 0; comparable && at < jacobian_size(model); at++)
        moments_add(tallies->jacobian + at, local->jacobian[at]);
}

static void describe_place(Arena *arena, const Work *work, const Local *own, Place *place) {
    const Dynamics *chosen = work->chosen;
    const Model *model = chosen->fitted.model;
    Tallies tallies = {.jacobian = NEW(arena, Moments, jacobian_size(model))};
    place->jacobian = NEW(arena, Quantity, jacobian_size(model));
    if (arena->failed) return;
    for (const Dynamics *other = work->members; other != work->members + work->count; other++) {
        const Local *local = other == chosen ? own
                             : own == &chosen->linearised
                                 ? &other->linearised
                                 : nearest(other, outputs_of(chosen, own), SAME_EQUILIBRIUM);
        if (local) add_member(&tallies, chosen, other, local);
        place->members += local != nullptr;
    }
    for (int i = 0; i < point_size(&model->system); i++)
        place->point[i] =
            quantity(own->point[i], i < chosen->states ? tallies.states + i : &(Moments){});
    for (int i = 0; i < chosen->states; i++) {
        place->real[i] = quantity(own->real[i], tallies.real + i);
        place->imaginary[i] = quantity(own->imaginary[i], tallies.imaginary + i);
    }
    for (int j = 0; j < model->system.output_count; j++)
        place->outputs[j] = quantity(outputs_of(chosen, own)[j], tallies.outputs + j);
    for (int at = 0; at < jacobian_size(model); at++)
        place->jacobian[at] = quantity(own->jacobian[at], tallies.jacobian + at);
    place->stability = stability_of(own, chosen->states);
}

static void summarise(Arena *arena, const Work *work, Analysis *analysis) {
    const Dynamics *chosen = analysis->chosen = work->chosen;
    const Local *rest = nearest(chosen, outputs_of(chosen, &chosen->linearised), INFINITY);
    analysis->equilibria = NEW(arena, Place, chosen->equilibrium_count);
    for (int e = 0; analysis->equilibria && e < chosen->equilibrium_count; e++)
        describe_place(arena, work, chosen->equilibria + e, analysis->equilibria + e);
    describe_place(arena, work, rest && !work->gives_states ? rest : &chosen->linearised,
                   &analysis->linearised);
    for (int i = 0; i < chosen->states; i++) {
        Moments all = {};
        for (const Dynamics *other = work->members; other != work->members + work->count;
             other++)
            if (other->states == chosen->states || !i) moments_add(&all, other->exponents[i]);
        analysis->exponents[i] = quantity(chosen->exponents[i], &all);
    }
}

bool analyze(Arena *arena, const Model *model, const Options *options, Analysis *analysis,
             Error *err) {
    Monitor monitor = options_monitor(options);
    Executor executor = options_executor(options, &monitor);
    Fitted fitted;
    double given[MAX_POINT_ROWS];
    Work work = {NEW(arena, Dynamics, ensemble_size(model)), ensemble_size(model), .given = given};
    if (!arena_ok(arena, err) || !choose_member(model, options, &fitted, err) ||
        !read_point(fitted.model, "at", options->at, given, err))
        return false;
    for (int m = 0; m < work.count; m++) {
        work.members[m].fitted = ensemble_member(model, m);
        work.members[m].states = moving_states(work.members[m].fitted.model);
    }
    work.chosen = work.members + fitted.number - 1;
    for (int i = 0; i < work.chosen->states; i++)
        work.gives_states |= !isnan(given[i]);
    *analysis = (Analysis){};
    bool ok = jobs_run(
        &executor, &(JobList){.count = (size_t)work.count, .run = paint, .context = &work}, err);
    if (ok) summarise(arena, &work, analysis);
    for (int m = 0; m < work.count; m++)
        arena_free(&work.members[m].arena);
    return ok && arena_ok(arena, err);
}
