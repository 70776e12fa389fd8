#include "discover/sums.h"

#include "discover/edits.h"
#include "system/expand.h"

#include <stdlib.h>

/* In scales. */
constexpr double FAR_FROM_ZERO = 30;

static double centre_of(const Model *model, const Node *node) {
    Affine unit = node->op == OP_STATE   ? model->scaling.states[node->index]
                  : node->op == OP_INPUT ? model->scaling.inputs[node->index]
                                         : (Affine){0, 1};
    double grain = pow(10, floor(log10(unit.scale)));
    return fabs(unit.shift) > FAR_FROM_ZERO * unit.scale
               ? rounded(round(unit.shift / grain) * grain, 12)
               : 0;
}

static int variable_for(Arena *arena, Unknowns *self, int node, bool injected) {
    for (int v = 0; v < self->variable_count; v++)
        if (self->variables[v].node == node && self->variables[v].injected == injected) return v;
    const Node *own = system_node(&self->model->system, node);
    Variable variable = {node, injected, own->op == OP_STATE ? own->index : NONE,
                         injected ? 0 : centre_of(self->model, own)};
    return PUSH(arena, self->variables, self->variable_count, variable) ? self->variable_count - 1
                                                                        : 0;
}

static void add_unknown(Arena *arena, Unknowns *self, int node) {
    const System *system = &self->model->system;
    const Net *net = system->nets + system->calls[node_at(&system->graph, node)->index].net;
    int count = net->argument_count + net->term_count;
    Unknown unknown = {node, NEW(arena, int, count), count, net->argument_count, NONE};
    bool *read = NEW(arena, bool, system->call_count);
    for (int i = 0, call = node_at(&system->graph, node)->index; read && i < system->state_count;
         i++, read[call] = false) {
        arena->failed |= !system_mark_leaves(system, system->states[i].rate, OP_NET, read);
        if (read[call]) unknown.drives = unknown.readers++ ? NONE : i;
    }
    for (int i = system->state_count; i-- > 0;)
        if (system_node(system, system->states[i].rate) == node_at(&system->graph, node))
            unknown.drives = i;
    for (int f = 0; f < count && !arena->failed; f++)
        unknown.variables[f] =
            variable_for(arena, self, net_feature(system, net, f), f >= net->argument_count);
    (void)PUSH(arena, self->at, self->count, unknown);
}

/* Calls `visit` on every place in the system that holds a node. */
static void visit_roots(System *system, void (*visit)(void *subject, int *root), void *subject) {
    for (State *own = system->states; own != system->states + system->state_count; own++)
        visit(subject, &own->rate), visit(subject, &own->start);
    for (Output *own = system->outputs; own != system->outputs + system->output_count; own++) {
        visit(subject, &own->value);
        for (int a = 0; own->noise.law && a < own->noise.law->arguments; a++)
            visit(subject, own->noise.arguments + a);
    }
    for (int i = 0; i < system->definition_count; i++)
        visit(subject, &system->definitions[i].value);
    for (Event *own = system->events; own != system->events + system->event_count; own++) {
        visit(subject, &own->condition);
        for (int i = 0; i < own->reset_count; i++)
            visit(subject, &own->resets[i].value);
    }
    for (Dose *own = system->doses; own != system->doses + system->dose_count; own++)
        visit(subject, &own->amount), visit(subject, &own->lag), visit(subject, &own->duration);
    for (int d = 0; d < system->disturbance_count; d++)
        visit(subject, &system->disturbances[d].size),
            visit(subject, &system->disturbances[d].time);
}

typedef struct {
    const Graph *graph;
    Traversal traversal;
} Reach;

static void reach(void *subject, int *root) {
    Reach *self = subject;
    traverse(&self->traversal, self->graph, *root);
}

Unknowns unknowns_of(Arena *arena, const Model *model) {
    Unknowns self = {model};
    System system = model->system;
    Reach reached = {&system.graph, {.arena = arena}};
    visit_roots(&system, reach, &reached);
    for (int i = 0; i < reached.traversal.count && !arena->failed; i++)
        if (node_at(&system.graph, reached.traversal.order[i])->op == OP_NET)
            add_unknown(arena, &self, reached.traversal.order[i]);
    return self;
}

size_t formula_size(const Unknowns *unknowns) {
    return 1 + unknowns->model->system.param_count +
           unknowns->count * ceil_div(sizeof(Sum), sizeof(double));
}

Formula formula_at(double *at, const Unknowns *unknowns) {
    const System *system = &unknowns->model->system;
    if (!at) return (Formula){};
    at[0] = INFINITY;
    for (int p = 0; p < system->param_count; p++)
        at[1 + p] = system->params[p].initial;
    return (Formula){
        {at, formula_size(unknowns)}, at, at + 1, (Sum *)(at + 1 + system->param_count)};
}

void formula_copy(Formula *to, const Formula *from) {
    memcpy(to->numbers.at, from->numbers.at, from->numbers.count * sizeof(double));
}

static int compare_factors(const Factor *a, const Factor *b) {
    return a->law != b->law ? a->law - b->law : a->x != b->x ? a->x - b->x : a->y - b->y;
}

bool same_factor(const Factor *a, const Factor *b) {
    bool same = !compare_factors(a, b);
    for (int i = 0; i < LAW_CONSTANTS; i++)
        same &= a->constants[i] == b->constants[i];
    return same;
}

int compare_terms(const Summand *a, const Summand *b) {
    int order = a->factor_count - b->factor_count;
    for (int i = 0; !order && i < a->factor_count; i++)
        order = compare_factors(a->factors + i, b->factors + i);
    if (!order) order = a->degree - b->degree;
    for (int i = 0; !order && i < a->degree; i++)
        order = a->variables[i] - b->variables[i];
    return order;
}

bool same_terms(const Sum *a, const Sum *b) {
    bool same = a->count == b->count;
    for (int i = 0; same && i < a->count; i++)
        same = !compare_terms(a->terms + i, b->terms + i);
    return same;
}

bool same_formula(const Formula *a, const Formula *b, int unknowns) {
    bool same = true;
    for (int u = 0; same && u < unknowns; u++)
        same = same_terms(a->sums + u, b->sums + u);
    return same;
}

static int by_terms(const void *a, const void *b) {
    return compare_terms(a, b);
}

bool sum_confine(Sum *sum) {
    bool beyond = false;
    for (Summand *term = sum->terms; term != sum->terms + sum->count; term++)
        for (Factor *own = term->factors; own != term->factors + term->factor_count; own++)
            for (int i = 0; i < LAW_CONSTANTS; i++) {
                beyond |= fabs(own->constants[i]) > own->limits[i];
                own->constants[i] = clamp(own->constants[i], -own->limits[i], own->limits[i]);
            }
    return beyond;
}

void sum_sort(Sum *sum) {
    qsort(sum->terms, (size_t)sum->count, sizeof(Summand), by_terms);
}

void sum_remove(Sum *sum, int term) {
    memmove(sum->terms + term, sum->terms + term + 1, (--sum->count - term) * sizeof(Summand));
}

bool sum_has_term(const Sum *sum, const Summand *term) {
    for (int i = 0; i < sum->count; i++)
        if (!compare_terms(sum->terms + i, term)) return true;
    return false;
}

bool sum_has_factor(const Sum *sum, int terms, const Factor *factor) {
    for (const Summand *term = sum->terms; term != sum->terms + terms; term++)
        for (int f = 0; f < term->factor_count; f++)
            if (same_factor(term->factors + f, factor)) return true;
    return false;
}

int sum_constants(const Laws *laws, const Sum *sum) {
    int count = sum->count;
    for (int i = 0; i < sum->count; i++)
        for (const Factor *own = sum->terms[i].factors;
             own != sum->terms[i].factors + sum->terms[i].factor_count; own++)
            if (!sum_has_factor(sum, i, own)) count += laws->at[own->law].constant_count;
    return count;
}

void term_multiply(Summand *term, int variable) {
    int at = term->degree++;
    for (; at && term->variables[at - 1] > variable; at--)
        term->variables[at] = term->variables[at - 1];
    term->variables[at] = variable;
}

typedef struct {
    Factor factor;
    int params[LAW_CONSTANTS];
} WrittenFactor;

typedef struct {
    Writing *writing;
    System *system;
    int *image; /* of each of the given system's nodes */
    WrittenFactor *factors;
    int factor_count;
    Names stems;
    int *numbers; /* the last of each stem's */
} Substitution;

/* Named c1, c2, ... after the stem. */
static int add_constant(Substitution *self, const char *name, double value, Bounds bounds) {
    Arena *arena = self->system->graph.arena;
    const char *stem = system_unused_stem(&self->writing->unknowns->model->system, arena, name);
    int at = names_find(self->stems, stem), count = self->stems.count;
    if (at < 0 && PUSH(arena, self->numbers, count, 0) && names_add(arena, &self->stems, stem))
        at = count - 1;
    return at < 0 || !self->numbers
               ? ZERO
               : add_numbered_param(self->system, stem, ++self->numbers[at], value, bounds);
}

static void add_slot(Substitution *self, int node, double *value) {
    (void)PUSH(self->system->graph.arena, self->writing->slots, self->writing->slot_count,
               (Slot){node_at(&self->system->graph, node)->index, value});
}

static int variable_node(const Substitution *self, int variable) {
    return self->image[self->writing->unknowns->variables[variable].node];
}

static int write_factor(Substitution *self, Factor *factor) {
    const Laws *laws = self->writing->laws;
    int at = 0, constants = laws->at[factor->law].constant_count;
    while (at < self->factor_count && !same_factor(&self->factors[at].factor, factor))
        at++;
    if (at == self->factor_count) {
        WrittenFactor fresh = {*factor};
        for (int i = 0; i < constants; i++) {
            const Param *kind = law_constant(laws, factor->law, i);
            fresh.params[i] =
                fabs(factor->constants[i]) < factor->limits[i]
                    ? add_constant(self, kind->name, factor->constants[i], kind->bounds)
                    : graph_number(&self->system->graph, factor->constants[i]);
        }
        if (!PUSH(self->system->graph.arena, self->factors, self->factor_count, fresh)) return ZERO;
    }
    for (int i = 0; i < constants; i++)
        if (fabs(factor->constants[i]) < factor->limits[i])
            add_slot(self, self->factors[at].params[i], factor->constants + i);
    return law_write(laws, factor->law, self->system,
                     (int[]){variable_node(self, factor->x), variable_node(self, factor->y)},
                     self->factors[at].params);
}

/* As people write it: c*x*y/(K + x), and not c*(x*y)*(1/(K + x)). */
static int times(System *system, int product, int factor) {
    Node node = system->graph.nodes[factor];
    if (node.op == OP_NUMBER && node.number == 1) return product;
    return node.op == OP_MUL || node.op == OP_DIV
               ? written(system, node.op, times(system, product, node.a), node.b)
               : written(system, OP_MUL, product, factor);
}

/* And a + b + c, not a + (b + c). */
static int plus(System *system, int sum, int more) {
    Node node = system->graph.nodes[more];
    if (sum == ZERO || more == ZERO) return sum == ZERO ? more : sum;
    return node.op == OP_ADD ? written(system, OP_ADD, plus(system, sum, node.a), node.b)
                             : written(system, OP_ADD, sum, more);
}

static int write_term(Substitution *self, Summand *term) {
    System *system = self->system;
    int product = add_constant(self, "c", term->coefficient, UNBOUNDED);
    add_slot(self, product, &term->coefficient);
    for (int i = 0, power = 1; i < term->degree; i++, power++) {
        if (i + 1 < term->degree && term->variables[i + 1] == term->variables[i]) continue;
        double centre = self->writing->unknowns->variables[term->variables[i]].centre;
        int x = variable_node(self, term->variables[i]);
        if (centre != 0)
            x = written(system, centre > 0 ? OP_SUB : OP_ADD, x,
                        graph_number(&system->graph, fabs(centre)));
        if (power > 1) x = written(system, OP_POW, x, graph_number(&system->graph, power));
        product = times(system, product, x);
        power = 0;
    }
    for (int f = 0; f < term->factor_count; f++)
        product = times(system, product, write_factor(self, term->factors + f));
    return product;
}

static int write_unknown(Substitution *self, const Formula *formula, int unknown, int net) {
    const Writing *writing = self->writing;
    Sum *sum = formula->sums + unknown;
    int node = ZERO;
    for (int i = 0; i < sum->count; i++)
        node = plus(self->system, node, write_term(self, sum->terms + i));
    if (writing->offsets)
        node = plus(self->system, node, graph_leaf(&self->system->graph, OP_THETA, unknown));
    return writing->with_net && writing->with_net[unknown] ? plus(self->system, node, net) : node;
}

static int rewrite_node(Substitution *self, const Formula *formula, int index) {
    const Unknowns *unknowns = self->writing->unknowns;
    Graph *graph = &self->system->graph;
    Node node = graph->nodes[index];
    if (!(node.uses & USES_NET)) return index;
    bool adds_net = node.op == OP_ADD && graph->nodes[node.b].op == OP_NET;
    for (int k = 0; k < OPERANDS; k++)
        if (node.operands[k] != NO_NODE) node.operands[k] = self->image[node.operands[k]];
    if (adds_net || (node.op == OP_ADD && node.a == ZERO))
        return plus(self->system, node.a, node.b);
    int image = node.b == NO_NODE ? graph_indexed(graph, node.op, node.a, node.index)
                                  : graph_written(graph, node.op, node.a, node.b, node.c);
    for (int u = 0; node.op == OP_NET && u < unknowns->count; u++)
        if (unknowns->at[u].node == index) return write_unknown(self, formula, u, image);
    return image;
}

static void take_image(void *subject, int *root) {
    if (*root != NO_NODE) *root = ((const Substitution *)subject)->image[*root];
}

System *formula_write(Arena *arena, const Formula *formula, Writing *writing) {
    const Unknowns *unknowns = writing->unknowns;
    const System *given = &unknowns->model->system;
    Substitution self = {writing, draft_known_part(arena, given),
                         NEW(arena, int, given->graph.count)};
    writing->slots = nullptr, writing->slot_count = 0;
    writing->variables = NEW(arena, int, unknowns->variable_count);
    if (arena->failed) return nullptr;
    for (int p = 0; p < given->param_count; p++) {
        Param *param = self.system->params + p;
        if (formula->params[p] > param->bounds.low && formula->params[p] < param->bounds.high)
            param->initial = formula->params[p];
        param->guessed = true;
        add_slot(&self, graph_leaf(&self.system->graph, OP_PARAM, p), formula->params + p);
    }
    for (int i = 0; i < given->state_count; i++)
        if (given->states[i].open) system_set_rate(self.system, i, given->states[i].rate);
    for (int i = 0; i < given->graph.count; i++)
        self.image[i] = i;
    for (int i = 0; i < given->graph.count && !arena->failed; i++)
        self.image[i] = rewrite_node(&self, formula, i);
    if (arena->failed) return nullptr;
    visit_roots(self.system, take_image, &self);
    for (int v = 0; v < unknowns->variable_count; v++)
        writing->variables[v] = variable_node(&self, v);
    return self.system;
}
