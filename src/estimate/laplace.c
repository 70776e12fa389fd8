#include "estimate/laplace.h"

#include "base/linear.h"

#include <string.h>

constexpr int INNER_ITERATIONS = 40;
constexpr double INNER_GAIN = 1e-7;
/* Of a logarithm, or a share of a param, for the determinant's derivative. */
constexpr double DIFFERENCE = 3e-3;

/* A cluster is runs that shared effects link. Its unknowns are
 * [levels | params | log spreads | (runs, [effects | starts])]. */
struct Laplace {
    Posterior *posterior;
    const Estimation *estimation;
    int params, effects, own, levels; /* `levels` is the most in one cluster */
    const Param **owners;             /* (effects) */
    size_t *order, *ends, clusters;   /* the runs, cluster after cluster */
    int *slots;    /* (runs, effects): each one's unknown within [shared | own] */
    bool *leads;   /* (runs, effects): the first run that has this level */
    double *found; /* as the posterior's latents */

    /* The cluster in hand: */
    const size_t *runs;
    Scoring inner, whole, random; /* that move the latents; all; and the integrated effects */
    double *x, *moved, *direction, *factor, *eliminated, *run_effects;
};

static double add_effect(const Laplace *self, const double *x, size_t block, int effect,
                         Curvature *curvature) {
    int slot = self->slots[self->runs[block] * self->effects + effect],
        spread = self->levels + self->params + effect;
    size_t at = unknown_at(&self->inner.curvature, block, slot);
    double precision = exp(-2 * x[spread]);
    if (curvature) {
        curvature->gradient[at] += precision * x[at];
        curvature->gradient[spread] += 1 - precision * square(x[at]);
        *curvature_at(curvature, block, slot, slot) += precision;
        *curvature_at(curvature, block, slot, spread) -= 2 * precision * x[at];
    }
    return precision * square(x[at]) / 2 + x[spread];
}

static double cluster_cost(void *subject, const double *x, Curvature *curvature) {
    Laplace *self = subject;
    const Curvature *shape = &self->inner.curvature;
    double cost = 0;
    for (size_t block = 0; block < shape->blocks && isfinite(cost); block++) {
        size_t run = self->runs[block];
        const int *slots = self->slots + run * self->effects;
        for (int e = 0; e < self->effects; e++) {
            self->run_effects[e] = x[unknown_at(shape, block, slots[e])];
            if (self->leads[run * self->effects + e] && !self->owners[e]->unshrunk)
                cost += add_effect(self, x, block, e, curvature);
        }
        cost += posterior_add_window(
            self->posterior,
            (WindowTerm){
                self->posterior->at.windows.at[run], block, x + self->levels, self->run_effects,
                x + unknown_at(shape, block, shape->shared + self->effects), self->levels, slots},
            curvature);
    }
    return cost;
}

static void cluster_move(void *subject, const double *x, const double *step, double *out) {
    const Laplace *self = subject;
    const Curvature *shape = &self->inner.curvature;
    for (size_t i = 0; i < unknown_count(shape); i++)
        out[i] = x[i] + step[i];
    for (size_t block = 0; block < shape->blocks; block++) {
        size_t starts = unknown_at(shape, block, shape->shared + self->effects);
        for (int e = 0; e < self->effects; e++) {
            size_t at =
                unknown_at(shape, block, self->slots[self->runs[block] * self->effects + e]);
            out[at] = move_entry(self->owners[e], x[at], step[at]);
        }
        move_starts(self->estimation, x + starts, step + starts, out + starts);
    }
}

static double cluster_accept(void *, double cost) {
    return cost;
}

/* Copies between the cluster's unknowns and its runs' rows of `latents`. */
static void exchange_latents(Laplace *self, double *latents, bool reading) {
    const Curvature *shape = &self->inner.curvature;
    for (size_t block = 0; block < shape->blocks; block++)
        for (int l = 0; l < self->own; l++) {
            size_t run = self->runs[block];
            double *kept = latents + run * self->own + l;
            double *unknown =
                self->x + unknown_at(shape, block,
                                     l < self->effects ? self->slots[run * self->effects + l]
                                                       : shape->shared + l);
            *(reading ? unknown : kept) = *(reading ? kept : unknown);
        }
}

static void take_cluster(Laplace *self, size_t cluster, const double *x) {
    size_t begin = cluster ? self->ends[cluster - 1] : 0;
    Scoring *scorings[] = {&self->inner, &self->whole, &self->random};
    self->runs = self->order + begin;
    for (int i = 0; i < COUNT_OF(scorings); i++)
        scoring_set_blocks(scorings[i], self->ends[cluster] - begin);
    fill(self->x, unknown_count(&self->inner.curvature), 0);
    memcpy(self->x + self->levels, x, (size_t)(self->params + self->effects) * sizeof *x);
    for (int block = 0; block < (int)self->inner.curvature.blocks; block++)
        for (int e = 0; e < self->effects; e++)
            self->random.held[self->slots[self->runs[block] * self->effects + e]] =
                self->owners[e]->unshrunk;
}

/* Eliminates the runs' own unknowns, and factors the levels' curvature. */
static bool factor_levels(Laplace *self, Scoring *scoring, const double *x) {
    if (!scoring_linearise(scoring, x) || !scoring_reduce(scoring, 0)) return false;
    for (int i = 0; i < self->levels; i++)
        memcpy(self->factor + i * self->levels, scoring->reduced + i * scoring->curvature.shared,
               (size_t)self->levels * sizeof(double));
    return cholesky(self->factor, self->levels);
}

static double half_log_determinant(Laplace *self, const double *x) {
    double sum = 0;
    if (!factor_levels(self, &self->random, x)) return INFINITY;
    for (int i = 0; i < self->levels; i++)
        sum += log(self->factor[i * (self->levels + 1)]);
    for (size_t row = 0; row < self->random.curvature.blocks * self->own; row++)
        sum += log(self->random.factors[row * self->own + row % self->own]);
    return sum;
}

/* Adds the params' curvature with the latents eliminated. Leaves in `eliminated`, (levels, outer),
 * how the levels give way to each outer unknown. */
static bool add_curvature(Laplace *self, Curvature *curvature) {
    int outer = curvature->shared, shared = self->levels + outer;
    if (!factor_levels(self, &self->whole, self->x)) return false;
    const double *reduced = self->whole.reduced;
    for (int l = 0; l < self->levels; l++)
        for (int k = 0; k < outer; k++)
            self->eliminated[l * outer + k] = reduced[(self->levels + k) * shared + l];
    solve_lower(self->factor, self->levels, self->eliminated, outer);
    for (int a = 0; a < self->params; a++) {
        bool idle =
            *curvature_at(&self->whole.curvature, 0, self->levels + a, self->levels + a) == 0;
        for (int b = 0; b <= a && !idle; b++) {
            double *sum = curvature_at(curvature, 0, a, b);
            *sum += reduced[(self->levels + a) * shared + self->levels + b];
            for (int l = 0; l < self->levels; l++)
                *sum -= self->eliminated[l * outer + a] * self->eliminated[l * outer + b];
        }
    }
    solve_upper(self->factor, self->levels, self->eliminated, outer);
    return true;
}

/* By a log spread the determinant falls by the effects' shrinkage s, and the information is
 * 2 (1 - s)^2 for each. */
static double spread_curvature(const Laplace *self, int effect, double determinant_slope) {
    double count = 0;
    for (size_t block = 0; block < self->inner.curvature.blocks; block++)
        count += self->leads[self->runs[block] * self->effects + effect];
    return 2 * square(count + clamp(determinant_slope, -count, 0)) / count;
}

/* The determinant is differenced along the path on which the latents follow an outer unknown. */
static bool add_gradient(Laplace *self, double determinant, Curvature *curvature) {
    size_t count = unknown_count(&self->inner.curvature);
    for (int k = 0; k < curvature->shared; k++) {
        if (self->posterior->scoring.held[k]) continue;
        bool linear = k < self->params && !is_bounded(self->estimation->params[k].bounds);
        double step =
            DIFFERENCE *
            (linear ? fmax(fabs(self->x[self->levels + k]), 0.01 * self->estimation->sizes[k]) : 1);
        fill(self->direction, count, 0);
        for (int l = 0; l < self->levels; l++)
            self->direction[l] = -step * self->eliminated[l * curvature->shared + k];
        self->direction[self->levels + k] = step;
        scoring_follow(&self->whole, self->direction);
        cluster_move(self, self->x, self->direction, self->moved);
        double slope = (half_log_determinant(self, self->moved) - determinant) / step;
        if (!isfinite(slope)) return false;
        curvature->gradient[k] +=
            slope + dot(self->direction, self->whole.curvature.gradient, count) / step;
        if (k >= self->params)
            *curvature_at(curvature, 0, k, k) += spread_curvature(self, k - self->params, slope);
    }
    return true;
}

double laplace_cost(Laplace *self, const double *x, Curvature *curvature) {
    Likelihood *likelihood = &self->posterior->likelihood;
    double cost = 0;
    for (size_t c = 0; c < self->clusters && isfinite(cost); c++) {
        take_cluster(self, c, x);
        exchange_latents(self, self->posterior->at.latents, true);
        likelihood->silent = true;
        cost +=
            scoring_minimise(&self->inner, self->x, curvature ? 0 : INNER_ITERATIONS, INNER_GAIN);
        exchange_latents(self, self->found, false);
        likelihood->silent = false;
        double determinant = half_log_determinant(self, self->x);
        likelihood->silent = true;
        cost += determinant;
        if (curvature && isfinite(cost) &&
            !(add_curvature(self, curvature) && add_gradient(self, determinant, curvature)))
            cost = INFINITY;
    }
    likelihood->silent = false;
    /* A spread that falls to 0 is pressed against that bound. */
    for (int k = self->params; curvature && k < curvature->shared; k++)
        *curvature_at(curvature, 0, k, k) += fmax(2 * curvature->gradient[k], 0);
    return cost;
}

void laplace_keep(Laplace *self) {
    Estimate *at = &self->posterior->at;
    memcpy(at->latents, self->found, at->windows.count * self->own * sizeof(double));
}

static size_t find_root(size_t *parents, size_t run) {
    while (parents[run] != run)
        run = parents[run] = parents[parents[run]];
    return run;
}

static int level_of(const Laplace *self, size_t run, int effect) {
    return self->estimation->levels ? self->estimation->levels[run * self->effects + effect] : NONE;
}

/* Union-find over the runs, and then a counting sort by root. */
static void find_clusters(Laplace *self, Arena *arena, size_t runs) {
    size_t *parents = NEW(arena, size_t, runs), *places = NEW(arena, size_t, runs + 1);
    size_t *firsts = NEW(arena, size_t, self->estimation->all_levels); /* a run, plus 1 */
    if (arena->failed) return;
    for (size_t run = 0; run < runs; run++) {
        parents[run] = run;
        for (int e = 0; e < self->effects; e++) {
            int level = level_of(self, run, e);
            if (level != NONE && !firsts[level]) firsts[level] = run + 1;
            self->leads[run * self->effects + e] = level == NONE || firsts[level] == run + 1;
            if (level != NONE)
                parents[find_root(parents, run)] = find_root(parents, firsts[level] - 1);
        }
    }
    for (size_t run = 0; run < runs; run++)
        places[find_root(parents, run) + 1]++;
    for (size_t root = 0; root < runs; root++)
        if ((places[root + 1] += places[root]) > places[root])
            self->ends[self->clusters++] = places[root + 1];
    for (size_t run = 0; run < runs; run++)
        self->order[places[find_root(parents, run)]++] = run;
}

/* Returns the most runs in one cluster. */
static size_t number_slots(Laplace *self, Arena *arena, size_t runs) {
    int *level_slots = NEW(arena, int, self->estimation->all_levels);
    size_t largest = 0;
    for (size_t c = 0, at = 0; c < self->clusters && !arena->failed; c++) {
        int used = 0;
        for (largest = max_size(largest, self->ends[c] - at); at < self->ends[c]; at++)
            for (int e = 0; e < self->effects; e++) {
                int level = level_of(self, self->order[at], e);
                if (level == NONE) continue;
                if (self->leads[self->order[at] * self->effects + e]) level_slots[level] = used++;
                self->slots[self->order[at] * self->effects + e] = level_slots[level];
            }
        self->levels = max_int(self->levels, used);
    }
    for (size_t at = 0; at < runs * self->effects; at++)
        if (level_of(self, at / self->effects, (int)(at % self->effects)) == NONE)
            self->slots[at] =
                self->levels + self->params + self->effects + (int)(at % self->effects);
    return largest;
}

static void choose_held(Laplace *self) {
    int outer = self->params + self->effects, shared = self->levels + outer;
    for (int i = self->levels; i < shared + self->own; i++) {
        self->inner.held[i] = i < shared;
        self->random.held[i] = i < shared || i >= shared + self->effects;
    }
    /* The runs' own values then say all, so neither a typical value nor a spread is sought. */
    for (int e = 0; e < self->effects; e++)
        self->posterior->scoring.held[self->params + e] =
            self->posterior->scoring.held[self->owners[e] - self->estimation->params] =
                self->owners[e]->unshrunk;
}

Laplace *laplace_new(Arena *arena, Posterior *posterior) {
    const Estimation *estimation = posterior->likelihood.estimation;
    int params = estimation->system->param_count, effects = estimation->system->effect_count,
        own = effects + estimation->starts;
    size_t runs = posterior->at.windows.count;
    Laplace *self =
        CLONE(arena, Laplace,
              (&(Laplace){posterior, estimation, params, effects, own,
                          .owners = NEW(arena, const Param *, effects), NEW(arena, size_t, runs),
                          NEW(arena, size_t, runs), .slots = NEW(arena, int, (runs * effects)),
                          NEW(arena, bool, (runs * effects)), NEW(arena, double, (runs * own)),
                          .run_effects = NEW(arena, double, effects)}),
              1);
    if (arena->failed) return nullptr;
    for (const Param *param = estimation->params; param != estimation->params + params; param++)
        if (param->effect != NONE) self->owners[param->effect] = param;
    find_clusters(self, arena, runs);
    size_t largest = number_slots(self, arena, runs);
    int shared = self->levels + params + effects;
    Scoring *scorings[] = {&self->inner, &self->whole, &self->random};
    double **vectors[] = {&self->x, &self->moved, &self->direction};
    for (int i = 0; i < COUNT_OF(scorings); i++) {
        *scorings[i] = scoring_new(
            arena, (ScoringProblem){self, cluster_cost, cluster_move, cluster_accept}, shared, own);
        scoring_set_blocks(scorings[i], largest);
        *vectors[i] = NEW(arena, double, shared + largest * own);
    }
    self->factor = NEW(arena, double, (size_t)self->levels * self->levels);
    self->eliminated = NEW(arena, double, (size_t)self->levels *(params + effects));
    if (!arena->failed) choose_held(self);
    return self;
}
