#include "system/covariance.h"

#include "graph/derivative.h"
#include "system/expand.h"

/* Nodes are built on the variables [the wide system's states | t | inputs | dose cells | delays],
 * which are replaced by written leaves at the end. */
typedef struct {
    const System *given;
    System *wide;
    Graph *graph;
    Expansion expansion;
    int n, size;
    int *drifts; /* per disturbance: its state, or NONE */
    int **roots, root_count;
} Widening;

Unmeasured quantity_at(const System *system, int index) {
    for (int i = 0; i < system->state_count; i++)
        if (system->states[i].output == NONE && !index--)
            return (Unmeasured){system->states[i].name, i};
    for (const Definition *own = system->definitions;
         own != system->definitions + system->definition_count; own++)
        if (!own->constant && find_output(system, own->name) == NONE &&
            !(node_at(&system->graph, own->value)->uses & USES_DOSE) && !index--)
            return (Unmeasured){own->name, NONE, own->value};
    return (Unmeasured){};
}

int quantity_count(const System *system) {
    int count = 0;
    while (quantity_at(system, count).name)
        count++;
    return count;
}

static int variable(Widening *self, int index) {
    return graph_leaf(self->graph, OP_VARIABLE, index);
}

static void set_root(Widening *self, int *root, int node) {
    *root = node;
    if (node != NO_NODE) (void)PUSH(self->graph->arena, self->roots, self->root_count, root);
}

static void carry_over(Widening *self, int *root) {
    if (*root != NO_NODE) set_root(self, root, expand(&self->expansion, *root));
}

/* Entry k of P times the gradient that is row `row` of the Jacobian. */
static int times_covariance(Widening *self, SparseJacobian jacobian, int row, int k) {
    int sum = ZERO;
    for (int e = jacobian.first[row]; e < jacobian.first[row + 1]; e++) {
        int i = node_at(self->graph, jacobian.at[e].source)->index;
        sum = graph_add(self->graph, sum,
                        graph_mul(self->graph, jacobian.at[e].slope,
                                  variable(self, covariance_at(self->n, i, k))));
    }
    return sum;
}

static int covariance_of(Widening *self, SparseJacobian jacobian, int a, int b) {
    int sum = ZERO;
    for (int e = jacobian.first[a]; e < jacobian.first[a + 1]; e++)
        sum = graph_add(
            self->graph, sum,
            graph_mul(self->graph, jacobian.at[e].slope,
                      times_covariance(self, jacobian, b,
                                       node_at(self->graph, jacobian.at[e].source)->index)));
    return sum;
}

static int squared(Widening *self, int node) {
    return graph_mul(self->graph, node, node);
}

/* A drift d of size s has d' = -d / time + white noise of intensity s sqrt(2 / time). */
static void build_rates(Widening *self, int *rates, int *intensities) {
    const System *given = self->given;
    Graph *graph = self->graph;
    for (int i = 0; i < given->state_count; i++)
        rates[i] = expand(&self->expansion, given->states[i].rate);
    for (int d = 0; d < given->disturbance_count; d++) {
        Disturbance own = given->disturbances[d];
        int variance = squared(self, expand(&self->expansion, own.size)), drift = self->drifts[d];
        if (drift == NONE) {
            intensities[own.target] = graph_add(graph, intensities[own.target], variance);
            continue;
        }
        int decay = graph_div(graph, graph_number(graph, -1), expand(&self->expansion, own.time));
        rates[drift] = graph_mul(graph, decay, variable(self, drift));
        intensities[drift] = graph_affine(graph, -2, graph_mul(graph, decay, variance), 0);
        if (!own.measured)
            rates[own.target] = graph_add(graph, rates[own.target], variable(self, drift));
    }
    SparseJacobian slopes = graph_jacobian(graph, rates, self->n, self->n, false);
    for (int i = 0; i < self->n && !graph->arena->failed; i++) {
        set_root(self, &self->wide->states[i].rate, rates[i]);
        for (int k = 0; k <= i; k++)
            set_root(self, &self->wide->states[covariance_at(self->n, i, k)].rate,
                     graph_add(graph,
                               graph_add(graph, times_covariance(self, slopes, i, k),
                                         times_covariance(self, slopes, k, i)),
                               k == i ? intensities[i] : ZERO));
    }
}

/* The added states start as they are given, which holds them while a steady start is sought. */
static void build_starts(Widening *self) {
    for (int i = 0; i < self->given->state_count; i++)
        carry_over(self, &self->wide->states[i].start);
    for (int i = self->given->state_count; i < self->size; i++)
        set_root(self, &self->wide->states[i].start, variable(self, i));
}

/* P becomes J P J', where J is the reset's Jacobian. */
static void build_event(Widening *self, Event *event, int *after) {
    Arena *arena = self->graph->arena;
    int count = event->reset_count;
    for (int i = 0; i < self->n; i++)
        after[i] = variable(self, i);
    for (int r = 0; r < count; r++)
        after[event->resets[r].state] = event->resets[r].value =
            expand(&self->expansion, event->resets[r].value);
    SparseJacobian slopes = graph_jacobian(self->graph, after, self->n, self->n, false);
    for (int i = 0; i < self->n && !arena->failed; i++)
        for (int k = 0; k <= i; k++)
            if (after[i] != variable(self, i) || after[k] != variable(self, k))
                (void)PUSH(
                    arena, event->resets, event->reset_count,
                    (Reset){covariance_at(self->n, i, k), covariance_of(self, slopes, i, k)});
    for (int r = 0; r < event->reset_count; r++)
        set_root(self, &event->resets[r].value, event->resets[r].value);
    carry_over(self, &event->condition);
}

static int noise_variance(Widening *self, const NoiseLaw *law, const int *reading) {
    Graph *graph = self->graph;
    if (!law || !law->counts) return squared(self, reading[READING_ARGUMENTS]);
    int mean =
        graph_binary(graph, OP_MAX, reading[READING_VALUE], graph_number(graph, 1 / (2 * M_PI)));
    return law->arguments
               ? graph_add(graph, mean,
                           graph_div(graph, squared(self, mean), reading[READING_ARGUMENTS]))
               : mean;
}

static void build_reading(Widening *self, int output, double sd, int *reading) {
    const System *given = self->given;
    Graph *graph = self->graph;
    Noise noise = given->outputs[output].noise;
    bool logarithmic = noise.law && is_logarithmic(noise.law);
    int value = expand(&self->expansion, given->outputs[output].value), drift = ZERO;
    for (int d = 0; d < given->disturbance_count; d++)
        if (given->disturbances[d].measured && given->disturbances[d].target == output)
            drift = graph_add(graph, drift, variable(self, self->drifts[d]));
    int both[] = {logarithmic ? graph_mul(graph, value, graph_unary(graph, OP_EXP, drift))
                              : graph_add(graph, value, drift),
                  graph_add(graph, logarithmic ? graph_unary(graph, OP_LOG, value) : value, drift)};
    SparseJacobian slopes = graph_jacobian(graph, both, COUNT_OF(both), self->n, false);
    if (graph->arena->failed) return;
    reading[READING_VALUE] = both[0];
    reading[READING_LOCATION] = both[1];
    for (int a = 0; a < NOISE_ARGUMENTS; a++)
        reading[READING_ARGUMENTS + a] = !noise.law ? graph_number(graph, sd)
                                         : a < noise.law->arguments
                                             ? expand(&self->expansion, noise.arguments[a])
                                             : ZERO;
    reading[READING_DOUBT] = covariance_of(self, slopes, 0, 0);
    reading[READING_VARIANCE] =
        graph_add(graph, graph_binary(graph, OP_MAX, covariance_of(self, slopes, 1, 1), ZERO),
                  noise_variance(self, noise.law, reading));
    for (int k = 0; k < self->n; k++)
        reading[READING_GAINS + k] = times_covariance(self, slopes, 1, k);
}

static void build_outputs(Widening *self, const double *noise, int quantities) {
    System *wide = self->wide;
    Arena *arena = self->graph->arena;
    int width = READING_GAINS + self->n, columns = self->given->output_count;
    wide->output_count = columns * width + 2 * quantities + self->n - latent_count(self->given);
    int *nodes = NEW(arena, int, wide->output_count);
    wide->outputs = NEW(arena, Output, wide->output_count);
    for (int j = 0; j < columns && !arena->failed; j++)
        build_reading(self, j, noise ? noise[j] : 0, nodes + j * width);
    for (int q = 0; q < quantities && !arena->failed; q++) {
        Unmeasured quantity = quantity_at(self->given, q);
        int *pair = nodes + columns * width + 2 * q;
        pair[0] = quantity.state != NONE ? variable(self, quantity.state)
                                         : expand(&self->expansion, quantity.node);
        SparseJacobian slopes = graph_jacobian(self->graph, pair, 1, self->n, false);
        if (!arena->failed) pair[1] = covariance_of(self, slopes, 0, 0);
    }
    for (int d = 0; d < self->given->disturbance_count && !arena->failed; d++)
        if (self->drifts[d] != NONE)
            nodes[wide->output_count - self->n + self->drifts[d]] =
                squared(self, expand(&self->expansion, self->given->disturbances[d].size));
    for (int j = 0; j < wide->output_count && !arena->failed; j++) {
        wide->outputs[j] = (Output){"", .state = NONE};
        set_root(self, &wide->outputs[j].value, nodes[j]);
    }
}

static void write_leaves(Widening *self) {
    Graph *graph = self->graph;
    int inputs = self->given->input_count, doses = self->given->dose_columns.count,
        count = self->size + 1 + inputs + doses + self->given->delay_count;
    int *leaves = NEW(graph->arena, int, count), *roots = NEW(graph->arena, int, self->root_count);
    if (graph->arena->failed) return;
    for (int i = 0, other = -self->size - 1; i < count; i++, other++)
        leaves[i] = other < -1               ? graph_leaf(graph, OP_STATE, i)
                    : other < 0              ? graph_leaf(graph, OP_TIME, 0)
                    : other < inputs         ? graph_leaf(graph, OP_INPUT, other)
                    : other < inputs + doses ? graph_leaf(graph, OP_DOSE, other - inputs)
                                             : self->given->delays[other - inputs - doses];
    for (int r = 0; r < self->root_count; r++)
        roots[r] = *self->roots[r];
    graph_substitute(graph, leaves, roots, self->root_count);
    for (int r = 0; r < self->root_count; r++)
        *self->roots[r] = roots[r];
}

static void add_states(Widening *self, int params_at) {
    const System *given = self->given;
    self->n = latent_count(given);
    for (int d = 0; d < given->disturbance_count; d++)
        self->drifts[d] = given->disturbances[d].time == NO_NODE ? NONE : self->n++;
    self->size = covariance_at(self->n, self->n, 0);
    for (int i = given->state_count; i < self->size && self->n <= MAX_FILTERED; i++)
        system_add_state(self->wide, "covariance", true);
    self->expansion = expansion_new(self->graph, given, params_at);
    self->graph->tables = self->wide->tables;
    int *delayed = NEW(self->graph->arena, int, given->delay_count);
    for (int d = 0; delayed && d < given->delay_count; d++)
        delayed[d] =
            variable(self, self->size + 1 + given->input_count + given->dose_columns.count + d);
    self->expansion.delayed = delayed;
    for (int i = latent_count(given);
         self->expansion.point && i < point_size(given) + given->dose_columns.count; i++)
        self->expansion.point[i] = variable(self, self->size + i - latent_count(given));
}

bool system_widen(Arena *arena, const System *system, int params_at, const double *noise,
                  bool quantities, Widened *widened, Error *err) {
    *widened = (Widened){system_draft(arena, system)};
    System *wide = &widened->system;
    Widening self = {system, wide, &wide->graph,
                     .drifts = NEW(arena, int, system->disturbance_count)};
    if (!arena_ok(arena, err)) return false;
    add_states(&self, params_at);
    bool *lagging = NEW(arena, bool, system->param_count);
    for (int d = 0; lagging && d < system->delay_count; d++)
        arena->failed |= !system_mark_leaves(system, system->delays[d], OP_PARAM, lagging);
    for (int i = 0; lagging && i < system->param_count; i++)
        if (lagging[i] && system->params[i].effect != NONE)
            return fail(err, ODEFIT_BAD_USAGE,
                        "a filter cannot follow the lag '%s', which differs between runs",
                        system->params[i].name);
    if (self.n > MAX_FILTERED)
        return fail(err, ODEFIT_BAD_USAGE,
                    "a filter takes at most %d states, and this model has %d", MAX_FILTERED,
                    self.n);
    int *rates = NEW(arena, int, self.n), *intensities = NEW(arena, int, self.n);
    if (!arena_ok(arena, err)) return false;
    widened->quantities = quantities ? quantity_count(system) : 0;
    build_rates(&self, rates, intensities);
    build_starts(&self);
    for (int e = 0; e < wide->event_count; e++)
        build_event(&self, wide->events + e, rates);
    for (Dose *dose = wide->doses; dose != wide->doses + wide->dose_count; dose++)
        carry_over(&self, &dose->amount), carry_over(&self, &dose->lag),
            carry_over(&self, &dose->duration);
    carry_over(&self, &wide->rests);
    build_outputs(&self, noise, widened->quantities);
    write_leaves(&self);
    widened->n = self.n;
    for (int i = 0; i < wide->param_count; i++) /* a delay's lag still reads them */
        wide->params[i].effect = NONE;
    wide->statement_count = wide->definition_count = wide->term_count = wide->call_count =
        wide->effect_count = wide->disturbance_count = 0;
    return system_complete(wide, err);
}
