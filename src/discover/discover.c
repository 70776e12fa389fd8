#include "discover/discover.h"

#include "discover/pursuit.h"
#include "discover/dictionary.h"

/* Of a function's sum of squares: what a leading term must explain. */
constexpr double LEADING_SHARE = 0.01;

/* One pursuit's. All of it lies in `numbers`, which is a job's result. */
typedef struct {
    Numbers numbers;
    Formula whole, leading;
    double *leftover; /* (unknowns): the share that the leading terms leave; 0 if nothing is amiss */
} Finding;

typedef struct {
    const Unknowns *unknowns;
    Spans spans;
    const Finding *seeds;
    int seed_count;
    Finding *finding;
} Task;

typedef struct {
    const Partition *partition;
    const Task *tasks;
} Work;

static Finding finding_new(Arena *arena, const Unknowns *unknowns) {
    size_t each = formula_size(unknowns), size = 2 * each + unknowns->count;
    double *at = NEW(arena, double, size);
    if (!at) return (Finding){};
    return (Finding){{at, size}, formula_at(at, unknowns), formula_at(at + each, unknowns),
                     at + 2 * each};
}

/* The fewest terms that come near the function's own values along the path. */
static void find_leading(Pursuit *pursuit, Arena *arena, int unknown, Finding *finding) {
    Response along;
    if (!pursuit_linearise(pursuit, arena, unknown, &along)) return;
    Sum *sum = finding->leading.sums + unknown;
    double *values = sum_tabulate(arena, &along, pursuit->formula.sums + unknown), least = INFINITY;
    if (arena->failed) return;
    *sum = (Sum){};
    Response response = response_of_values(arena, pursuit_pricing(pursuit, &finding->leading, unknown),
                                           along.points, along.variables, values, nullptr);
    Ranking ranking = beam_search(arena, &response, false);
    for (const SumFit *fit = ranking.at; fit != ranking.at + ranking.count; fit++) {
        double left = fit->squares / (double)along.points;
        double cost = left + LEADING_SHARE * fit->price / price_of_process_noise(along.pricing.cells);
        if (cost < least) least = cost, *sum = fit->sum, finding->leftover[unknown] = fmax(left, 1e-6);
    }
}

[[nodiscard]] static bool run_task(Job *job, const void *context) {
    const Work *work = context;
    const Task *task = work->tasks + job->index;
    Finding *finding = task->finding;
    Pursuit pursuit;
    bool ok = pursuit_init(&pursuit, job, work->partition, task->unknowns, task->spans);
    for (const Finding *seed = task->seeds; ok && seed != task->seeds + task->seed_count; seed++)
        if (isfinite(*seed->whole.cost) && !same_formula(&seed->whole, &pursuit.formula, task->unknowns->count))
            ok = pursuit_offer(&pursuit, &seed->whole);
    if (!ok || !pursuit_run(&pursuit)) return false;
    formula_copy(&finding->whole, &pursuit.formula);
    formula_copy(&finding->leading, &pursuit.formula);
    for (int u = 0; ok && u < task->unknowns->count; u++) {
        Arena arena = {};
        if (pursuit_is_disturbed(&pursuit, u)) find_leading(&pursuit, &arena, u, finding);
        ok = arena_ok(&arena, job->err) && arena_ok(&job->arena, job->err);
        arena_free(&arena);
    }
    return ok;
}

[[nodiscard]] static bool run_tasks(Arena *arena, const Partition *partition, const char *stage,
                                    const Task *tasks, int count, Error *err) {
    Numbers results[count + 1];
    for (int i = 0; i < count; i++)
        results[i] = (*tasks[i].finding = finding_new(arena, tasks[i].unknowns)).numbers;
    JobList jobs = {stage, (size_t)count, run_task, &(Work){partition, tasks}, results};
    return arena_ok(arena, err) && (!count || jobs_run(&partition->problem->executor, &jobs, err));
}

/* `findings` are the folds', and then that of all the rows. */
static Discovery write_down(Arena *arena, Writing writing, const Finding *findings, int folds,
                            bool leading) {
    const Formula *last = leading ? &findings[folds].leading : &findings[folds].whole;
    Discovery discovery = {formula_write(arena, last, &writing)};
    for (int f = 0; f < folds; f++) {
        const Formula *own = leading ? &findings[f].leading : &findings[f].whole;
        if (!same_formula(own, last, writing.unknowns->count))
            discovery.folds[f] = formula_write(arena, own, &writing);
    }
    return discovery;
}

/* Where the terms leave only noise, a net may still find something in every function. */
[[nodiscard]] static bool collect(Arena *arena, const Unknowns *unknowns, const Finding *findings,
                                  int folds, Discoveries *found, Error *err) {
    const Finding *last = findings + folds;
    Laws laws;
    Writing writing = {unknowns, &laws};
    bool with_net[unknowns->count];
    if (isinf(*last->whole.cost)) return true;
    if (!laws_make(arena, unknowns->model->kernels.f64, &laws, err)) return false;
    found->net_size = sqrt(LEADING_SHARE) / 10;
    for (int u = 0; u < unknowns->count; u++) {
        found->disturbed |= last->leftover[u] > 0;
        found->net_size = fmax(found->net_size, sqrt(last->leftover[u]));
    }
    for (int u = 0; u < unknowns->count; u++)
        with_net[u] = !found->disturbed || last->leftover[u] > 0;
    found->whole = write_down(arena, writing, findings, folds, false);
    if (!same_formula(&last->leading, &last->whole, unknowns->count))
        found->leading = write_down(arena, writing, findings, folds, true);
    writing.with_net = with_net;
    found->mixed = write_down(arena, writing, findings, folds, true);
    found->with_net = found->mixed.system;
    return arena_ok(arena, err);
}

static void free_model(void *model) {
    model_free(model);
}

/* Keeps those that can be pursued. */
[[nodiscard]] static bool list_unknowns(Arena *arena, const Partition *partition, const Form *forms,
                                        int *count, Unknowns *unknowns, Error *err) {
    int kept = 0;
    for (int i = 0; i < *count; i++) {
        Candidate candidate;
        bool made = candidate_make(partition, forms[i], &candidate, err);
        if (!arena_on_free(arena, free_model, candidate.model)) model_free(candidate.model);
        if (!made || !arena_ok(arena, err)) return false;
        unknowns[kept] = unknowns_of(arena, candidate.model);
        kept += can_pursue(unknowns + kept);
    }
    *count = kept;
    return arena_ok(arena, err);
}

bool discover(Arena *arena, const Partition *partition, const Form *forms, int count,
              Discoveries *found, Error *err) {
    int folds = partition->held_out ? partition->fold_count : 0, best = 0;
    Unknowns unknowns[count];
    Finding firsts[count], findings[MOST_FOLDS + 1];
    Task tasks[count + MOST_FOLDS];
    *found = (Discoveries){};
    if (!list_unknowns(arena, partition, forms, &count, unknowns, err)) return false;
    if (!count) return true;
    int done = count > 1;
    for (int i = 0; i < count; i++)
        tasks[i] = (Task){unknowns + i, partition->folds->train, .finding = firsts + i};
    if (!run_tasks(arena, partition, "Looking for coordinates", tasks, done * count, err)) return false;
    for (int i = 0; i < done * count; i++)
        if (*firsts[i].whole.cost <= *firsts[best].whole.cost) findings[0] = firsts[best = i];
    for (int f = done; f < folds; f++)
        tasks[f] = (Task){unknowns + best, partition->folds[f].train, .finding = findings + f};
    Task last = {unknowns + best, partition->searched, findings, folds, findings + folds};
    return run_tasks(arena, partition, "Looking for terms", tasks + done, max_int(folds - done, 0), err) &&
           run_tasks(arena, partition, "Looking for terms in all the rows", &last, 1, err) &&
           collect(arena, unknowns + best, findings, folds, found, err);
}
