#include "discover/discover.h"

#include "discover/doubts.h"
#include "discover/pursuit.h"

/* In the cost: a form that is this far behind on the first fold goes no further. */
constexpr double FAR_BEHIND = 30;
/* Of the rates: what a net may add to terms that seem to leave nothing. */
constexpr double LEAST_NET = 0.01;
/* As a logarithm: a window whose errors grow by more has false minima. */
constexpr double MOST_GROWTH = 5;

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
    double *growth;   /* of small errors in a row, as a logarithm */
    Doubts doubts;
    double *path; /* of the last: (searched rows, latents), or NaN */
} Task;

typedef struct {
    Arena *arena;
    const Partition *partition;
    int folds, forms;
    Task *tasks; /* (folds + 1, forms); one that is not run has no unknowns */
    Task **running;
} Work;

static Task task_new(Arena *arena, const Partition *partition, const Unknowns *unknowns,
                     Spans spans, bool last) {
    size_t formula = formula_size(unknowns),
           head = 2 * formula + unknowns->count + 1 + doubts_size(unknowns);
    size_t path = last ? spans_rows(spans) * latent_count(&unknowns->model->system) : 0;
    Task task = {unknowns, mesh_sample(arena, partition, spans), .last = last};
    double *at = NEW(arena, double, head + path);
    if (!at) return (Task){};
    task.numbers = (Numbers){at, head + path};
    task.formula = formula_at(at, unknowns);
    task.leading = formula_at(at + formula, unknowns);
    task.growth = at + 2 * formula;
    task.leftover = task.growth + 1;
    task.doubts = doubts_at(task.leftover + unknowns->count, unknowns);
    fill(task.path = at + head, path, NAN);
    return task;
}

static bool leaves_noise(const Task *task) {
    return dot(task->leftover, task->leftover, (size_t)task->unknowns->count) == 0;
}

static bool is_chaotic(const Partition *partition, const Task *task) {
    return *task->growth * (double)partition->horizon > MOST_GROWTH;
}

/* In chaos, multiple shooting finds its windows' starts only if it is told where they are. */
[[nodiscard]] static bool trace_path(Job *job, const Partition *partition, const Task *task) {
    Pursuit pursuit;
    if (!pursuit_init(&pursuit, job, partition, task->unknowns, partition->searched, nullptr) ||
        !pursuit_offer(&pursuit, &task->formula))
        return false;
    const Mesh *mesh = &pursuit.collocation->mesh;
    double *path = task->path;
    for (size_t k = 0;
         k < mesh->count && same_formula(&pursuit.formula, &task->formula, task->unknowns->count);
         k++)
        for (int i = 0; i < latent_count(&task->unknowns->model->system); i++)
            if (mesh->first[k] || mesh->rows[k] != mesh->rows[k - 1])
                *path++ = pursuit.path.states[i * mesh->count + k];
    return true;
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
    const Mesh *mesh = &pursuit.collocation->mesh;
    *task->growth = kalman_growth(&pursuit.collocation->kalman) * mesh->readings / mesh->cells;
    if (pursuit.hopeless && task - work->tasks < work->forms) *task->formula.cost = INFINITY;
    memcpy(task->leftover, pursuit.leftover, count * sizeof(double));
    return !task->last || !leaves_noise(task) || !is_chaotic(work->partition, task) ||
           trace_path(job, work->partition, task);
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
        *task = task_new(work->arena, partition, forms + i,
                         last ? partition->searched : partition->folds[fold].train, last);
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
    bool *nets = NEW(arena, bool, count);
    for (int u = 0; nets && u < count; u++)
        nets[u] = version == MIXED && (leaves_noise(task) || task->leftover[u] > 0);
    return formula_write(arena, version_of(task, version), &(Writing){task->unknowns, laws, nets});
}

/* By the series' rows. */
static const double *spread_path(Arena *arena, const Partition *partition, const Task *task) {
    size_t latents = (size_t)latent_count(&task->unknowns->model->system),
           size = partition->series->rows * latents;
    const double *from = task->path;
    double *path = isnan(*from) ? nullptr : NEW(arena, double, size);
    if (!path) return nullptr;
    fill(path, size, NAN);
    for (const Span *span = partition->searched.at;
         span != partition->searched.at + partition->searched.count;
         from += span_rows(*span++) * latents)
        memcpy(path + span->begin * latents, from, span_rows(*span) * latents * sizeof *path);
    return path;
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
    if (provenance && version == WHOLE)
        provenance->path = spread_path(work->arena, work->partition, last);
    bool patchwork = false;
    for (int u = 0; u < last->unknowns->count; u++)
        patchwork |= sum_constants(laws, version_of(last, version)->sums + u) >= MOST_TERMS;
    return (Discovery){write_task(work->arena, laws, last, version), provenance, patchwork};
}

[[nodiscard]] static bool collect(const Work *work, Discoveries *found, Error *err) {
    const Task *last = best_task(work, work->folds);
    Laws laws;
    if (isinf(*last->formula.cost)) return true;
    if (!laws_make(work->arena, last->unknowns->model->kernels.f64, &laws, err)) return false;
    *found =
        (Discoveries){write_version(work, &laws, WHOLE), .mixed = write_version(work, &laws, MIXED),
                      .foreseeable = leaves_noise(last) && !is_chaotic(work->partition, last),
                      .net_size = LEAST_NET};
    if (!same_formula(&last->leading, &last->formula, last->unknowns->count))
        found->leading = write_version(work, &laws, LEADING);
    for (int u = 0; u < last->unknowns->count; u++)
        found->net_size = fmax(found->net_size, last->leftover[u]);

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
