#include "discover/discover.h"

#include "discover/subset.h"
#include "discover/weak.h"

#include <string.h>

constexpr int BAGS = 12;
constexpr int MOST_ROUNDS = 5;
constexpr int ROUND_STEPS = 20;
constexpr int MOST_CREDIBLE_TERMS = 5;

/* In the weak form's cost, for each state: about the price of one term. */
constexpr double FAR_BEHIND = 15;

/* In the columns' scales: a term must move the fit by this much. */
constexpr double LEAST_EFFECT = 3e-6;
/* A shape is tried at these multiples of its variable's mean. */
static const double SHAPE_GRID[] = {0.1, 0.3, 3};

static const char *const FAMILY_NAMES[FAMILIES] = {"quadratic terms", "polynomial terms",
                                                   "terms with functions", "saturating terms"};

typedef struct {
    double cost; /* after the rounds on trajectories */
    WeakFacts weak;
} FindingFacts;

/* One family's. All of it lies in `numbers`, which is a job's result. */
typedef struct {
    Numbers numbers;
    FindingFacts *facts;
    double *coefficients, *shapes; /* after the rounds on trajectories */
    double *first, *leading, *offered, *first_shapes, *sizes, *leftover,
        *unexplained; /* from the weak form */
} Finding;

typedef struct {
    Library *libraries;
    Finding *findings;
} Work;

static size_t coefficient_count(const Library *library) {
    return (size_t)library->count * library->state_count;
}

bool can_discover(const Partition *partition) {
    const System *system = partition->problem->system;
    for (int i = 0; i < system->state_count; i++)
        if (system->effect_count || !system_is_continuous(system) ||
            system->states[i].output == NONE ||
            partition->summary->outputs[system->states[i].output].first_only)
            return false;
    return system->open_count && system->net_count == 1 &&
           system->nets->outputs == system->open_count;
}

[[nodiscard]] static bool try_weak_fit(Library *library, int bags, Random *random, WeakFit *fit,
                                       Job *job) {
    Arena arena = {};
    const double *table = library_evaluate(&arena, library, job->err);
    bool ok = table && weak_fit(&arena, library, table, bags, random, fit, job->err);
    arena_free(&arena);
    return ok && monitor_check(job->monitor, job->err);
}

[[nodiscard]] static bool choose_weakly(Library *library, Random *random, WeakFit *fit, Job *job) {
    if (library->shape_count && !try_weak_fit(library, 0, random, fit, job)) return false;
    double best = fit->facts.cost;
    for (double *shape = library->shapes; shape != library->shapes + library->shape_count;
         shape++) {
        double mean = *shape, kept = mean;
        for (int g = 0; g < COUNT_OF(SHAPE_GRID); g++) {
            *shape = SHAPE_GRID[g] * mean;
            if (!try_weak_fit(library, 0, random, fit, job)) return false;
            if (fit->facts.cost < best - 1) best = fit->facts.cost, kept = *shape;
        }
        *shape = kept;
    }
    return try_weak_fit(library, BAGS, random, fit, job);
}

/* One round's state: a trained choice of terms. */
typedef struct {
    Job job;
    const double *offered; /* not 0 for the coefficients that the next choice may use */
    Candidate chosen, whole;
    Member member;
    double cost;
} Round;

static void round_end(Round *round) {
    model_free(round->chosen.model);
    model_free(round->whole.model);
    arena_free(&round->job.arena);
}

[[nodiscard]] static bool make_candidate(Job *job, const Library *library,
                                         const double *coefficients, const double *offered,
                                         Candidate *candidate) {
    Form form = {.name = "found terms",
                 .system = library_system(&job->arena, library, coefficients, offered, nullptr),
                 .hides = library->regressors->order == SECOND_ORDER,
                 .traits = library->regressors->traits};
    return arena_ok(&job->arena, job->err) &&
           candidate_make(library->partition, form, candidate, job->err);
}

static Training training_for(const Partition *partition, const Candidate *candidate) {
    Training training = {candidate->model,    partition->series,   partition->summary,
                         partition->searched, candidate->schedule, .from = nullptr};
    training.schedule.derivative = (Phase){};
    training.schedule.trajectory = (Phase){.lm_steps = ROUND_STEPS};
    return training;
}

/* The params are the user's, then the shapes in use, then the coefficients. */
static bool fit_constants(Round *round, Library *library, double *coefficients) {
    const Partition *partition = library->partition;
    Job *job = &round->job;
    if (!make_candidate(job, library, coefficients, nullptr, &round->chosen)) return false;
    const Model *model = round->chosen.model;
    Training training = training_for(partition, &round->chosen);
    round->member = member_new(&job->arena, model);
    if (!arena_ok(&job->arena, job->err) || !train_member(&training, &round->member, job))
        return false;
    int param = partition->problem->system->param_count;
    for (int s = 0; s < library->shape_count; s++)
        if (library_uses_shape(library, coefficients, s))
            library->shapes[s] =
                clamp(member_param(model, &round->member, param++, nullptr), 1e-100, 1e100);
    for (size_t i = 0; i < coefficient_count(library); i++)
        if (coefficients[i] != 0)
            coefficients[i] = member_param(model, &round->member, param++, nullptr);
    return true;
}

static bool linearise(Round *round, const Library *library, const double *coefficients,
                      Linearised *linear) {
    const Partition *partition = library->partition;
    Job *job = &round->job;
    if (!make_candidate(job, library, coefficients, round->offered, &round->whole)) return false;
    const Model *model = round->whole.model;
    size_t size = (size_t)model->field_size;
    Member from = member_new(&job->arena, model), member = member_new(&job->arena, model);
    *linear = (Linearised){NEW(&job->arena, double, (size * size)), NEW(&job->arena, double, size),
                           INFINITY, 0, 0};
    if (!arena_ok(&job->arena, job->err)) return false;
    Training training = training_for(partition, &round->whole);
    member_initialise(&training, &from, &training.random);
    memcpy(from.theta, round->member.theta,
           partition->problem->system->param_count * sizeof(double));
    memcpy(from.noise, round->member.noise, partition->series->outputs * sizeof(double));
    *from.facts = *round->member.facts;
    training.from = &from;
    training.linearised = linear;
    training.schedule.trajectory.lm_steps = 0;
    training.schedule.first_window = training.schedule.last_window;
    return train_member(&training, &member, job);
}

/* Where each offered coefficient is in the library. */
static int list_offered(const Library *library, const double *offered, int *places) {
    int count = 0;
    for (int i = 0; i < (int)coefficient_count(library); i++)
        if (offered[i] != 0) places[count++] = i;
    return count;
}

/* A param's entry of theta counts in units of its initial value, from that value. So with
 * u = theta + sign(initial), the regression for u has the side gram u - gradient. */
static bool choose_again(Round *round, const Library *library, const Linearised *linear,
                         double *coefficients) {
    Job *job = &round->job;
    int size = round->whole.model->field_size, *places = NEW(&job->arena, int, size);
    double *side = NEW(&job->arena, double, size), *prices = NEW(&job->arena, double, size);
    double *u = NEW(&job->arena, double, size), explained;
    bool *chosen = NEW(&job->arena, bool, size);
    if (!arena_ok(&job->arena, job->err)) return false;
    int count = list_offered(library, round->offered, places), first = size - count;
    for (int i = 0; i < count; i++)
        u[first + i] = op_value(OP_SIGN, coefficients[places[i]], 0, 0);
    for (int i = 0; i < size; i++) {
        side[i] = -linear->gradient[i];
        for (int j = 0; j < size; j++)
            side[i] += linear->gram[max_int(i, j) * size + min_int(i, j)] * u[j];
    }
    double per_term = log(linear->cells) + 2 * log((double)coefficient_count(library)), paid = 0;
    double floor =
        fmax(square(LEAST_EFFECT) * linear->cells, 1e-12 * fabs(dot(u, side, (size_t)size)));
    for (int i = 0; i < count; i++) {
        double factor = price_factor(library->terms + places[i] % library->count);
        prices[first + i] = fmax(per_term * linear->variance, floor) * factor;
        chosen[first + i] = coefficients[places[i]] != 0;
        paid += chosen[first + i] * factor;
    }
    round->cost = log(round->member.facts->train_loss + 100 * square(LEAST_EFFECT)) +
                  paid * per_term / linear->cells;
    SubsetProblem problem = {size, linear->gram, side, prices,
                             first + MOST_TERMS_PER_RATE * library->state_count};
    if (!choose_subset(&problem, chosen, u, &explained, job->err)) return false;
    for (int i = 0; i < count; i++) {
        double *value = coefficients + places[i];
        *value = u[first + i] * (*value != 0 ? fabs(*value)
                                             : library_unit(library, places[i] / library->count,
                                                            places[i] % library->count));
    }
    return true;
}

static bool same_terms(const double *a, const double *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if ((a[i] != 0) != (b[i] != 0)) return false;
    return true;
}

static void keep_shapes(const Library *library, double *values) {
    for (int s = 0; s < library->shape_count; s++)
        values[s] = library->shapes[s];
}

static void restore_shapes(Library *library, const double *values) {
    for (int s = 0; s < library->shape_count; s++)
        library->shapes[s] = values[s];
}

[[nodiscard]] static bool choose_first(Job *job, const void *context) {
    const Work *work = context;
    Library library = work->libraries[job->index];
    Finding *finding = work->findings + job->index;
    if (!library.count) return true;
    Random random = random_stream((uint64_t)library.partition->problem->settings.seed, job->index);
    WeakFit weak = {finding->first, finding->leading, finding->offered, finding->leftover,
                    finding->unexplained};
    library.shapes = CLONE(&job->arena, double, library.shapes, library.shape_count);
    if (!arena_ok(&job->arena, job->err) || !choose_weakly(&library, &random, &weak, job))
        return false;
    finding->facts->weak = weak.facts;
    keep_shapes(&library, finding->first_shapes);
    for (int k = 0; k < library.count; k++)
        finding->sizes[k] = library.terms[k].size;
    return true;
}

/* Rounds in many states are dear, so there a family must do nearly the best in the weak form. */
static bool is_outdone(const Work *work, size_t family) {
    int states = work->libraries[family].state_count;
    for (size_t other = 0; other < FAMILIES && is_wide(work->libraries->partition); other++)
        if (work->libraries[other].count &&
            work->findings[other].facts->weak.cost + FAR_BEHIND * states <
                work->findings[family].facts->weak.cost)
            return true;
    return false;
}

[[nodiscard]] static bool settle_family(Job *job, const void *context) {
    const Work *work = context;
    Library library = work->libraries[job->index];
    Finding *best = work->findings + job->index;
    if (!library.count || is_outdone(work, job->index)) return true;
    size_t count = coefficient_count(&library);
    double *current = NEW(&job->arena, double, count);
    double *next = CLONE(&job->arena, double, best->first, count);
    library.shapes = CLONE(&job->arena, double, library.shapes, library.shape_count);
    if (!arena_ok(&job->arena, job->err)) return false;
    restore_shapes(&library, best->first_shapes);
    for (int k = 0; k < library.count; k++)
        library.terms[k].size = best->sizes[k];
    for (int pass = 0; pass < MOST_ROUNDS && (!pass || !same_terms(current, next, count)); pass++) {
        Round round = {
            .job = {.err = job->err, .monitor = job->monitor}, best->offered, .cost = INFINITY};
        Linearised linear = {.squares = INFINITY};
        bool ok = fit_constants(&round, &library, next);
        memcpy(current, next, count * sizeof *next);
        if (ok && isfinite(round.member.facts->train_loss))
            ok = linearise(&round, &library, current, &linear);
        if (ok && linear.gradient && isfinite(linear.squares))
            ok = choose_again(&round, &library, &linear, next);
        if (round.cost < best->facts->cost) {
            best->facts->cost = round.cost;
            memcpy(best->coefficients, current, count * sizeof *next);
            keep_shapes(&library, best->shapes);
        }
        round_end(&round);
        if (!ok || !job_progress(job, (pass + 1.) / MOST_ROUNDS)) return false;
    }
    return true;
}

/* Whatever their params' values. */
static bool same_rates(const System *a, const System *b) {
    bool same = a && b;
    for (int i = 0; same && i < a->state_count; i++)
        same = a->states[i].rate == NO_NODE ||
               graph_same_expression(&a->graph, a->states[i].rate, &b->graph, b->states[i].rate);
    return same;
}

/* In any one rate. */
static int most_terms(const Library *library, const double *coefficients) {
    int most = 0;
    for (int s = 0; s < library->state_count; s++) {
        int terms = 0;
        for (int k = 0; k < library->count; k++)
            terms += *coefficients++ != 0;
        most = max_int(most, terms);
    }
    return most;
}

/* Where the leading terms seem to leave only noise, a net may still find something in
 * every rate. */
static void collect_leading(Arena *arena, const Work *work, Discoveries *found) {
    double least = INFINITY;
    for (int family = 0; family < FAMILIES; family++) {
        Library *library = work->libraries + family;
        const Finding *finding = work->findings + family;
        const WeakFacts *weak = &finding->facts->weak;
        if (!library->count || !(weak->leading_cost < least)) continue;
        const int n = library->state_count;
        bool states[n], any = dot(finding->unexplained, finding->unexplained, (size_t)n) > 0;
        for (int s = 0; s < n; s++)
            states[s] = !any || finding->unexplained[s] != 0;
        least = weak->leading_cost;
        restore_shapes(library, finding->first_shapes);
        found->leading = most_terms(library, finding->leading)
                             ? library_system(arena, library, finding->leading, nullptr, nullptr)
                             : nullptr;
        found->with_net = library_system(arena, library, finding->leading, nullptr, states);
        found->net_size = 0;
        for (int s = 0; s < n; s++)
            if (states[s]) found->net_size = fmax(found->net_size, sqrt(finding->leftover[s]));
    }
}

static void collect_sparse(Arena *arena, const Work *work, Discoveries *found) {
    for (int family = 0; family < FAMILIES; family++) {
        Library *library = work->libraries + family;
        const Finding *finding = work->findings + family;
        if (isinf(finding->facts->cost) || !most_terms(library, finding->coefficients)) continue;
        restore_shapes(library, finding->shapes);
        const System *system =
            library_system(arena, library, finding->coefficients, nullptr, nullptr);
        bool fresh = true;
        for (int i = 0; i < found->count; i++)
            fresh &= !same_rates(found->at[i].system, system);
        if (!fresh) continue;
        if (same_rates(found->leading, system)) found->leading = nullptr;
        bool patchwork = family != FAMILY_QUADRATIC &&
                         most_terms(library, finding->coefficients) > MOST_CREDIBLE_TERMS;
        found->at[found->count++] = (Discovery){FAMILY_NAMES[family], system, family, patchwork};
    }
}

static Finding finding_new(Arena *arena, const Library *library) {
    size_t count = coefficient_count(library), shapes = (size_t)library->shape_count;
    size_t head = sizeof(FindingFacts) / sizeof(double);
    size_t size = head + 4 * count + 2 * shapes + library->count + 2 * library->state_count;
    double *at = NEW(arena, double, size);
    if (!at) return (Finding){};
    Finding finding = {{at, size}, (FindingFacts *)at, .coefficients = at + head};
    finding.first = finding.coefficients + count;
    finding.leading = finding.first + count;
    finding.offered = finding.leading + count;
    finding.shapes = finding.offered + count;
    finding.first_shapes = finding.shapes + shapes;
    finding.sizes = finding.first_shapes + shapes;
    finding.leftover = finding.sizes + library->count;
    finding.unexplained = finding.leftover + library->state_count;
    finding.facts->cost = INFINITY;
    return finding;
}

bool discover(Arena *arena, const Partition *partition, Order order, Traits traits,
              Discoveries *found, Error *err) {
    Regressors regressors;
    Library libraries[FAMILIES];
    Finding findings[FAMILIES];
    Numbers results[FAMILIES];
    Work work = {libraries, findings};
    *found = (Discoveries){};
    if (!regressors_make(arena, partition, order, traits, &regressors, err)) return false;
    for (int family = 0; family < FAMILIES; family++) {
        if (!library_make(arena, &regressors, (Family)family, libraries + family, err))
            return false;
        findings[family] = finding_new(arena, libraries + family);
        results[family] = findings[family].numbers;
    }
    JobList firsts = {"Looking for terms", FAMILIES, choose_first, &work, results};
    JobList rounds = {"Weighing the terms on trajectories", FAMILIES, settle_family, &work,
                      results};
    if (!arena_ok(arena, err) || !jobs_run(&partition->problem->executor, &firsts, err) ||
        !jobs_run(&partition->problem->executor, &rounds, err))
        return false;
    collect_leading(arena, &work, found);
    collect_sparse(arena, &work, found);
    return arena_ok(arena, err);
}
