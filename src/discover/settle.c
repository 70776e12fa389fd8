#include "discover/settle.h"

#include "base/linear.h"
#include "discover/prices.h"
#include "system/expand.h"

constexpr int MOST_ITERATIONS = 25;
constexpr int MOST_RETREATS = 6;
/* In the cost. A linearised cost may flatter a path, so a small rise is no sign of a bad step. */
constexpr double SETTLED = 0.2;
constexpr double SETBACK = 10;
constexpr double LEAST_DAMPING = 1e-13;
/* Process noise that is worth under this share of the rows may be none at all. */
constexpr double WEAK = 0.1;

static Path path_at(Arena *arena, size_t states, size_t latents, size_t readings) {
    size_t size = states + 2 * (latents + readings);
    double *at = NEW(arena, double, size);
    if (!at) return (Path){};
    double *process = at + states, *noise = process + 2 * latents;
    return (Path){{at, size}, at, process, process + latents, noise, noise + readings};
}

/* Empty cells hold the value before them, which the first smoothing mends. */
static void follow_column(const Mesh *mesh, int output, double value, double *states) {
    for (size_t k = 0; k < mesh->count; k++) {
        double cell = output == NONE ? NAN : mesh->measured[k * mesh->readings + output];
        states[k] = value = isnan(cell) ? value : cell;
    }
}

/* A known rate that reads a hidden state is all that ties that state to the data. */
static bool may_be_disturbed(const System *system, int state) {
    bool read[system->state_count] = {};
    int rate = system->states[state].rate;
    if (node_at(&system->graph, rate)->uses & USES_NET) return true;
    bool measured = system_mark_leaves(system, rate, OP_STATE, read);
    for (int i = 0; i < system->state_count; i++)
        measured &= !(read[i] || i == state) || system->states[i].output != NONE;
    return measured;
}

Path path_new(Arena *arena, const Mesh *mesh, const Model *model, const double *hidden) {
    const Summary *summary = mesh->summary;
    const System *system = &model->system;
    size_t latents = (size_t)latent_count(system), states = latents * mesh->count + 1;
    Path path = path_at(arena, states, latents, (size_t)mesh->readings);
    if (!path.states) return path;
    for (int i = 0; i < latent_count(system); i++) {
        follow_column(mesh, latent_output(system, i), model->scaling.states[i].shift,
                      path.states + i * mesh->count);
        for (size_t k = 0; hidden && latent_output(system, i) == NONE && k < mesh->count; k++)
            if (isfinite(hidden[mesh->rows[k] * latents + i]))
                path.states[i * mesh->count + k] = hidden[mesh->rows[k] * latents + i];
        if (i < system->state_count && may_be_disturbed(system, i))
            path.process[i] = square(model->scaling.rates[i].scale) * summary->time_scale;
    }
    for (int j = 0; j < system->output_count; j++)
        path.noise[j] = square(summary->outputs[j].noise);
    return path;
}

Path path_clone(Arena *arena, const Path *path) {
    Path copy =
        path_at(arena, (size_t)(path->process - path->states),
                (size_t)(path->freedom - path->process), (size_t)(path->correlation - path->noise));
    if (copy.states) path_copy(&copy, path);
    return copy;
}

void path_copy(Path *to, const Path *from) {
    memcpy(to->numbers.at, from->numbers.at, from->numbers.count * sizeof(double));
}

typedef struct {
    Collocation *collocation;
    Path *path, before;
    size_t cells;
    double *columns, *gram, *step, *predicted;
    Evidence *process, *noise;
    double damping;
} Settling;

static double measure(Settling *self) {
    Collocation *collocation = self->collocation;
    double cost = collocation_linearise(collocation, self->path);
    if (!isfinite(cost)) return INFINITY;
    collocation_columns(collocation, self->columns);
    cost += dot(self->columns, self->columns, self->cells);
    for (int i = 0; i < collocation->scope.latent_count; i++)
        cost += price_of_process_noise(collocation->mesh.cells) *
                fmin(self->path->freedom[collocation->scope.latents[i]], 1);
    return isfinite(cost) ? cost : INFINITY;
}

/* Gauss-Newton's, cut so that no bounded param's logarithm moves by more than 1. */
static void find_step(Settling *self) {
    const Collocation *collocation = self->collocation;
    const double *slopes = self->columns + self->cells;
    int count = collocation->moving_count;
    double longest = 1;
    for (bool solved = false; !solved; self->damping *= solved ? 1 : 100) {
        inner_products(self->gram, slopes, count, slopes, count, self->cells);
        for (int p = 0; p < count; p++)
            self->gram[p * count + p] = self->gram[p * count + p] * (1 + self->damping) + 1e-300;
        solved = cholesky(self->gram, count) || self->damping > 1;
    }
    inner_products(self->step, self->columns, 1, slopes, count, self->cells);
    solve_factored(self->gram, count, self->step, 1);
    for (int p = 0; p < count; p++) {
        int param = collocation->moving[p] - collocation->unknowns->count;
        if (is_bounded(collocation->system->params[param].bounds))
            longest = fmax(longest, fabs(self->step[p]));
    }
    for (int p = 0; p < count; p++)
        self->step[p] /= -longest;
}

/* Fellner and Schall's update multiplies a variance by seen / expected. That is exact where it is
 * the only noise, and half of the way where it is a small part of all. */
static double rescaled(double variance, Evidence evidence, double cells) {
    if (!(evidence.expected > 0)) return variance;
    double ratio = evidence.seen / evidence.expected;
    double share = fmin(variance * evidence.expected / cells, 1);
    return variance * ratio * pow(clamp(ratio, 0.1, 2), 1 - share);
}

/* Process noise that is worth only a constant or two is drawn to 0: the model will have none.
 * Where it is strong it could take over the columns' own noise, which would never come back; so
 * that stays above half of what their differences show. */
static void update_noises(Settling *self) {
    const Mesh *mesh = &self->collocation->mesh;
    Scope scope = self->collocation->scope;
    double rows = mesh->cells / mesh->readings;
    bool disturbed = false;
    for (int i = 0; i < scope.latent_count; i++) {
        Evidence sum = {};
        for (size_t k = 0; k < mesh->count; k++) {
            sum.seen += mesh->steps[k] * self->process[k * scope.latent_count + i].seen;
            sum.expected += mesh->steps[k] * self->process[k * scope.latent_count + i].expected;
        }
        double *variance = self->path->process + scope.latents[i];
        double freedom = fmax(*variance * sum.expected, 0);
        sum.seen /= 1 + 2 / fmax(freedom, 0.2);
        double next =
            fmin(rescaled(*variance, sum, rows),
                 *variance * fmax(square(self->collocation->most_freedom / freedom), 1e-2));
        if (freedom > 1e-3 || next > *variance) *variance = next;
        self->path->freedom[scope.latents[i]] = freedom;
        disturbed |= freedom > WEAK * rows;
    }
    for (int j = 0; j < scope.reading_count; j++) {
        Evidence sum = {};
        for (size_t k = 0; k < mesh->count; k++) {
            double shape = mesh->shapes[k * mesh->readings + scope.readings[j]];
            sum.seen += shape * self->noise[k * scope.reading_count + j].seen;
            sum.expected += shape * self->noise[k * scope.reading_count + j].expected;
        }
        double *variance = self->path->noise + scope.readings[j];
        double next = rescaled(*variance, sum, rows);
        if (*variance * sum.expected > 1e-3 || next > *variance) *variance = next;
        if (disturbed && scope.readings[j] < self->collocation->system->output_count)
            *variance =
                fmax(*variance, square(mesh->summary->outputs[scope.readings[j]].noise / 2));
    }
}

static void advance(Settling *self) {
    Collocation *collocation = self->collocation;
    Scope scope = collocation->scope;
    size_t nodes = collocation->mesh.count;
    path_copy(&self->before, self->path);
    find_step(self);
    collocation_follow(collocation, self->step, self->predicted);
    kalman_smooth(&collocation->kalman, collocation->innovations, self->predicted, self->process,
                  self->noise);
    for (int p = 0; p < collocation->moving_count; p++)
        collocation->theta[collocation->moving[p]] += self->step[p];
    for (int i = 0; i < scope.latent_count; i++)
        for (size_t k = 0; k < nodes; k++)
            self->path->states[scope.latents[i] * nodes + k] +=
                self->predicted[k * scope.latent_count + i];
    update_noises(self);
}

/* Keeps this share of the last step. */
static void retreat(Settling *self, double share) {
    Collocation *collocation = self->collocation;
    double *now = self->path->numbers.at, *before = self->before.numbers.at;
    for (size_t i = 0; i < self->before.numbers.count; i++)
        now[i] = before[i] + (share > 0 ? share * (now[i] - before[i]) : 0);
    for (int p = 0; p < collocation->moving_count; p++) {
        collocation->theta[collocation->moving[p]] -= (1 - share) * self->step[p];
        self->step[p] *= share;
    }
    self->damping = fmax(100 * self->damping, 1e-8);
}

/* Then the cost must rise. */
static bool is_too_free(const Settling *self) {
    Scope scope = self->collocation->scope;
    bool free = false;
    for (int i = 0; i < scope.latent_count; i++)
        free |= self->path->freedom[scope.latents[i]] > 1.01 * self->collocation->most_freedom;
    return free;
}

static double iterate(Settling *self) {
    double cost = measure(self);
    for (int iteration = 0, retreats = 0; iteration < MOST_ITERATIONS && isfinite(cost);
         iteration++) {
        double before = cost;
        bool whole = true;
        advance(self);
        bool capped = is_too_free(self);
        while (!((cost = measure(self)) < (capped ? INFINITY : before + SETBACK))) {
            whole = false;
            retreat(self, ++retreats < MOST_RETREATS ? 0.3 : 0);
            if (retreats >= MOST_RETREATS) return measure(self);
        }
        if (whole && fabs(cost - before) < SETTLED) break;
        if (whole) self->damping = fmax(self->damping / 100, LEAST_DAMPING);
    }
    return cost;
}

/* Weak process noise fades slowly, so it is also tried without. */
static double calm(Settling *self, double cost) {
    const Mesh *mesh = &self->collocation->mesh;
    Scope scope = self->collocation->scope;
    for (const int *i = scope.latents; i != scope.latents + scope.latent_count && isfinite(cost);
         i++) {
        double *variance = self->path->process + *i, *freedom = self->path->freedom + *i;
        double kept[] = {*variance, *freedom};
        if (*freedom < 1 || *freedom > WEAK * mesh->cells / mesh->readings) continue;
        *variance *= 1e-6, *freedom = 0;
        if (measure(self) < cost) {
            cost = iterate(self);
            continue;
        }
        *variance = kept[0], *freedom = kept[1];
        cost = measure(self);
    }
    return cost;
}

/* For neighbours' correlation p, the length is (1 + p) / (1 - p). Innovations that are far smaller
 * than the least noise are the rule's own error, which no term will be chosen for. */
static void measure_correlation(const Settling *self) {
    const Collocation *collocation = self->collocation;
    size_t m = (size_t)collocation->scope.reading_count;
    for (size_t j = 0; j < m; j++) {
        double squares = 0, products = 0, count = 0, last = 0;
        for (size_t cell = j; cell < self->cells; cell += m) {
            if (collocation->kalman.weights[cell] == 0) continue;
            squares += square(self->columns[cell]), products += last * self->columns[cell];
            last = self->columns[cell], count++;
        }
        bool white = !(fabs(products) / fmax(squares, count / 2) > 3 / sqrt(count));
        self->path->correlation[collocation->scope.readings[j]] =
            white ? 1 : fmax(count / FEWEST_INDEPENDENT, 1);
    }
}

double settle(Collocation *collocation, Formula *formula, Path *path, Scope scope) {
    if (!collocation_take(collocation, formula, scope)) return INFINITY;
    Arena *arena = &collocation->compiled;
    size_t nodes = collocation->mesh.count, count = (size_t)collocation->moving_count;
    size_t states = nodes * scope.latent_count, cells = nodes * scope.reading_count;
    Settling self = {collocation,
                     path,
                     path_clone(arena, path),
                     cells,
                     .columns = NEW(arena, double, (cells * (1 + count))),
                     .gram = NEW(arena, double, (count * count)),
                     .step = NEW(arena, double, count),
                     .predicted = NEW(arena, double, states),
                     .process = NEW(arena, Evidence, states),
                     .noise = NEW(arena, Evidence, cells),
                     .damping = LEAST_DAMPING};
    if ((collocation->arena->failed |= arena->failed)) return INFINITY;
    double cost = calm(&self, iterate(&self));
    for (int s = 0; s < collocation->writing.slot_count; s++) {
        Slot slot = collocation->writing.slots[s];
        *slot.value = param_value(collocation->system->params + slot.param,
                                  collocation->theta[collocation->unknowns->count + slot.param]);
    }
    bool confined = false;
    for (int u = 0; u < collocation->unknowns->count; u++)
        confined |= sum_confine(formula->sums + u);
    if (confined) return settle(collocation, formula, path, scope);
    measure_correlation(&self);
    return cost;
}
