#include "discover/pursuit.h"

constexpr int MOST_ROUNDS = 5;
/* In the times that the fastest column takes to move: as long as the windows of multiple shooting.
 */
constexpr size_t FREE_RUN = 12;
/* The filter's work grows with the cube of its states. Past the first number each function's own
 * state is followed alone, where that can be done. */
constexpr int FEW_LATENTS = 6;
constexpr int MOST_LATENTS = 12;
/* Of a rate: the error that a wrong form is taken to have. */
constexpr double DOUBT = 0.1;
/* Of a rate: what a formula may leave, and still be worth more work. */
constexpr double HOPELESS = 0.25;
/* In the cost: the settling's own error. */
constexpr double CLEAR_GAIN = 0.5;
/* Process noise hides what a term would gain, so sums are also tried at these shares of their
 * price.
 */
static const double DISCOUNTS[] = {1, 0.3, 0.05};

static bool is_plainly_measured(const System *system, int state) {
    int position = system->states[state].position;
    return system->states[position == NONE ? state : position].output != NONE &&
           system->states[state].start == NO_NODE;
}

static bool splits(const Unknowns *unknowns) {
    const System *system = &unknowns->model->system;
    bool splits = latent_count(system) > FEW_LATENTS && !system->effect_count;
    for (int i = 0; i < system->state_count; i++)
        splits &= is_plainly_measured(system, i);
    for (int u = 0; u < unknowns->count; u++)
        splits &= unknowns->at[u].readers == 1;
    return splits && unknowns->count > 1;
}

bool can_pursue(const Unknowns *unknowns) {
    const System *system = &unknowns->model->system;
    bool only_rates = true;
    for (int j = 0; j < system->output_count; j++)
        only_rates &= !(node_at(&system->graph, system->outputs[j].value)->uses & USES_NET);
    for (const State *own = system->states; own != system->states + system->state_count; own++)
        only_rates &=
            own->start == NO_NODE || !(node_at(&system->graph, own->start)->uses & USES_NET);
    return unknowns->count && only_rates && system_is_continuous(system) &&
           (latent_count(system) <= MOST_LATENTS || splits(unknowns));
}

/* Of a state and its position; or with NONE, of everything. */
static Scope scope_of(Arena *arena, const System *system, const Mesh *mesh, int state) {
    Scope scope = {};
    int position = state == NONE ? NONE : system->states[state].position;
    for (int i = 0; i < latent_count(system); i++)
        if (state == NONE || i == state || i == position)
            (void)PUSH(arena, scope.latents, scope.latent_count, i);
    for (int j = 0; j < mesh->readings; j++)
        if (state == NONE || j == system->states[state].output ||
            (position != NONE && j == system->states[position].output))
            (void)PUSH(arena, scope.readings, scope.reading_count, j);
    return scope;
}

/* In the columns that show a function; or with NONE, in all. */
static double correlation_of(const Pursuit *self, const Path *path, int unknown) {
    const System *system = &self->unknowns->model->system;
    int state = unknown == NONE ? NONE : self->unknowns->at[unknown].drives;
    while (state != NONE && system->states[state].output == NONE)
        state = system->states[state].position;
    double most = 1;
    for (int j = 0; j < system->output_count; j++)
        if (state == NONE || j == system->states[state].output)
            most = fmax(most, path->correlation[j]);
    return most;
}

/* Where no formula is right, what is left runs together, and says less than its cells' number would
 * have it. So the likelihood is tempered, as far as both formulas' innovations call for. */
double pursuit_gain(const Pursuit *self, int unknown) {
    double saved = formula_price(pursuit_pricing(self, &self->formula, 0)) -
                   formula_price(pursuit_pricing(self, &self->trial, 0));
    return saved + (*self->formula.cost - *self->trial.cost - saved) /
                       fmin(correlation_of(self, &self->path, unknown),
                            correlation_of(self, &self->trial_path, unknown));
}

/* Of `trial`, with its price. */
static double settle_trial(Pursuit *self, double *costs) {
    double cost = 0;
    for (int s = 0; s < self->scope_count && isfinite(cost); s++)
        cost += costs[s] =
            settle(self->collocation, &self->trial, &self->trial_path, self->scopes[s]);
    return *self->trial.cost = cost + formula_price(pursuit_pricing(self, &self->trial, 0));
}

bool pursuit_offer(Pursuit *self, const Formula *formula) {
    double *costs = self->costs + self->scope_count;
    formula_copy(&self->trial, formula);
    path_copy(&self->trial_path, &self->path);
    if (isfinite(settle_trial(self, costs)) && pursuit_gain(self, NONE) > 0) {
        formula_copy(&self->formula, &self->trial);
        path_copy(&self->path, &self->trial_path);
        memcpy(self->costs, costs, self->scope_count * sizeof *costs);
    }
    return arena_ok(&self->job->arena, self->job->err) &&
           monitor_check(self->job->monitor, self->job->err);
}

/* With no terms; or where a function divides, with 1 for each. */
[[nodiscard]] static bool begin(Pursuit *self) {
    if (!pursuit_offer(self, &self->kept)) return false;
    for (int u = 0; u < self->unknowns->count; u++)
        self->kept.sums[u] = (Sum){1, {{.coefficient = 1}}};
    return isfinite(*self->formula.cost) || pursuit_offer(self, &self->kept);
}

bool pursuit_init(Pursuit *self, Job *job, const Partition *partition, const Unknowns *unknowns,
                  Spans spans, const double *path) {
    Arena *arena = &job->arena;
    const Model *model = unknowns->model;
    Mesh mesh = mesh_new(arena, partition, &model->system, spans);
    *self =
        (Pursuit){job, partition, unknowns, .scope_count = splits(unknowns) ? unknowns->count : 1};
    self->scopes = NEW(arena, Scope, self->scope_count);
    self->costs = NEW(arena, double, 2 * self->scope_count);
    self->leftover = NEW(arena, double, unknowns->count);
    if (!arena_ok(arena, job->err) || !laws_make(arena, model->kernels.f64, &self->laws, job->err))
        return false;
    for (int j = 0; j < model->system.output_count; j++)
        mesh_weigh_by_neighbours(&mesh, arena, j, LEAST_NOISE * reading_scale(model, j));
    Scope largest = {};
    for (int s = 0; s < self->scope_count; s++) {
        Scope scope = self->scopes[s] = scope_of(arena, &model->system, &mesh,
                                                 splits(unknowns) ? unknowns->at[s].drives : NONE);
        largest.latent_count = max_int(largest.latent_count, scope.latent_count);
        largest.reading_count = max_int(largest.reading_count, scope.reading_count);
    }
    self->collocation = collocation_new(arena, unknowns, &self->laws, mesh, largest);
    Formula *formulas[] = {&self->formula, &self->trial, &self->kept};
    self->leading = formula_new(arena, unknowns);
    Path *paths[] = {&self->path, &self->trial_path, &self->kept_path};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        *formulas[i] = formula_new(arena, unknowns);
        *paths[i] = path_new(arena, &mesh, model, path);
    }
    return arena_ok(arena, job->err) && begin(self);
}

static double leftover_of(const Pursuit *self, int unknown) {
    const Model *model = self->unknowns->model;
    const Unknown *own = self->unknowns->at + unknown;
    double most = 0, step = self->partition->summary->step;
    for (int i = 0; i < model->system.state_count; i++)
        if ((own->readers > 1 || own->drives == i) && self->path.freedom[i] > 1)
            most = fmax(most, sqrt(self->path.process[i] / step) / model->scaling.rates[i].scale);
    return most;
}

/* A misfit that runs together is no noise, even where the columns' noise has taken it over. */
static bool leaves_more_than_noise(const Pursuit *self, int unknown) {
    return leftover_of(self, unknown) > 0 || correlation_of(self, &self->path, unknown) > 1;
}

static double *cost_of(const Pursuit *self, int unknown) {
    return self->costs + (self->scope_count > 1 ? unknown : 0);
}

static void add_up_costs(Pursuit *self) {
    *self->formula.cost = formula_price(pursuit_pricing(self, &self->formula, 0));
    for (int s = 0; s < self->scope_count; s++)
        *self->formula.cost += self->costs[s];
}

bool pursuit_linearise(Pursuit *self, Arena *arena, int unknown, Response *response) {
    *cost_of(self, unknown) =
        settle(self->collocation, &self->formula, &self->path, pursuit_scope(self, unknown));
    add_up_costs(self);
    if (isinf(*cost_of(self, unknown))) return false;
    *response = response_along_path(arena, self->collocation,
                                    pursuit_pricing(self, &self->formula, unknown),
                                    correlation_of(self, &self->path, unknown));
    response->only_noise = !leaves_more_than_noise(self, unknown);
    return !arena->failed;
}

double pursuit_try(Pursuit *self, int unknown, const Sum *sum) {
    formula_copy(&self->trial, &self->formula);
    path_copy(&self->trial_path, &self->path);
    self->trial.sums[unknown] = *sum;
    double cost =
        settle(self->collocation, &self->trial, &self->trial_path, pursuit_scope(self, unknown));
    *self->trial.cost = cost + formula_price(pursuit_pricing(self, &self->trial, 0));
    for (int s = 0; s < self->scope_count; s++)
        if (self->costs + s != cost_of(self, unknown)) *self->trial.cost += self->costs[s];
    return cost;
}

/* Returns whether one of them was better. */
static bool try_the_best(Pursuit *self, int unknown, Ranking ranking) {
    double best = CLEAR_GAIN, cost = NAN;
    int tries = leaves_more_than_noise(self, unknown) ? COUNT_OF(DISCOUNTS) : 1;
    const SumFit *last = nullptr;
    for (int i = 0; i < tries && ranking.count; i++) {
        const SumFit *fit = best_at_price(ranking, DISCOUNTS[i]);
        const Sum *present = self->formula.sums + unknown;
        if (fit == last || (same_terms(&fit->sum, present) && !fit->tangent_count)) continue;
        double own = pursuit_try(self, unknown, &(last = fit)->sum);
        if (!(pursuit_gain(self, unknown) > best)) continue;
        best = pursuit_gain(self, unknown), cost = own;
        formula_copy(&self->kept, &self->trial);
        path_copy(&self->kept_path, &self->trial_path);
    }
    if (isnan(cost)) return false;
    formula_copy(&self->formula, &self->kept);
    path_copy(&self->path, &self->kept_path);
    *cost_of(self, unknown) = cost;
    return true;
}

[[nodiscard]] static bool improve(Pursuit *self, int unknown, bool plain, bool *improved) {
    Arena arena = {};
    Response response;
    *improved = pursuit_linearise(self, &arena, unknown, &response) &&
                try_the_best(self, unknown, beam_search(&arena, &response, plain));
    bool ok = arena_ok(&arena, self->job->err) && arena_ok(&self->job->arena, self->job->err);
    arena_free(&arena);
    return ok && monitor_check(self->job->monitor, self->job->err);
}

/* One function can make up for another's wrong form, and then neither is better changed alone. So
 * here each is chosen with process noise in the others' rates, and all change at once. None may
 * lean on the factors of those after it. */
[[nodiscard]] static bool leap(Pursuit *self) {
    const Model *model = self->unknowns->model;
    formula_copy(&self->kept, &self->formula);
    for (int u = 0; u < self->unknowns->count; u++) {
        Arena arena = {};
        path_copy(&self->kept_path, &self->path);
        for (int other = 0; other < self->unknowns->count; other++) {
            int i = self->unknowns->at[other].drives;
            if (i != NONE && i != self->unknowns->at[u].drives)
                self->kept_path.process[i] += square(DOUBT * model->scaling.rates[i].scale) *
                                              self->partition->summary->time_scale;
        }
        if (collocation_take(self->collocation, &self->kept, pursuit_scope(self, u)) &&
            isfinite(collocation_linearise(self->collocation, &self->kept_path))) {
            Response response = response_along_path(&arena, self->collocation,
                                                    pursuit_pricing(self, &self->kept, u),
                                                    correlation_of(self, &self->path, u));
            Unknowns earlier = *self->unknowns;
            earlier.count = u + 1;
            response.pricing.unknowns = &earlier;
            response.only_noise = !leaves_more_than_noise(self, u);
            Ranking ranking = arena.failed ? (Ranking){} : beam_search(&arena, &response, false);
            if (ranking.count) self->kept.sums[u] = ranking.at->sum;
        }
        self->job->arena.failed |= arena.failed;
        arena_free(&arena);
    }
    return pursuit_offer(self, &self->kept);
}

/* Fits each column's noise law to the path. */
static void reweigh(Pursuit *self) {
    Collocation *collocation = self->collocation;
    const Model *model = self->unknowns->model;
    for (int s = 0; s < self->scope_count; s++) {
        Scope scope = self->scopes[s];
        bool changed = false;
        if (!collocation_take(collocation, &self->formula, scope) ||
            !isfinite(collocation_linearise(collocation, &self->path)))
            return;
        for (int j = 0; j < scope.reading_count && scope.readings[j] < model->system.output_count;
             j++)
            changed |= mesh_weigh(&collocation->mesh, &collocation->compiled,
                                  collocation->reading_table + j * collocation->mesh.count,
                                  scope.readings[j],
                                  LEAST_NOISE * reading_scale(model, scope.readings[j]));
        self->job->arena.failed |= collocation->compiled.failed;
        if (changed) self->costs[s] = settle(collocation, &self->formula, &self->path, scope);
    }
    add_up_costs(self);
}

static bool has_terms(const Pursuit *self) {
    bool any = false;
    for (int u = 0; u < self->unknowns->count; u++)
        any |= self->formula.sums[u].count > 0;
    return any;
}

/* White process noise in measured states may be real. Otherwise, terms that leave this much of a
 * rate show that the states are not the right ones, and more of them would not mend that. */
static bool is_hopeless(const Pursuit *self) {
    bool hopeless = isinf(*self->formula.cost),
         measured = model_fully_measured(self->unknowns->model);
    for (int u = 0; u < self->unknowns->count; u++)
        hopeless |= leftover_of(self, u) > HOPELESS &&
                    (!measured || correlation_of(self, &self->path, u) > 1);
    return hopeless;
}

/* Until every function has stood since the last change; or one round, with no new laws. */
[[nodiscard]] static bool descend(Pursuit *self, bool plain) {
    int count = self->unknowns->count;
    for (int turn = 0, stood = 0;
         stood < count && turn < MOST_ROUNDS * count && isfinite(*self->formula.cost); turn++) {
        if (turn == count && (plain || is_hopeless(self))) break;
        if (turn % count == 0) reweigh(self);
        bool improved, sure = !leaves_more_than_noise(self, turn % count);
        if (!improve(self, turn % count, plain, &improved)) return false;
        stood = improved ? sure : stood + 1;
    }
    return true;
}

/* Process noise that is not white is the formula's own error. It hides terms such as damping, which
 * are small from row to row but decide a free run; so it is then allowed only a little. */
[[nodiscard]] static bool follow_free_runs(Pursuit *self) {
    const Mesh *mesh = &self->collocation->mesh;
    double most = mesh->cells / mesh->readings / (double)(FREE_RUN * self->partition->pace);
    bool needed = false;
    for (int u = 0; u < self->unknowns->count; u++) {
        self->leftover[u] = leftover_of(self, u);
        needed |= self->leftover[u] > 0 && correlation_of(self, &self->path, u) > 1;
    }
    self->hopeless = is_hopeless(self);
    formula_copy(&self->leading, &self->formula);
    if (!needed || self->hopeless) return true;
    self->collocation->most_freedom = fmax(most, 1);

    return descend(self, true);
}

/* The first round only needs to find the path, which polynomials can do. */
bool pursuit_run(Pursuit *self) {
    int count = self->unknowns->count;
    bool improved, plain = !has_terms(self);
    for (int u = 0; u < count && plain && isfinite(*self->formula.cost); u++)
        if (!improve(self, u, true, &improved)) return false;
    bool leaps = self->scope_count < count && isfinite(*self->formula.cost);
    return job_progress(self->job, 0.2) && (!leaps || leap(self)) && job_progress(self->job, 0.5) &&
           descend(self, false) && follow_free_runs(self);
}
