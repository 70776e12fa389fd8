/* What follows from a system's statements: the rates that they leave open, the nets, the switches.
 */
#include "system/expand.h"

#include <string.h>

static bool is_reset(const System *system, int state) {
    for (const Event *event = system->events; event != system->events + system->event_count;
         event++)
        for (int i = 0; i < event->reset_count; i++)
            if (event->resets[i].state == state) return true;
    return false;
}

/* A state that events set holds its value between them. */
static void add_default_rates(System *system) {
    for (int i = 0; i < system->state_count; i++)
        if (system->states[i].rate == NO_NODE && is_reset(system, i))
            system_set_rate(system, i, ZERO);
    for (int i = 0; i < system->state_count; i++) {
        if (system->states[i].rate != NO_NODE) continue;
        system_set_rate(system, i, system_call_open_net(system));
        system->states[i].open = true;
        system->open_count++;
    }
}

typedef struct {
    System *system;
    Traversal traversal;
    Expansion expansion;
    int *keys; /* per net: its list of arguments, expanded */
} Numbering;

/* Calls whose arguments mean the same are outputs of one net. */
static void number_call(Numbering *self, Node call) {
    System *system = self->system;
    Arena *arena = system->graph.arena;
    int key = expand(&self->expansion, call.a), net = 0;
    while (net < system->net_count && self->keys[net] != key)
        net++;
    if (net == system->net_count) {
        int count = list_length(&system->graph, call.a), *arguments = NEW(arena, int, count);
        if (!PUSH(arena, system->nets, system->net_count, (Net){arguments, count})) return;
        list_items(&system->graph, call.a, arguments);
        self->keys[net] = key;
    }
    system->calls[call.index] = (NetCall){net, system->nets[net].outputs++};
}

static void number_within(Numbering *self, int root) {
    Nodes fresh = traverse(&self->traversal, &self->system->graph, root);
    for (int i = 0; i < fresh.count && !self->system->graph.arena->failed; i++) {
        Node node = self->system->graph.nodes[fresh.at[i]];
        if (node.op == OP_NET) number_call(self, node);
    }
}

static void number_statement(Numbering *self, Statement statement) {
    const System *system = self->system;
    int at = statement.index;
    switch (statement.kind) {
    case STATEMENT_LET: break;
    case STATEMENT_RATE: number_within(self, system->states[at].rate); break;
    case STATEMENT_START: number_within(self, system->states[at].start); break;
    case STATEMENT_OBSERVE: number_within(self, system->outputs[at].value); break;
    case STATEMENT_WHEN:
        number_within(self, system->events[at].condition);
        for (int i = 0; i < system->events[at].reset_count; i++)
            number_within(self, system->events[at].resets[i].value);
        break;
    case STATEMENT_DOSE:
        number_within(self, system->doses[at].amount);
        number_within(self, system->doses[at].lag);
        number_within(self, system->doses[at].duration);
    }
}

/* Saved weights rely on this order: that of the text, with a `let` where it is first used. */
static void number_nets(System *system, Arena *scratch) {
    Graph plain = graph_new(scratch);
    Numbering self = {system,
                      {.arena = scratch},
                      expansion_new(&plain, system, 0),
                      NEW(scratch, int, system->call_count)};
    const Statement *end = system->statements + system->statement_count;
    system->calls = NEW(system->graph.arena, NetCall, system->call_count);
    int *delayed = NEW(scratch, int, system->delay_count);
    if (scratch->failed) return;
    for (int d = 0; d < system->delay_count; d++) /* each is a variable of its own */
        delayed[d] =
            graph_leaf(&plain, OP_VARIABLE, point_size(system) + system->dose_columns.count + d);
    self.expansion.delayed = delayed;
    for (const Statement *statement = system->statements; statement != end; statement++)
        number_statement(&self, *statement);
    for (const Statement *statement = system->statements; statement != end; statement++)
        if (statement->kind == STATEMENT_LET)
            number_within(&self, system->definitions[statement->index].value);
}

/* Sets `read`, which is [states | inputs], and says whether all were set before. */
static bool mark_variables(const System *system, Traversal *traversal, int root, bool *read,
                           bool marks) {
    bool all = true;
    traversal_restart(traversal);
    Nodes reached = traverse(traversal, &system->graph, root);
    for (int i = 0; i < reached.count; i++) {
        const Node *node = node_at(&system->graph, reached.at[i]);
        if (node->op != OP_STATE && node->op != OP_INPUT) continue;
        bool *own = read + node->index + (node->op == OP_INPUT ? system->state_count : 0);
        all &= *own;
        *own |= marks;
    }
    return all;
}

/* A term joins every net that takes all its states and inputs. */
[[nodiscard]] static bool attach_terms(System *system, Arena *scratch, Error *err) {
    Traversal traversal = {.arena = scratch};
    size_t variables = (size_t)system->state_count + system->input_count;
    bool *taken = NEW(scratch, bool, variables), *attached = NEW(scratch, bool, system->term_count);
    if (!arena_ok(scratch, err) || !arena_ok(system->graph.arena, err)) return false;
    for (int n = 0; n < system->net_count && system->term_count; n++) {
        Net *net = system->nets + n;
        memset(taken, false, variables);
        for (int a = 0; a < net->argument_count; a++)
            mark_variables(system, &traversal, net->arguments[a], taken, true);
        for (int i = 0; i < system->term_count; i++)
            if (mark_variables(system, &traversal, system->terms[i].value, taken, false))
                attached[i] = PUSH(system->graph.arena, net->terms, net->term_count, i);
    }
    if (!arena_ok(system->graph.arena, err)) return false;
    for (int i = 0; i < system->term_count; i++)
        if (!attached[i])
            return fail(err, ODEFIT_BAD_DATA, "%s joins no net: none takes all its variables",
                        system->terms[i].origin);
    return true;
}

/* A jump in what reads only params and held inputs falls on a row, so it need not be sought. */
static void find_switches(System *system, Arena *scratch) {
    const Graph *graph = &system->graph;
    Traversal traversal = {.arena = scratch};
    bool *moves = NEW(scratch, bool, graph->count);
    for (int i = 0; i < system->state_count; i++)
        traverse(&traversal, graph, system->states[i].rate);
    for (int i = 0; i < system->event_count; i++)
        traverse(&traversal, graph, system->events[i].condition);
    for (int i = 0; i < system->term_count; i++)
        traverse(&traversal, graph, system->terms[i].value);
    for (int i = 0; !scratch->failed && i < traversal.count; i++) {
        const Node *node = node_at(graph, traversal.order[i]);
        bool *own = moves + traversal.order[i];
        *own = node->uses & (USES_VARIABLE | USES_TIME) ||
               (node->op == OP_INPUT && system->inputs[node->index].interpolation != INPUT_HELD);
        for (int k = 0; k < OPERANDS; k++)
            *own |= node->operands[k] != NO_NODE && moves[node->operands[k]];
    }
    for (int i = 0; !scratch->failed && i < graph->count; i++)
        if (moves[i] && (op_switches(graph->nodes[i].op) || op_has_corners(graph->nodes[i].op))) {
            system->jumps |= op_switches(graph->nodes[i].op);
            (void)PUSH(graph->arena, system->switches, system->switch_count, i);
        }
}

/* Each gives 0 at its table's first point, 1 at the next, and so on; and -1 well before. */
static void add_place_tables(System *system) {
    Arena *arena = system->graph.arena;
    system->tables =
        arena_reserve(arena, system->tables, 2 * (size_t)system->table_count, sizeof(Lookup));
    for (int t = 0; t < system->table_count && !arena->failed; t++) {
        Lookup table = system->tables[t];
        Lookup place = {text_format(arena, "%s_place", table.name),
                        NEW(arena, double, table.count + 1), NEW(arena, double, table.count + 1),
                        table.count + 1};
        for (int i = 0; i < place.count && !arena->failed; i++) {
            place.x[i] = i ? table.x[i - 1] : 2 * table.x[0] - table.x[table.count - 1];
            place.y[i] = i - 1;
        }
        system->tables[system->table_count + t] = place;
    }
    system->graph.tables = system->tables;
}

[[nodiscard]] static bool find_delays(System *system, Error *err) {
    for (int i = 0; i < system->graph.count; i++)
        if (system->graph.nodes[i].op == OP_DELAY)
            (void)PUSH(system->graph.arena, system->delays, system->delay_count, i);
    return system->delay_count <= MAX_DELAYS ||
           fail(err, ODEFIT_BAD_DATA, "the equations have more than %d different delays",
                MAX_DELAYS);
}

bool system_complete(System *system, Error *err) {
    Arena scratch = {};
    if (!arena_ok(system->graph.arena, err)) return false;
    add_place_tables(system);
    add_default_rates(system);
    bool ok = find_delays(system, err);
    number_nets(system, &scratch);
    ok = ok && attach_terms(system, &scratch, err);
    if (ok) find_switches(system, &scratch);
    ok = ok && arena_ok(&scratch, err) && arena_ok(system->graph.arena, err);
    arena_free(&scratch);
    return ok;
}
