#include "discover/distil.h"

#include "discover/beam.h"
#include "discover/shapes.h"

constexpr size_t POINTS = 300;
/* Each length's terms cost this many times the last one's. */
constexpr double DEARER = 2.5;

typedef struct {
    const Candidate *candidate;
    const Unknowns *unknowns;
    PathPoints points[MOST_FOLDS];
    Distilled *distilled;
} Work;

[[nodiscard]] static bool distil_fold(Job *job, const void *context) {
    const Work *work = context;
    const Unknowns *unknowns = work->unknowns;
    const Member *member = work->candidate->folds + job->index;
    PathPoints points = work->points[job->index];
    Arena *arena = &job->arena;
    double *table = nets_along(arena, unknowns, member, points);
    Formula empty = formula_new(arena, unknowns);
    Laws laws;
    if (!arena_ok(arena, job->err) ||
        !laws_make(arena, unknowns->model->kernels.f64, &laws, job->err))
        return false;
    for (int u = 0; u < unknowns->count && points.count; u++) {
        Pricing pricing = {unknowns, &laws, &empty, u, (double)points.count};
        Response response =
            response_of_values(arena, pricing, points.count, table,
                               table + (unknowns->variable_count + u) * points.count);
        Ranking ranking = arena->failed ? (Ranking){} : beam_search(arena, &response, false);
        for (int length = 0; length < LENGTHS && ranking.count; length++) {
            Formula *formula = work->distilled->formulas[length] + job->index;
            formula->sums[u] = best_at_price(ranking, pow(DEARER, length))->sum;
            *formula->cost = 0;
            for (int p = 0; p < unknowns->model->system.param_count; p++)
                formula->params[p] = member_param(unknowns->model, member, p, nullptr);
        }
        if (!job_progress(job, (u + 1.) / unknowns->count)) return false;
    }
    return arena_ok(arena, job->err);
}

bool distil(Arena *arena, const Partition *partition, const Candidate *candidate,
            const Unknowns *unknowns, Distilled *distilled, Error *err) {
    Work work = {candidate, unknowns, .distilled = distilled};
    Numbers results[MOST_FOLDS];
    size_t size = formula_size(unknowns);
    for (int f = 0; f < partition->fold_count; f++) {
        results[f] = (Numbers){NEW(arena, double, (LENGTHS * size)), LENGTHS * size};
        if (!arena_ok(arena, err) ||
            !path_points(arena, (Fitted){candidate->model, candidate->folds + f}, partition->series,
                         partition->folds[f].train, POINTS, work.points + f, err))
            return false;
        for (int length = 0; length < LENGTHS; length++)
            distilled->formulas[length][f] = formula_at(results[f].at + length * size, unknowns);
        distilled->paths[f] = work.points[f].states;
    }
    JobList jobs = {"Reading formulas off the network", (size_t)partition->fold_count, distil_fold,
                    &work, results};
    return jobs_run(&partition->problem->executor, &jobs, err);
}
