#include "estimate/sizes.h"

#include "base/linear.h"
#include "system/expand.h"

/* Hidden states past this many share one size. */
constexpr int MOST_HIDDEN_SIZES = 32;
/* Beside a balance's weight of 1: that of a guess, and of what is only there to settle a tie. */
constexpr double GUESS_WEIGHT = 0.3;
constexpr double TIE_WEIGHT = 1e-5;

/* Of a column's scale; and of a law's dispersion or degrees of freedom. */
constexpr double USUAL_NOISE = 0.3;
constexpr double USUAL_SHAPE = 5;

/* A size is a row: its logarithm's coefficients, and last its constant. That is NaN for a node that
 * is zero, and so balances anything. */
typedef struct {
    const System *system;
    const Summary *summary;
    Graph graph;
    int unknowns, width;
    double *variables, *nodes, *gram, *difference, *one;
} Balance;

static double *row_of(const Balance *self, double *rows, int index) {
    return rows + (size_t)index * self->width;
}

/* Asks that a be `ratio` times b. */
static void ask(Balance *self, const double *a, const double *b, double ratio, double weight) {
    for (int i = 0; i < self->width; i++)
        self->difference[i] = a[i] - b[i] - (i == self->unknowns ? log(ratio) : 0);
    if (isfinite(self->difference[self->unknowns]))
        add_outer_products(self->gram, self->width, weight, self->difference, 1);
}

static void mix(const Balance *self, double *out, double x, const double *a, double y,
                const double *b) {
    for (int i = 0; i < self->width; i++)
        out[i] = x * a[i] + (y != 0 ? y * b[i] : 0);
}

static void size_alike(Balance *self, double *out, const double *a, const double *b) {
    bool left = isfinite(a[self->unknowns]), right = isfinite(b[self->unknowns]);
    ask(self, a, b, 1, 1);
    mix(self, out, left && right ? 0.5 : 1, left ? a : b, left && right ? 0.5 : 0, b);
}

static void size_node(Balance *self, int index, const double *guesses) {
    const Node *node = node_at(&self->graph, index);
    double *out = row_of(self, self->nodes, index);
    const double *a = row_of(self, self->nodes, max_int(node->a, 0)),
                 *b = row_of(self, self->nodes, max_int(node->b, 0));
    switch (node->op) {
    case OP_NUMBER: out[self->unknowns] = node->number != 0 ? log(fabs(node->number)) : NAN; break;
    case OP_VARIABLE: mix(self, out, 1, row_of(self, self->variables, node->index), 0, b); break;
    case OP_THETA: out[node->index] = 1; break;
    case OP_MUL: mix(self, out, 1, a, 1, b); break;
    case OP_DIV: mix(self, out, 1, a, -1, b); break;
    case OP_SQRT: mix(self, out, 0.5, a, 0, b); break;
    case OP_ABS:
    case OP_FLOOR: mix(self, out, 1, a, 0, b); break;
    case OP_POW:
        ask(self, b, self->one, 1.5, 1);
        mix(self, out, guesses[node->b], a, 0, b);
        break;
    case OP_ADD:
    case OP_SUB:
    case OP_MIN:
    case OP_MAX: size_alike(self, out, a, b); break;
    case OP_IF: size_alike(self, out, b, row_of(self, self->nodes, node->c)); break;
    case OP_TABLE: {
        const Lookup *table = self->graph.tables + node->index;
        ask(self, a, self->one, fmax(fabs(table->x[0]), fabs(table->x[table->count - 1])) / 2, 1);
        out[self->unknowns] = log(dot(table->y, table->y, (size_t)table->count) / table->count) / 2;
        break;
    }
    case OP_ATAN2: ask(self, a, b, 1, 1); break;
    default: /* the angle of an oscillation grows, so it need not be about 1 */
        if (!op_switches(node->op))
            ask(self, a, self->one, 1, node->op == OP_SIN || node->op == OP_COS ? GUESS_WEIGHT : 1);
    }
}

static double magnitude(Moments values) {
    double size = hypot(values.mean, moments_deviation(&values));
    return size > 0 ? size : NAN;
}

static void size_variables(Balance *self, const Series *series) {
    const System *system = self->system;
    Moments times = {};
    int n = system->state_count;
    for (int i = 0, hidden = 0; i < n; i++) {
        double *row = row_of(self, self->variables, i), known = NAN;
        if (system->states[i].output != NONE)
            known = magnitude(self->summary->outputs[system->states[i].output].values);
        if (isnan(known))
            row[system->param_count + min_int(hidden++, MOST_HIDDEN_SIZES - 1)] = 1;
        else
            row[self->unknowns] = log(known);
    }
    for (size_t row = 0; row < series->rows; row += series->rows / 1000 + 1)
        moments_add(&times, series->epoch + series->time[row]);
    row_of(self, self->variables, n)[self->unknowns] = log(magnitude(times));
    for (int i = 0; i < series->inputs; i++)
        row_of(self, self->variables, n + 1 + i)[self->unknowns] =
            log(magnitude(self->summary->inputs[i].values));
    for (int i = 0; i < series->doses; i++) {
        Moments given = {};
        for (size_t row = 0; row < series->rows; row++)
            if (doses_at(series, row)[i] != 0) moments_add(&given, doses_at(series, row)[i]);
        row_of(self, self->variables, n + 1 + series->inputs + i)[self->unknowns] =
            log(magnitude(given));
    }
}

/* That a written node should be `ratio` times a state's size, or just that if the state is NONE. */
typedef struct {
    int node, state;
    double ratio;
} Demand;

static int list_demands(const Balance *self, Demand *demands) {
    const System *system = self->system;
    double pace = self->summary->time_scale;
    int count = 0;
    for (int i = 0; i < system->state_count; i++) {
        const State *state = system->states + i;
        bool seen = state->output != NONE && !self->summary->outputs[state->output].first_only;
        demands[count++] = (Demand){state->rate, seen ? NONE : i,
                                    seen ? self->summary->outputs[state->output].rate : 1 / pace};
        demands[count++] = (Demand){state->start, i, 1};
    }
    for (int j = 0; j < system->output_count; j++) {
        Noise noise = system->outputs[j].noise;
        demands[count++] =
            (Demand){system->outputs[j].value, NONE, magnitude(self->summary->outputs[j].values)};
        for (int a = 0; noise.law && a < noise.law->arguments; a++)
            demands[count++] = (Demand){
                noise.arguments[a], NONE,
                a || noise.law->counts
                    ? USUAL_SHAPE
                    : USUAL_NOISE * (noise.law->positive ? 1 : self->summary->outputs[j].scale)};
    }
    for (int d = 0; d < system->delay_count; d++)
        demands[count++] = (Demand){node_at(&system->graph, system->delays[d])->b, NONE, pace / 2};
    for (const Disturbance *own = system->disturbances;
         own != system->disturbances + system->disturbance_count; own++) {
        double per_time = own->time == NO_NODE ? 1 / sqrt(pace) : 1 / pace;
        int column = own->measured ? own->target : system->states[own->target].output;
        demands[count++] =
            (Demand){own->size, column == NONE ? own->target : NONE,
                     USUAL_NOISE * (own->measured ? 1 : per_time) *
                         (column == NONE ? 1 : self->summary->outputs[column].scale)};
        demands[count++] = (Demand){own->time, NONE, pace};
    }
    for (const Dose *dose = system->doses; dose != system->doses + system->dose_count; dose++) {
        demands[count++] = (Demand){dose->amount, dose->state, 1};
        demands[count++] = (Demand){dose->lag, NONE, pace / 2};
        demands[count++] = (Demand){dose->duration, NONE, pace / 2};
    }
    for (const Event *event = system->events; event != system->events + system->event_count;
         event++) {
        demands[count++] = (Demand){event->condition, NONE, 1};
        demands[count++] = (Demand){event->resets->value, event->resets->state, 1};
    }
    return count;
}

static void ask_of_unknowns(Balance *self, const System *given) {
    double *unknown = row_of(self, self->nodes, self->graph.count), typical = 0;
    for (int j = 0; j < given->output_count; j++)
        typical += log(self->summary->outputs[j].scale) / given->output_count;
    for (int i = 0; i < self->unknowns; unknown[i++] = 0) {
        const Param *param = i < given->param_count ? given->params + i : nullptr;
        bool hinted = param && param->initial != 0 &&
                      (param->guessed || isfinite(param->bounds.high - param->bounds.low));
        unknown[i] = 1;
        ask(self, unknown, self->one,
            !param   ? exp(typical)
            : hinted ? fabs(param->initial)
                     : 1,
            hinted ? GUESS_WEIGHT : TIE_WEIGHT);
    }
}

static void solve_sizes(Balance *self, double *sizes) {
    int u = self->unknowns, p = self->system->param_count;
    double *logs = self->gram + u * self->width, *factor = self->nodes;
    for (int i = 0; i < u; i++)
        memcpy(factor + i * u, self->gram + i * self->width, (size_t)u * sizeof(double));
    if (cholesky(factor, u))
        solve_factored(factor, u, logs, 1);
    else
        fill(logs, (size_t)u, 0);
    for (int i = 0; i < p + self->system->state_count; i++) {
        const double *row = i < p ? nullptr : row_of(self, self->variables, i - p);
        sizes[i] = exp(clamp(row ? row[u] - dot(row, logs, (size_t)u) : -logs[i], -200, 200));
    }
}

bool balance_sizes(const Model *model, const System *given, const Series *series,
                   const Summary *summary, double *sizes, Error *err) {
    const System *system = &model->system;
    Arena arena = {};
    int unknowns = system->param_count + min_int(system->state_count, MOST_HIDDEN_SIZES),
        width = unknowns + 1;
    Balance self = {system, summary, graph_new(&arena), unknowns, width};
    Expansion expansion = expansion_new(&self.graph, system, 0);
    Demand *demands = NEW(
        &arena, Demand,
        2 * (system->state_count + system->event_count + system->disturbance_count) +
            NOISE_PARAMETERS * system->output_count + 3 * system->dose_count + system->delay_count);
    int count = demands ? list_demands(&self, demands) : 0,
        variables = point_size(system) + series->doses;
    for (int d = 0; d < count; d++)
        if (demands[d].node != NO_NODE) demands[d].node = expand(&expansion, demands[d].node);
    self.variables = NEW(&arena, double, (size_t)variables *width);
    self.nodes = NEW(&arena, double, (size_t)(self.graph.count + width) * width);
    self.gram = NEW(&arena, double, (size_t)width *width);
    self.difference = NEW(&arena, double, width);
    self.one = NEW(&arena, double, width);
    double *guesses = NEW(&arena, double, self.graph.count),
           *point = NEW(&arena, double, variables);
    bool ok = arena_ok(&arena, err);
    if (ok) {
        for (int i = 0; i < given->param_count; i++) /* for exponents */
            sizes[i] = given->params[i].initial;
        fill(point, (size_t)variables, 1);
        graph_evaluate(&self.graph, point, sizes, guesses);
        size_variables(&self, series);
        for (int i = 0; i < self.graph.count; i++)
            size_node(&self, i, guesses);
        for (const Demand *demand = demands; demand != demands + count; demand++)
            if (demand->node != NO_NODE)
                ask(&self, row_of(&self, self.nodes, demand->node),
                    demand->state == NONE ? self.one : row_of(&self, self.variables, demand->state),
                    demand->ratio, 1);
        ask_of_unknowns(&self, given);
        solve_sizes(&self, sizes);
    }
    arena_free(&arena);
    return ok;
}
