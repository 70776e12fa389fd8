#include "discover/invariants.h"

#include "discover/edits.h"
#include "discover/response.h"
#include "discover/shapes.h"
#include "integrate/field.h"
#include "language/print.h"
#include "system/expand.h"
#include "system/monomials.h"

constexpr int MOST_MONOMIALS = 70;
constexpr int HIGHEST_DEGREE = 4;
/* Of the largest part of a sum: any less is rounding error. */
constexpr double NEGLIGIBLE = 1e-6;
/* A column is near 0 within this share of its highest value, and slow within this of its rate. */
constexpr double NEAR = 0.1;
constexpr size_t PROBES = 200;

typedef struct {
    Arena *arena;
    System *system; /* a draft, which holds the candidates */
    NodeList candidates;
    size_t points;
    double *changes;   /* (candidates, points): each one's rate of change */
    double *gradients; /* (candidates, states): at the last point, by the states' sizes */
} Invariants;

static bool is_positive(const Member *member, int state) {
    return member->centre[state] > member->spread[state] / 2;
}

static void list_candidates(Invariants *self, const Member *member) {
    System *system = self->system;
    NodeList states = {system_variables(system).at, system->state_count}, *all = &self->candidates;
    for (int degree = 1; degree <= HIGHEST_DEGREE && !self->arena->failed; degree++)
        if (degree == 1 || monomial_count(states.count, degree) <= MOST_MONOMIALS)
            add_monomials(&system->graph, states, degree, all);
    for (int i = 0; i < states.count && states.count <= HIGHEST_DEGREE && !self->arena->failed;
         i++) {
        if (is_positive(member, i))
            (void)PUSH(self->arena, all->at, all->count,
                       written(system, OP_LOG, states.at[i], NO_NODE));
        if (member_state_size(member, i) > 0.5)
            (void)PUSH(self->arena, all->at, all->count,
                       written(system, OP_COS, states.at[i], NO_NODE));
    }
}

/* Well beyond the data, so that the candidates differ there. */
static void draw_point(const Model *model, const Member *member, Random *random, double *point) {
    const System *system = &model->system;
    for (int i = 0; i < system->state_count; i++)
        point[i] = member_state_size(member, i) *
                   random_between(random, is_positive(member, i) ? 0.1 : -2, 2);
    point[latent_count(system)] = random_between(random, 0, model->roles.step * PROBES);
    for (int i = 0; i < system->input_count; i++)
        point[latent_count(system) + 1 + i] =
            model->scaling.inputs[i].shift + model->scaling.inputs[i].scale * random_normal(random);
}

[[nodiscard]] static bool tabulate_changes(Invariants *self, const Model *model,
                                           const Member *member, Error *err) {
    Arena *arena = self->arena;
    int count = self->candidates.count, n = model->system.state_count,
        *roots = NEW(arena, int, count);
    Graph graph = graph_new(arena);
    Expansion expansion = expansion_new(&graph, self->system, 0);
    for (int c = 0; c < count && !arena->failed; c++)
        roots[c] = expand(&expansion, self->candidates.at[c]);
    if (!arena_ok(arena, err)) return false;
    SparseJacobian jacobian = graph_jacobian(&graph, roots, count, n, false);
    double *point = NEW(arena, double, point_size(&model->system)),
           *values = NEW(arena, double, graph.count);
    self->points = 2 * (size_t)count + 10;
    self->changes = NEW(arena, double, (count * self->points));
    self->gradients = NEW(arena, double, (count * n));
    Field field;
    Random random = {};
    if (!field_init(&field, arena, model, member->theta, err)) return false;
    for (size_t k = 0; k < self->points; k++) {
        draw_point(model, member, &random, point);
        const double *rates = field_evaluate(&field, point);
        graph_evaluate(&graph, point, nullptr, values);
        for (int c = 0; c < count; c++)
            for (int e = jacobian.first[c]; e < jacobian.first[c + 1]; e++) {
                int i = node_at(&graph, jacobian.at[e].source)->index;
                self->changes[c * self->points + k] += values[jacobian.at[e].slope] * rates[i];
                self->gradients[c * n + i] =
                    values[jacobian.at[e].slope] * member_state_size(member, i);
            }
    }
    return true;
}

/* Scaled so that its first weight is 1. */
static const char *sum_text(const Invariants *self, Arena *arena, const double *weights) {
    Text text = {.arena = arena};
    double first = 0;
    for (int c = 0; c < self->candidates.count; c++) {
        if (weights[c] == 0) continue;
        if (first == 0) first = weights[c];
        double weight = rounded(weights[c] / first, 6);
        if (text.length) text_add(&text, weight < 0 ? " - " : " + ");
        if (fabs(weight) != 1) text_add(&text, "%g*", fabs(weight));
        text_add(&text, "%s", factor_text(self->arena, self->system, self->candidates.at[c]));
    }
    return text_string(&text);
}

/* Gram and Schmidt's method over the candidates' changes. */
typedef struct {
    int *kept, rank;
    double *basis;   /* (rank, points) */
    double *parts;   /* (rank, candidates + 1): R */
    double *weights; /* (candidates) */
    double *normals; /* (invariants, states): their gradients, orthonormal */
} Elimination;

/* A candidate whose change is a sum of the earlier ones' makes a constant with them. */
static void solve_weights(const Invariants *self, Elimination *state, int candidate) {
    size_t width = (size_t)self->candidates.count + 1;
    double *parts = state->parts + state->rank * width,
           size = sqrt(dot(parts, parts, (size_t)state->rank));
    fill(state->weights, width - 1, 0);
    state->weights[candidate] = 1;
    for (int r = state->rank; r-- > 0;) {
        const double *own = state->parts + r * width;
        double weight = parts[r] / own[r];
        for (int before = 0; before < r; before++)
            parts[before] -= weight * own[before];
        if (fabs(weight) * sqrt(dot(own, own, (size_t)r + 1)) > NEGLIGIBLE * size)
            state->weights[state->kept[r]] = -weight;
    }
}

static bool is_new(const Invariants *self, Elimination *state, int found) {
    size_t n = (size_t)self->system->state_count;
    double *normal = state->normals + found * n, parts[found + 1];
    fill(normal, n, 0);
    for (int c = 0; c < self->candidates.count; c++)
        for (size_t i = 0; i < n; i++)
            normal[i] += state->weights[c] * self->gradients[c * n + i];
    double size = sqrt(dot(normal, normal, n));
    return orthonormalise(normal, state->normals, found, n, parts) &&
           parts[found] > sqrt(NEGLIGIBLE) * size;
}

static void eliminate(const Invariants *self, Model *model) {
    size_t count = (size_t)self->candidates.count, n = (size_t)self->system->state_count;
    Names *conserved = &model->findings.structure.conserved;
    Elimination state = {NEW(self->arena, int, count),
                         0,
                         NEW(self->arena, double, (count * self->points)),
                         NEW(self->arena, double, (count * (count + 1))),
                         NEW(self->arena, double, count),
                         NEW(self->arena, double, (n * n))};
    for (size_t c = 0; c < count && conserved->count + 1 < (int)n && !self->arena->failed; c++) {
        double *column = memcpy(state.basis + state.rank * self->points,
                                self->changes + c * self->points, self->points * sizeof(double));
        if (!isfinite(dot(column, column, self->points))) return;
        if (orthonormalise(column, state.basis, state.rank, self->points,
                           state.parts + state.rank * (count + 1))) {
            state.kept[state.rank++] = (int)c;
            continue;
        }
        solve_weights(self, &state, (int)c);
        if (is_new(self, &state, conserved->count))
            names_add(&model->arena, conserved, sum_text(self, &model->arena, state.weights));
    }
}

bool find_conserved(Model *model, const Member *member, Error *err) {
    const System *system = &model->system;
    if (!system_is_continuous(system) || system->effect_count ||
        system->state_count > MOST_MONOMIALS)
        return true;
    Arena arena = {};
    Invariants self = {&arena, draft_known_part(&arena, system)};
    if (!arena.failed) list_candidates(&self, member);
    bool ok = arena_ok(&arena, err) && tabulate_changes(&self, model, member, err);
    if (ok) eliminate(&self, model);
    ok = ok && arena_ok(&arena, err) && arena_ok(&model->arena, err);
    arena_free(&arena);
    return ok;
}

/* Within some run, from well above. */
static bool comes_down_to_zero(const Partition *partition, int output) {
    const OutputSummary *column = partition->summary->outputs + output;
    double near = NEAR * column->values.high;
    if (!(column->values.low > -fmin(4 * column->scatter, near))) return false;
    for (const Span *span = partition->searched.at;
         span != partition->searched.at + partition->searched.count; span++) {
        bool was_high = false;
        for (size_t row = span->begin; row < span->end; row++) {
            double value = measured_at(partition->series, row)[output];
            if (was_high && value < near) return true;
            was_high |= value > 3 * near;
        }
    }
    return false;
}

/* What only turns near 0, as a swing does, would pass it at speed. */
static bool needs_a_bound(const Partition *partition, Field *field, PathPoints points, int state) {
    const OutputSummary *column =
        partition->summary->outputs + field->model->system.states[state].output;
    double point[points.size];
    bool crosses = false;
    size_t resting = 0;
    for (size_t k = 0; k < points.count; k++) {
        memcpy(point, points.at + k * points.size, sizeof point);
        bool near = point[state] < NEAR * column->values.high;
        point[state] = 0;
        double rate = field_evaluate(field, point)[state];
        if (near && rate < -NEAR * column->rate) return false;
        crosses |= rate < 0, resting += near;
    }
    return crosses && (double)resting > NEAR * (double)points.count;
}

/* An input may take a column below 0 in a way that the data did not show. */
bool keep_positive(const Partition *partition, Model *model, const Member *member, Error *err) {
    const System *given = partition->problem->system;
    Arena arena = {};
    PathPoints points = {};
    Field field;
    bool ok = true;
    for (int i = 0;
         ok && i < min_int(given->state_count, model->system.state_count) && !is_driven(partition);
         i++) {
        State *state = model->system.states + i;
        if (!given->states[i].open || state->output == NONE || isfinite(state->bounds.low) ||
            !comes_down_to_zero(partition, state->output))
            continue;
        ok = points.at || (path_points(&arena, (Fitted){model, member}, partition->series,
                                       partition->searched, PROBES, &points, err) &&
                           field_init(&field, &arena, model, member->theta, err));
        if (!ok || !needs_a_bound(partition, &field, points, i)) continue;
        state->bounds.low = 0;
        notice(partition->problem->executor.monitor,
               "%s comes to rest near 0 and never crosses it, so the model keeps it above 0.",
               state->name);
    }
    arena_free(&arena);
    return ok;
}
