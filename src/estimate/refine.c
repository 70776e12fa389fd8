#include "estimate/refine.h"

#include "base/linear.h"
#include "integrate/start.h"
#include "optimize/normal.h"

#include <string.h>

constexpr int MOST_ITERATIONS = 25;
constexpr int STAGE_GROWTH = 4;

/* A gain of less than this many variances, or this share of the cost, ends a window's search. */
constexpr double NEGLIGIBLE_GAIN = 1e-3;
constexpr double NEGLIGIBLE_SHARE = 1e-5;

typedef struct {
    double *start, cost, damping;
    const double *centre;
    const bool *held;
    bool settled;
} Lane;

typedef struct {
    const Refinement *refinement;
    double *starts;
    Normal normal;
} Refining;

typedef struct {
    Trajectory *trajectory;
    const Refinement *refinement;
    Normal *normal;
    const Part *part;
    Group group;
    Lane lanes[MAX_LANES];
    double *trial, *factor;
    int n;
} Search;

/* Of each lane's trial start, in variances. */
static void trial_costs(Search *search, double *costs) {
    const Refinement *refinement = search->refinement;
    Row squares = objective_lane_squares(&search->trajectory->objective, search->group);
    for (int lane = 0; lane < search->group.lanes; lane++) {
        costs[lane] = lane_value(&squares, lane) / refinement->variance;
        for (int i = 0; i < search->n; i++)
            costs[lane] +=
                refinement->prior->precision[i] *
                square(search->trial[lane * search->n + i] - search->lanes[lane].centre[i]);
        if (isnan(costs[lane])) costs[lane] = INFINITY;
    }
}

static void linearise(Search *search) {
    for (int lane = 0; lane < search->group.lanes; lane++)
        memcpy(search->trial + lane * search->n, search->lanes[lane].start,
               search->n * sizeof(double));
    normal_set_group(search->normal, search->part, search->group);
}

/* Factors a lane's damped precision, and gives minus half its cost's gradient. */
static bool factor_lane(const Search *search, int index, double damping, double *factor,
                        double *side) {
    const Refinement *refinement = search->refinement;
    const Lane *lane = search->lanes + index;
    int n = search->n;
    for (int i = 0; i < n; i++) {
        const double *sums =
            search->normal->local + ((size_t)search->group.items[index] * n + i) * (n + 1);
        double precision =
            refinement->prior->precision[i] * (lane->held && lane->held[i] ? HELD : 1);
        for (int j = 0; j < n; j++)
            factor[i * n + j] = sums[j] / refinement->variance;
        factor[i * n + i] = (factor[i * n + i] + precision) * (1 + damping + 1e-13);
        side[i] = -sums[n] / refinement->variance - precision * (lane->start[i] - lane->centre[i]);
    }
    return cholesky(factor, n);
}

static void propose(Search *search, int index) {
    Lane *lane = search->lanes + index;
    size_t n = (size_t)search->n;
    if (search->n <= 0) return;
    double step[n], descent[n];
    lane->settled = !factor_lane(search, index, lane->damping, search->factor, descent);
    if (lane->settled) return;
    solve_factored(search->factor, search->n, memcpy(step, descent, n * sizeof *step), 1);
    lane->settled = !(dot(step, descent, n) > NEGLIGIBLE_GAIN + NEGLIGIBLE_SHARE * lane->cost);
    for (size_t i = 0; i < n; i++)
        search->trial[index * n + i] = within_bounds(search->refinement->prior->bounds[i],
                                                     lane->start[i], lane->start[i] + step[i]);
}

static void search_group(Search *search) {
    int lanes = search->group.lanes;
    double costs[MAX_LANES] = {};
    linearise(search);
    trial_costs(search, costs);
    for (int l = 0; l < lanes; l++) {
        search->lanes[l].cost = costs[l];
        search->lanes[l].damping = 0;
        search->lanes[l].settled = false;
    }
    for (int iteration = 0, open = lanes; open && iteration < MOST_ITERATIONS; iteration++) {
        bool tried[MAX_LANES] = {false};
        if (iteration) linearise(search);
        for (int l = 0; l < lanes; l++)
            if ((tried[l] = !search->lanes[l].settled)) propose(search, l);
        trial_costs(search, costs);
        open = 0;
        for (int l = 0; l < lanes; l++) {
            Lane *lane = search->lanes + l;
            bool better = tried[l] && costs[l] < lane->cost;
            lane->damping = better ? lane->damping / 10 : fmax(lane->damping * 10, 1e-3);
            open += !lane->settled;
            if (!better) continue;
            lane->cost = costs[l];
            memcpy(lane->start, search->trial + l * search->n, search->n * sizeof(double));
        }
    }
}

/* A window that tells nothing, because it diverged, is left with the prior. */
static void write_factor(const Search *search, int lane, double *factor) {
    int n = search->n;
    if (n <= 0) return;
    double side[n];
    if (factor_lane(search, lane, 0, factor, side) && isfinite(factor[n * n - 1])) return;
    for (int i = 0; i < n * n; i++)
        factor[i] = i % (n + 1) ? 0 : sqrt(search->refinement->prior->precision[i / n]);
}

static void refine_group(Search *search, size_t first, double *starts) {
    Trajectory *trajectory = search->trajectory;
    const Refinement *refinement = search->refinement;
    size_t n = (size_t)search->n, longest = 0;
    uint32_t items[MAX_LANES];
    search->group = part_group(search->part, first, refinement->theta, nullptr, items);
    search->group.locals = search->trial;
    for (int l = 0; l < search->group.lanes; l++) {
        search->lanes[l].start = starts + (first + l) * n;
        search->lanes[l].centre =
            refinement->centres ? refinement->centres + (first + l) * n : refinement->prior->centre;
        search->lanes[l].held = refinement->held ? refinement->held + (first + l) * n : nullptr;
        longest = max_size(longest, span_rows(trajectory->windows.at[first + l]));
    }
    if (refinement->most_rows) longest = min_size(longest, refinement->most_rows);
    trajectory->most_rows = min_size(refinement->from_afar ? FIRST_STAGE_ROWS : SIZE_MAX, longest);
    for (search_group(search); trajectory->most_rows < longest; search_group(search))
        trajectory->most_rows = min_size(trajectory->most_rows * STAGE_GROWTH, longest);
    trajectory->most_rows = SIZE_MAX;
    for (int l = 0; refinement->costs && l < search->group.lanes; l++)
        refinement->costs[first + l] = search->lanes[l].cost;
    for (int l = 0; refinement->factors && l < search->group.lanes; l++)
        write_factor(search, l, refinement->factors + (first + l) * n * n);
}

static void refine_part(void *subject, const Part *part) {
    Refining *self = subject;
    Objective *objective = part->objective;
    size_t n = (size_t)objective->locals;
    Search search = {(Trajectory *)objective,
                     self->refinement,
                     &self->normal,
                     part,
                     .trial = NEW(part->arena, double, (objective->lanes + n) * n),
                     .n = (int)n};
    if (!search.trial) return;
    search.factor = search.trial + objective->lanes * n;
    for (size_t first = part->first; first < part->end; first += (size_t)objective->lanes)
        refine_group(&search, first, self->starts);
    arena_release(part->arena, search.trial);
}

bool refine_starts(Trajectory *trajectory, const Refinement *refinement, double *starts,
                   Error *err) {
    Crew crew = {&trajectory->objective};
    Refining refining = {refinement, starts};
    if (crew.objective->locals &&
        normal_init(&refining.normal, crew.arenas, crew.objective, 0, false, err))
        crew_sweep(&crew, (Sweep){0, &refining, refine_part});
    bool ok = crew_ok(&crew, err);
    crew_free(&crew);
    return ok;
}
