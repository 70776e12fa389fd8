#include "system/system.h"

#include "graph/traversal.h"

#include <ctype.h>
#include <string.h>

System system_new(Arena *arena) {
    return (System){.graph = graph_new(arena), .start_time = NAN, .rests = NO_NODE};
}

static const char *kept(Arena *arena, const char *name) {
    return text_copy(arena, name, strlen(name));
}

/* Replaces an array by a copy of its own, and then each item's name too. */
#define OWN(arena, items, count) ((items) = CLONE(arena, typeof(*(items)), items, count))
#define OWN_NAMED(arena, items, count, field)                                                      \
    OWN(arena, items, count);                                                                      \
    for (int i = 0; (items) && i < (count); i++)                                                   \
    (items)[i].field = kept(arena, (items)[i].field)

static void own_names(Arena *arena, System *copy) {
    OWN_NAMED(arena, copy->states, copy->state_count, name);
    OWN_NAMED(arena, copy->inputs, copy->input_count, name);
    OWN_NAMED(arena, copy->params, copy->param_count, name);
    for (int i = 0; !arena->failed && i < copy->param_count; i++)
        if (copy->params[i].group) copy->params[i].group = kept(arena, copy->params[i].group);
    OWN_NAMED(arena, copy->outputs, copy->output_count, name);
    OWN_NAMED(arena, copy->definitions, copy->definition_count, name);
    OWN_NAMED(arena, copy->tables, copy->table_count, name);
    OWN_NAMED(arena, copy->terms, copy->term_count, origin);
    OWN(arena, copy->dose_columns.at, copy->dose_columns.count);
    for (int i = 0; !arena->failed && i < copy->dose_columns.count; i++)
        copy->dose_columns.at[i] = kept(arena, copy->dose_columns.at[i]);
}

System system_draft(Arena *arena, const System *system) {
    System copy = *system;
    copy.graph = graph_copy(arena, &system->graph);
    own_names(arena, &copy);
    OWN(arena, copy.events, copy.event_count);
    OWN(arena, copy.doses, copy.dose_count);
    OWN(arena, copy.disturbances, copy.disturbance_count);
    OWN(arena, copy.statements, copy.statement_count);
    for (int i = 0; !arena->failed && i < copy.event_count; i++)
        OWN(arena, copy.events[i].resets, copy.events[i].reset_count);
    for (int i = 0; !arena->failed && i < copy.table_count; i++) {
        OWN(arena, copy.tables[i].x, copy.tables[i].count);
        OWN(arena, copy.tables[i].y, copy.tables[i].count);
    }
    if (arena->failed) return system_new(arena);
    for (State *state = copy.states; state != copy.states + copy.state_count; state++)
        if (state->open) state->open = false, state->rate = NO_NODE;
    copy.statement_count -= copy.open_count;
    copy.net_count = copy.switch_count = copy.open_count = 0;
    copy.jumps = false;
    copy.delays = nullptr, copy.delay_count = 0;
    copy.nets = nullptr, copy.calls = nullptr, copy.switches = nullptr;
    return copy;
}

int system_add_state(System *system, const char *name, bool hidden) {
    Arena *arena = system->graph.arena;
    State state = {kept(arena, name), hidden, UNBOUNDED, NO_NODE, NO_NODE, NONE, NONE, false};
    return PUSH(arena, system->states, system->state_count, state) ? system->state_count - 1 : 0;
}

int system_add_velocity(System *system, int position) {
    Arena *arena = system->graph.arena;
    int velocity =
        system_add_state(system, text_format(arena, "%s'", system->states[position].name), true);
    system->states[velocity].position = position;
    system->states[position].rate = graph_leaf(&system->graph, OP_STATE, velocity);
    return velocity;
}

int system_add_param(System *system, const char *name, double initial, Bounds bounds) {
    Arena *arena = system->graph.arena;
    Param param = {kept(arena, name), initial, bounds, NONE, true};
    return PUSH(arena, system->params, system->param_count, param) ? system->param_count - 1 : 0;
}

void system_add_output(System *system, const char *name, int value) {
    Arena *arena = system->graph.arena;
    const Node *node = system_node(system, value);
    bool is_state = node->op == OP_STATE && system->states[node->index].output == NONE;
    Output output = {kept(arena, name), value, is_state ? node->index : NONE};
    if (PUSH(arena, system->outputs, system->output_count, output) && is_state)
        system->states[output.state].output = system->output_count - 1;
}

void system_add_statement(System *system, StatementKind kind, int index) {
    (void)PUSH(system->graph.arena, system->statements, system->statement_count,
               (Statement){kind, index});
}

void system_add_term(System *system, int value, int layer, const char *origin) {
    Arena *arena = system->graph.arena;
    (void)PUSH(arena, system->terms, system->term_count, (Term){value, layer, kept(arena, origin)});
}

void system_set_rate(System *system, int state, int rate) {
    if (system->graph.arena->failed) return;
    system->states[state].rate = rate;
    system_add_statement(system, STATEMENT_RATE, state);
}

int system_define(System *system, const char *name, int value, bool constant) {
    Arena *arena = system->graph.arena;
    (void)PUSH(arena, system->definitions, system->definition_count,
               (Definition){kept(arena, name), value, constant});
    return graph_indexed(&system->graph, OP_NAMED, value, system->definition_count - 1);
}

int system_call_net(System *system, const int *arguments, int count) {
    int list = graph_list(&system->graph, arguments, count);
    return graph_indexed(&system->graph, OP_NET, list, system->call_count++);
}

int system_call_open_net(System *system) {
    int arguments[system->state_count + system->input_count + 1], count = 0;
    for (int i = 0; i < system->state_count; i++)
        arguments[count++] = graph_leaf(&system->graph, OP_STATE, i);
    for (int i = 0; i < system->input_count; i++)
        arguments[count++] = graph_leaf(&system->graph, OP_INPUT, i);
    return system_call_net(system, arguments, count);
}

bool name_is_numbered(const char *name, const char *stem) {
    return !strncmp(name, stem, strlen(stem)) && isdigit((unsigned char)name[strlen(stem)]);
}

static bool stem_is_used(const System *system, const char *stem) {
    bool used = false;
#define CHECK(items, count)                                                                        \
    for (int i = 0; i < (count); i++)                                                              \
    used |= name_is_numbered((items)[i].name, stem)
    CHECK(system->states, system->state_count);
    CHECK(system->inputs, system->input_count);
    CHECK(system->params, system->param_count);
    CHECK(system->outputs, system->output_count);
    CHECK(system->definitions, system->definition_count);
    CHECK(system->tables, system->table_count);
#undef CHECK
    for (int i = 0; i < system->dose_columns.count; i++)
        used |= name_is_numbered(system->dose_columns.at[i], stem);
    return used;
}

const char *system_unused_stem(const System *system, Arena *arena, const char *stem) {
    while (!arena->failed && stem_is_used(system, stem))
        stem = text_format(arena, "%s_", stem);
    return stem;
}

void system_add_hidden(System *system, int count) {
    Arena *arena = system->graph.arena;
    const char *stem = system_unused_stem(system, arena, "h");
    for (int i = 1; i <= count; i++)
        system_add_state(system, text_format(arena, "%s%d", stem, i), true);
}

const Node *system_node(const System *system, int node) {
    while (system->graph.nodes[node].op == OP_NAMED)
        node = system->graph.nodes[node].a;
    return system->graph.nodes + node;
}

bool system_mark_leaves(const System *system, int node, Op leaf, bool *read) {
    Arena arena = {};
    Nodes reached = traverse(&(Traversal){.arena = &arena}, &system->graph, node);
    for (int i = 0; i < reached.count; i++) {
        const Node *own = node_at(&system->graph, reached.at[i]);
        if (own->op == leaf) read[own->index] = true;
    }
    bool ok = !arena.failed;
    arena_free(&arena);
    return ok;
}

int find_output(const System *system, const char *name) {
    for (int j = 0; j < system->output_count; j++)
        if (!strcmp(system->outputs[j].name, name)) return j;
    return NONE;
}

int system_report_count(const System *system) {
    int count = 0;
    for (int i = 0; i < system->definition_count; i++)
        count += system->definitions[i].reported;
    return count;
}

static void mark_fresh_params(const System *system, Traversal *traversal, int node, bool *read) {
    Nodes fresh = traverse(traversal, &system->graph, node);
    for (int i = 0; i < fresh.count; i++)
        if (node_at(&system->graph, fresh.at[i])->op == OP_PARAM)
            read[node_at(&system->graph, fresh.at[i])->index] = true;
}

bool system_mark_noise_params(const System *system, bool *read) {
    Arena arena = {};
    Traversal traversal = {.arena = &arena};
    for (int i = 0; i < system->state_count; i++) {
        traverse(&traversal, &system->graph, system->states[i].rate);
        traverse(&traversal, &system->graph, system->states[i].start);
    }
    for (int i = 0; i < system->term_count; i++)
        traverse(&traversal, &system->graph, system->terms[i].value);
    for (int j = 0; j < system->output_count; j++)
        traverse(&traversal, &system->graph, system->outputs[j].value);
    for (const Output *own = system->outputs; own != system->outputs + system->output_count; own++)
        for (int a = 0; own->noise.law && a < own->noise.law->arguments; a++)
            mark_fresh_params(system, &traversal, own->noise.arguments[a], read);
    for (int d = 0; d < system->disturbance_count; d++) {
        mark_fresh_params(system, &traversal, system->disturbances[d].size, read);
        mark_fresh_params(system, &traversal, system->disturbances[d].time, read);
    }
    bool ok = !arena.failed;
    arena_free(&arena);
    return ok;
}

bool system_is_determined(const System *system) {
    for (int i = 0; i < system->state_count && !system->disturbance_count; i++)
        if (system->states[i].start == NO_NODE && !system->steady) return false;
    for (int j = 0; j < system->output_count; j++)
        if (!system->outputs[j].noise.law) return false;
    return true;
}

bool system_uses_time(const System *system) {
    for (int i = 0; i < system->graph.count; i++)
        if (system->graph.nodes[i].op == OP_TIME) return true;
    return false;
}

bool system_states_noise(const System *system) {
    for (int j = 0; j < system->output_count; j++)
        if (system->outputs[j].noise.law) return true;
    return false;
}
