#include "select/discover.h"

#include "select/subset.h"
#include "select/weak.h"

#include <string.h>

enum { BAGS = 12, MOST_ROUNDS = 5, ROUND_STEPS = 20, MOST_CREDIBLE_TERMS = 5 };

/* In the columns' scales: a term must move the fit by this much. */
static const double LEAST_EFFECT = 3e-6;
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
    double *leading, *leading_shapes;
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

static bool try_weak_fit(Library *library, int bags, Random *random, WeakFit *fit, Job *job) {
    Arena arena = {0};
    const double *table = library_evaluate(&arena, library, job->err);
    bool ok = table && weak_fit(&arena, library, table, bags, random, fit, job->err);
    arena_free(&arena);
    return ok && monitor_check(job->monitor, job->err);
}

static bool choose_weakly(Library *library, Random *random, WeakFit *fit, Job *job) {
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
    Candidate chosen, whole;
    Member member;
    double cost;
} Round;

static void round_end(Round *round) {
    model_free(round->chosen.model);
    model_free(round->whole.model);
    arena_free(&round->job.arena);
}

static bool make_candidate(Job *job, const Library *library, const double *coefficients,
                           Writing writing, Candidate *candidate) {
    Form form = {.name = "found terms",
                 .text = library_write(&job->arena, library, coefficients, writing, 0),
                 .hides = library->ground->order == SECOND_ORDER,
                 .traits = library->ground->traits};
    return arena_ok(&job->arena, job->err) &&
           candidate_make(library->view, form, candidate, job->err);
}

static Lesson lesson_for(const View *view, const Candidate *candidate) {
    Lesson lesson = {candidate->model, view->series,        view->profile,
                     view->searched,   candidate->schedule, .from = NULL};
    lesson.schedule.derivative = (Phase){0};
    lesson.schedule.trajectory = (Phase){.lm_steps = ROUND_STEPS};
    return lesson;
}

/* The params are the user's, then the shapes in use, then the coefficients. */
static bool fit_constants(Round *round, Library *library, double *coefficients) {
    const View *view = library->view;
    Job *job = &round->job;
    if (!make_candidate(job, library, coefficients, WRITE_CHOSEN, &round->chosen)) return false;
    const Model *model = round->chosen.model;
    Lesson lesson = lesson_for(view, &round->chosen);
    round->member = member_new(&job->arena, model);
    double *values = NEW(&job->arena, double, model->equations.param_count);
    if (!arena_ok(&job->arena, job->err) || !train_member(&lesson, &round->member, job) ||
        !model_param_values(model, round->member.theta, NULL, values, job->err))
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
    if (!make_candidate(job, library, coefficients, WRITE_ALL, &round->whole)) return false;
    const Model *model = round->whole.model;
    size_t size = (size_t)model->field_size;
    Member from = member_new(&job->arena, model), member = member_new(&job->arena, model);
    *linear = (Linearised){NEW(&job->arena, double, size *size), NEW(&job->arena, double, size),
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

/* A param's entry of theta counts in units of its initial value, from that value. So with
 * u = theta + sign(initial), the regression for u has the side gram u - gradient. */
static bool choose_again(Round *round, const Library *library, const Linearised *linear,
                         double *coefficients) {
    Job *job = &round->job;
    int size = round->whole.model->field_size, count = (int)coefficient_count(library),
        first = size - count;
    double *side = NEW(&job->arena, double, size), *prices = NEW(&job->arena, double, size);
    double *u = NEW(&job->arena, double, size), explained;
    bool *chosen = NEW(&job->arena, bool, size);
    if (!arena_ok(&job->arena, job->err)) return false;
    for (int i = 0; i < count; i++)
        u[first + i] = op_value(OP_SIGN, coefficients[i], 0);
    for (int i = 0; i < size; i++) {
        side[i] = -linear->gradient[i];
        for (int j = 0; j < size; j++)
            side[i] += linear->gram[max_int(i, j) * size + min_int(i, j)] * u[j];
    }
    double per_term = log(linear->cells) + 2 * log(count), paid = 0;
    double floor =
        fmax(square(LEAST_EFFECT) * linear->cells, 1e-12 * fabs(dot(u, side, (size_t)size)));
    for (int i = 0; i < count; i++) {
        double factor = price_factor(library->terms + i % library->count);
        prices[first + i] = fmax(per_term * linear->variance, floor) * factor;
        chosen[first + i] = coefficients[i] != 0;
        paid += chosen[first + i] * factor;
    }
    round->cost = log(round->member.facts->train_loss + 100 * square(LEAST_EFFECT)) +
                  paid * per_term / linear->cells;
    SubsetProblem problem = {size, linear->gram, side, prices,
                             first + MOST_TERMS_PER_RATE * library->state_count};
    if (!choose_subset(&problem, chosen, u, &explained, job->err)) return false;
    for (int i = 0; i < count; i++)
        coefficients[i] =
            u[first + i] * (coefficients[i] != 0
                                ? fabs(coefficients[i])
                                : library_unit(library, i / library->count, i % library->count));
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

static bool discover_family(Job *job, const void *context) {
    const Work *work = context;
    Library library = work->libraries[job->index];
    Finding *best = work->findings + job->index;
    if (!library.count) return true;
    size_t count = coefficient_count(&library);
    Random random = random_stream((uint64_t)library.view->problem->wishes.seed, job->index);

    double *current = NEW(&job->arena, double, count);
    double *next = NEW(&job->arena, double, count);
    library.shapes = CLONE(&job->arena, Shape, library.shapes, library.shape_count);
    WeakFit weak = {next, best->leading, .facts.cost = 0};
    if (!arena_ok(&job->arena, job->err) || !choose_weakly(&library, &random, &weak, job))
        return false;
    best->facts->weak = weak.facts;
    keep_shapes(&library, best->leading_shapes);
    for (int pass = 0; pass < MOST_ROUNDS && (!pass || !same_terms(current, next, count)); pass++) {
        Round round = {.job = {.err = job->err, .monitor = job->monitor}, .cost = INFINITY};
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

/* Where the leading terms seem to leave only noise, a net may still find something in every rate.
 */
static void collect_leading(Arena *arena, const Work *work, Discoveries *found) {
    double least = INFINITY;
    for (int family = 0; family < FAMILIES; family++) {
        Library *library = work->libraries + family;
        const Finding *finding = work->findings + family;
        const WeakFacts *weak = &finding->facts->weak;
        if (!library->count || !(weak->leading_cost < least)) continue;
        uint64_t states = weak->unexplained ? weak->unexplained : UINT64_MAX;
        least = weak->leading_cost;
        restore_shapes(library, finding->leading_shapes);
        found->leading = most_terms(library, finding->leading)
                             ? library_write(arena, library, finding->leading, WRITE_CHOSEN, 0)
                             : NULL;
        found->with_net = library_write(arena, library, finding->leading, WRITE_CHOSEN, states);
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
        const char *text = library_write(arena, library, finding->coefficients, WRITE_CHOSEN, 0);
        bool fresh = true;
        for (int i = 0; i < found->count; i++)
            fresh &= strcmp(rates_in(found->texts[i]), rates_in(text)) != 0;
        if (!fresh) continue;
        if (found->leading && !strcmp(rates_in(found->leading), rates_in(text)))
            found->leading = NULL;
        found->patchwork[found->count] =
            family != FAMILY_QUADRATIC &&
            most_terms(library, finding->coefficients) > MOST_CREDIBLE_TERMS;
        found->names[found->count] = FAMILY_NAMES[family];
        found->texts[found->count++] = text;
    }
}

static Finding finding_new(Arena *arena, const Library *library) {
    size_t count = coefficient_count(library), shapes = (size_t)library->shape_count;
    size_t head = sizeof(FindingFacts) / sizeof(double), size = head + 2 * (count + shapes);
    double *at = NEW(arena, double, size);
    if (!at) return (Finding){0};
    Finding finding = {
        {at, size}, (FindingFacts *)at, .coefficients = at + head, .leading = at + head + count};
    finding.shapes = finding.leading + count;
    finding.leading_shapes = finding.shapes + shapes;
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
    *found = (Discoveries){0};
    if (!ground_make(arena, view, order, traits, &ground, err)) return false;
    for (int family = 0; family < FAMILIES; family++) {
        if (!library_make(arena, &ground, (Family)family, libraries + family, err)) return false;
        findings[family] = finding_new(arena, libraries + family);
        results[family] = findings[family].numbers;
    }
    JobList jobs = {"Looking for terms", FAMILIES, discover_family, &work, results};
    if (!arena_ok(arena, err) || !jobs_run(&view->problem->executor, &jobs, err)) return false;
    collect_leading(arena, &work, found);
    collect_sparse(arena, &work, found);
    return arena_ok(arena, err);
}
