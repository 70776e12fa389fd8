#include "discover/discover.h"

#include "discover/doubts.h"
#include "discover/pursuit.h"

/* In the cost: a form that is this far behind on the first fold goes no further. */
constexpr double FAR_BEHIND = 30;
/* Of the rates: what a net may add to terms that seem to leave nothing. */
constexpr double LEAST_NET = 0.01;

/* One pursuit. All of its result lies in `numbers`. */
typedef struct Task {
    const Unknowns *unknowns;
    Spans spans;
    const Formula *seeds[MOST_FOLDS];
    const double *seed_path;
    bool last; /* it is on all the rows */

    Numbers numbers;
    Formula formula, leading;
    double *leftover; /* (unknowns): see Pursuit */
    Doubts doubts;
} Task;

typedef struct {
    Arena *arena;
    const Partition *partition;
    int folds, forms;
    Task *tasks; /* (folds + 1, forms); one that is not run has no unknowns */
    Task **running;
} Work;

static Task task_new(Arena *arena, const Unknowns *unknowns, Spans spans) {
    size_t head = 2 * formula_size(unknowns), size = head + unknowns->count + doubts_size(unknowns);
    double *at = NEW(arena, double, size);
    if (!at) return (Task){};
    return (Task){unknowns,
                  spans,
                  .numbers = {at, size},
                  formula_at(at, unknowns),
                  formula_at(at + head / 2, unknowns),
                  at + head,
                  doubts_at(at + head + unknowns->count, unknowns)};
}

[[nodiscard]] static bool run_task(Job *job, const void *context) {
    const Work *work = context;
    Task *task = work->running[job->index];
    int count = task->unknowns->count;
    Pursuit pursuit;
    bool ok =
        pursuit_init(&pursuit, job, work->partition, task->unknowns, task->spans, task->seed_path);
    for (int s = 0; ok && s < MOST_FOLDS; s++)
        if (task->seeds[s] && !same_formula(task->seeds[s], &pursuit.formula, count))
            ok = pursuit_offer(&pursuit, task->seeds[s]);
    if (!ok || !pursuit_run(&pursuit) ||
        (task->last && !pursuit.hopeless && !doubts_find(&pursuit, &task->doubts)))
        return false;
    formula_copy(&task->formula, &pursuit.formula);
    formula_copy(&task->leading, &pursuit.leading);
    if (pursuit.hopeless && task - work->tasks < work->forms) *task->formula.cost = INFINITY;
    memcpy(task->leftover, pursuit.leftover, count * sizeof(double));
    return true;
}

/* Those of the folds in [from, to). */
[[nodiscard]] static bool run_tasks(Work *work, const char *stage, int from, int to, Error *err) {
    Numbers results[work->forms * (MOST_FOLDS + 1)];
    size_t count = 0;
    for (Task *task = work->tasks + from * work->forms; task != work->tasks + to * work->forms;
         task++)
        if (task->unknowns) results[count] = task->numbers, work->running[count++] = task;
    JobList jobs = {stage, count, run_task, work, results};
    return arena_ok(work->arena, err) &&
           (!count || jobs_run(&work->partition->problem->executor, &jobs, err));
}

static const Task *best_task(const Work *work, int fold) {
    const Task *best = nullptr, *first = work->tasks + fold * work->forms;
    for (const Task *task = first; task != first + work->forms; task++)
        if (task->unknowns && (!best || *task->formula.cost < *best->formula.cost)) best = task;
    return best;
}

/* The folds' formulas are where the search of all the rows sets out from. */
static void plan_tasks(Work *work, const Unknowns *forms, const Seeds *seeds, int fold,
                       bool races) {
    const Partition *partition = work->partition;
    for (int i = 0; i < work->forms; i++) {
        Task *task = work->tasks + fold * work->forms + i;
        if (races && *work->tasks[i].formula.cost > *best_task(work, 0)->formula.cost + FAR_BEHIND)
            continue;
        bool last = fold == work->folds;
        *task = task_new(work->arena, forms + i,
                         last ? partition->searched : partition->folds[fold].train);
        task->last = last;
        if (seeds) {
            task->seeds[0] = seeds->formulas + (last ? 0 : fold);
            task->seed_path = seeds->paths[last ? 0 : fold];
        }
        for (int f = 0; last && f < work->folds; f++)
            task->seeds[f] = &work->tasks[f * work->forms + i].leading;
    }
}

typedef enum : int { WHOLE, LEADING, MIXED } Version;

static const Formula *version_of(const Task *task, Version version) {
    return version == WHOLE ? &task->formula : &task->leading;
}

/* Where the terms leave only noise, a net may still find something in every function. */
static const System *write_task(Arena *arena, const Laws *laws, const Task *task, Version version) {
    int count = task->unknowns->count;
    bool nets[count], any = dot(task->leftover, task->leftover, (size_t)count) > 0;
    for (int u = 0; u < count; u++)
        nets[u] = version == MIXED && (!any || task->leftover[u] > 0);
    return formula_write(arena, version_of(task, version), &(Writing){task->unknowns, laws, nets});
}

static Discovery write_version(const Work *work, const Laws *laws, Version version) {
    const Task *last = best_task(work, work->folds);
    Provenance *provenance = NEW(work->arena, Provenance, 1);
    for (int f = 0; provenance && f < work->folds; f++) {
        const Task *own = best_task(work, f);
        if (own->unknowns != last->unknowns ||
            !same_formula(version_of(own, version), version_of(last, version),
                          last->unknowns->count))
            provenance->folds[f] = write_task(work->arena, laws, own, version);
    }
    if (provenance && version == WHOLE && isfinite(*last->doubts.shares))
        provenance->structure = doubts_describe(work->arena, &last->doubts, &last->formula,
                                                (Writing){last->unknowns, laws});
    return (Discovery){write_task(work->arena, laws, last, version), provenance};
}

[[nodiscard]] static bool collect(const Work *work, Discoveries *found, Error *err) {
    const Task *last = best_task(work, work->folds);
    Laws laws;
    if (isinf(*last->formula.cost)) return true;
    if (!laws_make(work->arena, last->unknowns->model->kernels.f64, &laws, err)) return false;
    *found =
        (Discoveries){write_version(work, &laws, WHOLE), .mixed = write_version(work, &laws, MIXED),
                      .only_noise = true, .net_size = LEAST_NET};
    if (!same_formula(&last->leading, &last->formula, last->unknowns->count))
        found->leading = write_version(work, &laws, LEADING);
    for (int u = 0; u < last->unknowns->count; u++) {
        found->only_noise &= last->leftover[u] == 0;
        found->net_size = fmax(found->net_size, last->leftover[u]);
    }
    found->with_net = found->mixed.system;
    return arena_ok(work->arena, err);
}

bool discover(Arena *arena, const Partition *partition, const Unknowns *forms, int count,
              const Seeds *seeds, Discoveries *found, Error *err) {
    int folds = partition->held_out ? partition->fold_count : 0, done = folds > 0;
    Work work = {arena,
                 partition,
                 folds,
                 count,
                 NEW(arena, Task, (count * (folds + 1))),
                 NEW(arena, Task *, (count * (folds + 1)))};
    *found = (Discoveries){};
    if (!arena_ok(arena, err)) return false;
    if (done) plan_tasks(&work, forms, seeds, 0, false);
    if (!run_tasks(&work, "Looking for terms", 0, done, err)) return false;
    if (done && isinf(*best_task(&work, 0)->formula.cost)) return true;
    for (int fold = done; fold <= folds; fold++)
        plan_tasks(&work, forms, seeds, fold, done);
    return run_tasks(&work, "Looking for terms in the other folds", done, folds, err) &&
           run_tasks(&work, "Looking for terms in all the rows", folds, folds + 1, err) &&
           collect(&work, found, err);
}
