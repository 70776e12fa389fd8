#include "select/discover.h"

#include "select/subset.h"
#include "select/weak.h"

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
    double *coefficients, *shapes;                            /* after the rounds on trajectories */
    double *first, *leading, *offered, *first_shapes, *sizes; /* from the weak form */
} Finding;

typedef struct {
    Library *libraries;
    Finding *findings;
} Work;

static size_t coefficient_count(const Library *library) {
    return (size_t)library->count * library->state_count;
}

bool can_discover(const View *view) {
    const Equations *eq = view->problem->equations;
    for (int i = 0; i < eq->state_count; i++)
        if (eq->states[i].output == NONE || view->profile->outputs[eq->states[i].output].first_only)
            return false;
    return eq->open_count && eq->net_count == 1 && eq->nets->outputs == eq->open_count;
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
    for (Shape *shape = library->shapes; shape != library->shapes + library->shape_count; shape++) {
        double mean = shape->value, kept = mean;
        for (int g = 0; g < COUNT_OF(SHAPE_GRID); g++) {
            shape->value = SHAPE_GRID[g] * mean;
            if (!try_weak_fit(library, 0, random, fit, job)) return false;
            if (fit->facts.cost < best - 1) best = fit->facts.cost, kept = shape->value;
        }
        shape->value = kept;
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
                 .text = library_write(&job->arena, library, coefficients, offered, 0),
                 .hides = library->ground->order == SECOND_ORDER,
                 .traits = library->ground->traits};
    return arena_ok(&job->arena, job->err) &&
           candidate_make(library->view, form, candidate, job->err);
}

static Lesson lesson_for(const View *view, const Candidate *candidate) {
    Lesson lesson = {candidate->model, view->series,        view->profile,
                     view->searched,   candidate->schedule, .from = nullptr};
    lesson.schedule.derivative = (Phase){};
    lesson.schedule.trajectory = (Phase){.lm_steps = ROUND_STEPS};
    return lesson;
}

/* The params are the user's, then the shapes in use, then the coefficients. */
static bool fit_constants(Round *round, Library *library, double *coefficients) {
    const View *view = library->view;
    Job *job = &round->job;
    if (!make_candidate(job, library, coefficients, nullptr, &round->chosen)) return false;
    const Model *model = round->chosen.model;
    Lesson lesson = lesson_for(view, &round->chosen);
    round->member = member_new(&job->arena, model);
    double *values = NEW(&job->arena, double, model->equations.param_count);
    if (!arena_ok(&job->arena, job->err) || !train_member(&lesson, &round->member, job) ||
        !model_param_values(model, round->member.theta, nullptr, values, job->err))
        return false;
    values += view->problem->equations->param_count;
    for (int s = 0; s < library->shape_count; s++)
        if (library_uses_shape(library, coefficients, s))
            library->shapes[s].value = clamp(*values++, 1e-100, 1e100);
    for (size_t i = 0; i < coefficient_count(library); i++)
        if (coefficients[i] != 0) coefficients[i] = *values++;
    return true;
}

static bool linearise(Round *round, const Library *library, const double *coefficients,
                      Linearised *linear) {
    const View *view = library->view;
    Job *job = &round->job;
    if (!make_candidate(job, library, coefficients, round->offered, &round->whole)) return false;
    const Model *model = round->whole.model;
    size_t size = (size_t)model->field_size;
    Member from = member_new(&job->arena, model), member = member_new(&job->arena, model);
    *linear = (Linearised){NEW(&job->arena, double, (size * size)), NEW(&job->arena, double, size),
                           INFINITY, 0, 0};
    if (!arena_ok(&job->arena, job->err)) return false;
    Lesson lesson = lesson_for(view, &round->whole);
    member_initialise(&lesson, &from, &lesson.random);
    memcpy(from.theta, round->member.theta, view->problem->equations->param_count * sizeof(double));
    memcpy(from.noise, round->member.noise, view->series->outputs * sizeof(double));
    *from.facts = *round->member.facts;
    lesson.from = &from;
    lesson.linearised = linear;
    lesson.schedule.trajectory.lm_steps = 0;
    lesson.schedule.first_window = lesson.schedule.last_window;
    return train_member(&lesson, &member, job);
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
        u[first + i] = op_value(OP_SIGN, coefficients[places[i]], 0);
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
        values[s] = library->shapes[s].value;
}

static void restore_shapes(Library *library, const double *values) {
    for (int s = 0; s < library->shape_count; s++)
        library->shapes[s].value = values[s];
}

[[nodiscard]] static bool choose_first(Job *job, const void *context) {
    const Work *work = context;
    Library library = work->libraries[job->index];
    Finding *finding = work->findings + job->index;
    if (!library.count) return true;
    Random random = random_stream((uint64_t)library.view->problem->wishes.seed, job->index);
    WeakFit weak = {finding->first, finding->leading, finding->offered, .facts.cost = 0};
    library.shapes = CLONE(&job->arena, Shape, library.shapes, library.shape_count);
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
    for (size_t other = 0; other < FAMILIES && is_wide(work->libraries->view); other++)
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
    library.shapes = CLONE(&job->arena, Shape, library.shapes, library.shape_count);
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

/* The rates follow the params, whose values differ in their last digits. */
static const char *rates_in(const char *text) {
    const char *last = text;
    for (const char *at = text; (at = strstr(at, "\nparam ")); at++)
        last = at + 1;
    return last + strcspn(last, "\n");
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
        uint64_t states = weak->unexplained ? weak->unexplained : UINT64_MAX;
        least = weak->leading_cost;
        restore_shapes(library, finding->first_shapes);
        found->leading = most_terms(library, finding->leading)
                             ? library_write(arena, library, finding->leading, nullptr, 0)
                             : nullptr;
        found->with_net = library_write(arena, library, finding->leading, nullptr, states);
        found->net_size = 0;
        for (int s = 0; s < library->state_count; s++)
            if (states >> s & 1) found->net_size = fmax(found->net_size, sqrt(weak->leftover[s]));
    }
}

static void collect_sparse(Arena *arena, const Work *work, Discoveries *found) {
    for (int family = 0; family < FAMILIES; family++) {
        Library *library = work->libraries + family;
        const Finding *finding = work->findings + family;
        if (isinf(finding->facts->cost) || !most_terms(library, finding->coefficients)) continue;
        restore_shapes(library, finding->shapes);
        const char *text = library_write(arena, library, finding->coefficients, nullptr, 0);
        bool fresh = true;
        for (int i = 0; i < found->count; i++)
            fresh &= strcmp(rates_in(found->at[i].text), rates_in(text)) != 0;
        if (!fresh) continue;
        if (found->leading && !strcmp(rates_in(found->leading), rates_in(text)))
            found->leading = nullptr;
        bool patchwork = family != FAMILY_QUADRATIC &&
                         most_terms(library, finding->coefficients) > MOST_CREDIBLE_TERMS;
        found->at[found->count++] = (Discovery){FAMILY_NAMES[family], text, family, patchwork};
    }
}

static Finding finding_new(Arena *arena, const Library *library) {
    size_t count = coefficient_count(library), shapes = (size_t)library->shape_count;
    size_t head = sizeof(FindingFacts) / sizeof(double);
    size_t size = head + 4 * count + 2 * shapes + library->count;
    double *at = NEW(arena, double, size);
    if (!at) return (Finding){};
    Finding finding = {{at, size}, (FindingFacts *)at, .coefficients = at + head};
    finding.first = finding.coefficients + count;
    finding.leading = finding.first + count;
    finding.offered = finding.leading + count;
    finding.shapes = finding.offered + count;
    finding.first_shapes = finding.shapes + shapes;
    finding.sizes = finding.first_shapes + shapes;
    finding.facts->cost = INFINITY;
    return finding;
}

bool discover(Arena *arena, const View *view, Order order, Traits traits, Discoveries *found,
              Error *err) {
    Ground ground;
    Library libraries[FAMILIES];
    Finding findings[FAMILIES];
    Numbers results[FAMILIES];
    Work work = {libraries, findings};
    *found = (Discoveries){};
    if (!ground_make(arena, view, order, traits, &ground, err)) return false;
    for (int family = 0; family < FAMILIES; family++) {
        if (!library_make(arena, &ground, (Family)family, libraries + family, err)) return false;
        findings[family] = finding_new(arena, libraries + family);
        results[family] = findings[family].numbers;
    }
    JobList firsts = {"Looking for terms", FAMILIES, choose_first, &work, results};
    JobList rounds = {"Weighing the terms on trajectories", FAMILIES, settle_family, &work,
                      results};
    if (!arena_ok(arena, err) || !jobs_run(&view->problem->executor, &firsts, err) ||
        !jobs_run(&view->problem->executor, &rounds, err))
        return false;
    collect_leading(arena, &work, found);
    collect_sparse(arena, &work, found);
    return arena_ok(arena, err);
}
