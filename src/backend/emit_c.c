#include "backend/emit_c.h"

#include "backend/c_syntax.h"
#include "graph/traversal.h"

#include <string.h>

constexpr int LONGEST_INLINE = 64;
constexpr int FEATURES_PER_LINE = 6;

typedef enum : int { C_ATOM, C_PRODUCT, C_SUM } Looseness;

/* @, # and $ are the operands, and each may be as loose as stated without brackets. */
typedef struct {
    const char *text;
    Looseness own, operands[OPERANDS];
} Formula;

static const Formula FORMULAS[] = {
    [OP_ADD] = {"@ + #", C_SUM, {C_SUM, C_PRODUCT}},
    [OP_SUB] = {"@ - #", C_SUM, {C_SUM, C_PRODUCT}},
    [OP_MUL] = {"@ * #", C_PRODUCT, {C_PRODUCT, C_ATOM}},
    [OP_DIV] = {"@ / #", C_PRODUCT, {C_PRODUCT, C_ATOM}},
    [OP_POW] = {"pow(@, #)", C_ATOM, {C_SUM, C_SUM}},
    [OP_MIN] = {"fmin(@, #)", C_ATOM, {C_SUM, C_SUM}},
    [OP_MAX] = {"fmax(@, #)", C_ATOM, {C_SUM, C_SUM}},
    [OP_ATAN2] = {"atan2(@, #)", C_ATOM, {C_SUM, C_SUM}},
    [OP_SQRT] = {"sqrt(@)", C_ATOM, {C_SUM}},
    [OP_EXP] = {"exp(@)", C_ATOM, {C_SUM}},
    [OP_LOG] = {"log(@)", C_ATOM, {C_SUM}},
    [OP_SIN] = {"sin(@)", C_ATOM, {C_SUM}},
    [OP_COS] = {"cos(@)", C_ATOM, {C_SUM}},
    [OP_TAN] = {"tan(@)", C_ATOM, {C_SUM}},
    [OP_ASIN] = {"asin(@)", C_ATOM, {C_SUM}},
    [OP_ACOS] = {"acos(@)", C_ATOM, {C_SUM}},
    [OP_ATAN] = {"atan(@)", C_ATOM, {C_SUM}},
    [OP_SINH] = {"sinh(@)", C_ATOM, {C_SUM}},
    [OP_COSH] = {"cosh(@)", C_ATOM, {C_SUM}},
    [OP_TANH] = {"tanh(@)", C_ATOM, {C_SUM}},
    [OP_ABS] = {"fabs(@)", C_ATOM, {C_SUM}},
    [OP_SIGN] = {"(double)((@ > 0) - (@ < 0))", C_ATOM, {C_SUM}},
    [OP_FLOOR] = {"floor(@)", C_ATOM, {C_SUM}},
    [OP_STEP] = {"(double)(@ >= 0)", C_ATOM, {C_SUM}},
    [OP_POSITIVE] = {"(double)(@ > 0)", C_ATOM, {C_SUM}},
    [OP_IF] = {"(@ != 0 ? # : $)", C_ATOM, {C_SUM, C_SUM, C_SUM}},
    [OP_CONFINE] = {"(# < @ / 2 ? @ * @ / (4 * (@ - #)) : #)", C_ATOM, {}}};

static const Formula NEGATION = {"-@", C_PRODUCT, {C_ATOM}};

typedef struct {
    const char *text;
    Looseness looseness;
    int uses;
    bool slopes; /* of a call: whether they are read */
} Written;

typedef struct {
    Emitter *emitter;
    Text *text;
    const char *indent;
    Arena arena;
    Written *nodes;
} Block;

/* nullptr if memory ran out. */
static Symbol *symbol_of(Emitter *emitter, int node) {
    Arena *arena = emitter->graph->arena;
    while (emitter->symbol_count <= node)
        if (!PUSH(arena, emitter->symbols, emitter->symbol_count, (Symbol){})) return nullptr;
    return emitter->symbols + node;
}

void emit_name(Emitter *emitter, int node, char kind, int index, const char *name) {
    Arena *arena = emitter->graph->arena;
    Symbol *symbol = symbol_of(emitter, node);
    const char *plain = c_identifier(arena, name);
    if (!symbol || symbol->name) return;
    symbol->name = strcmp(plain, name) ? text_format(arena, "%c%d_%s", kind, index, plain)
                                       : text_format(arena, "%c_%s", kind, plain);
}

void emit_source(Emitter *emitter, int variable, const char *source) {
    Symbol *symbol = symbol_of(emitter, variable);
    if (symbol) symbol->source = source;
}

static const char *operand(Block *self, int node, Looseness most) {
    const Written *written = self->nodes + node;
    return written->looseness > most ? text_format(&self->arena, "(%s)", written->text)
                                     : written->text;
}

static const char *operation(Block *self, const Node *node, Looseness *looseness) {
    static const char MARKS[] = "@#$";
    const Node *last = node->b == NO_NODE ? nullptr : node_at(self->emitter->graph, node->b);
    double number = last && last->op == OP_NUMBER ? last->number : 0;
    const Formula *formula = node->op == OP_MUL && number == -1 ? &NEGATION : FORMULAS + node->op;
    Text text = {.arena = &self->arena};
    *looseness = formula->own;
    if (node->op == OP_ADD && number < 0)
        return text_format(&self->arena, "%s - %s", self->nodes[node->a].text,
                           c_number(-number).text);
    for (const char *at = formula->text; *at; at++) {
        const char *mark = strchr(MARKS, *at);
        if (mark)
            text_add(&text, "%s",
                     operand(self, node->operands[mark - MARKS], formula->operands[mark - MARKS]));
        else
            text_add(&text, "%c", *at);
    }
    return text_string(&text);
}

static void write_call(Block *self, int index) {
    const Emitter *emitter = self->emitter;
    const Node *node = node_at(emitter->graph, index);
    const Network *network = emitter->networks + node->index;
    const char *name = text_format(&self->arena, "%s_net%d", emitter->prefix, node->index + 1);
    const char *slopes =
        self->nodes[index].slopes ? text_format(&self->arena, "slopes%d", index) : nullptr;
    int *features = NEW(&self->arena, int, network->features);
    if (self->arena.failed) return;
    list_items(emitter->graph, node->a, features);
    c_define_network(emitter->library, name, network);
    text_add(self->text, "%sconst double in%d[] = {%s", self->indent, index,
             network->features ? "" : "0");
    for (int f = 0; f < network->features; f++) {
        bool breaks = f && f % FEATURES_PER_LINE == 0;
        text_add(self->text, "%s%s%s",
                 breaks ? ",\n    "
                 : f    ? ", "
                        : "",
                 breaks ? self->indent : "", self->nodes[features[f]].text);
    }
    text_add(self->text, "};\n%sdouble net%d[%d]", self->indent, index, network->outputs);
    if (slopes) text_add(self->text, ", %s[%d]", slopes, network->outputs * network->features);
    text_add(self->text, ";\n%s%s(%s, in%d, net%d, %s);\n", self->indent, name, emitter->theta,
             index, index, slopes ? slopes : "NULL");
}

static const char *table_call(Block *self, const Node *node) {
    const Emitter *emitter = self->emitter;
    const Lookup *table = emitter->graph->tables + node->index;
    const char *name = text_format(&self->arena, "%s_table%d_%s", emitter->prefix, node->index + 1,
                                   c_identifier(&self->arena, table->name));
    c_define_table(emitter->library, name, table);
    return text_format(&self->arena, "%s(%s, %d)", name, self->nodes[node->a].text,
                       node->op == OP_TABLE_SLOPE);
}

/* nullptr for a node that is no number. */
static const char *expression(Block *self, int index, Looseness *looseness) {
    const Emitter *emitter = self->emitter;
    const Node *node = node_at(emitter->graph, index);
    Arena *arena = &self->arena;
    switch (node->op) {
    case OP_NUMBER:
        *looseness = signbit(node->number) ? C_PRODUCT : C_ATOM;
        return text_format(arena, "%s", c_number(node->number).text);
    case OP_VARIABLE: return emitter->symbols[index].source;
    case OP_THETA: return text_format(arena, "%s[%d]", emitter->theta, node->index);
    case OP_TABLE:
    case OP_TABLE_SLOPE: return table_call(self, node);
    case OP_CALL: write_call(self, index); return nullptr;
    case OP_LIST:
    case OP_CALL_SLOPES: return nullptr;
    case OP_OUTPUT: return text_format(arena, "net%d[%d]", node->a, node->index);
    case OP_SLOPE:
        return text_format(arena, "slopes%d[%d]", node_at(emitter->graph, node->a)->a, node->index);
    default: return operation(self, node, looseness);
    }
}

static void write_node(Block *self, int index) {
    Written *written = self->nodes + index;
    Op op = node_at(self->emitter->graph, index)->op;
    const char *name = self->emitter->symbols[index].name;
    written->text = expression(self, index, &written->looseness);
    if (!written->text) return;
    bool computed = op >= OP_ADD && op < OP_LIST;
    if (!name && computed && (written->uses > 1 || strlen(written->text) > LONGEST_INLINE))
        name = text_format(&self->arena, "v%d", index);
    if (!name) return;
    text_add(self->text, "%sconst double %s = %s;\n", self->indent, name, written->text);
    *written = (Written){.text = name};
}

static void count_uses(Block *self, const Node *node) {
    bool repeats = node->op == OP_SIGN || node->op == OP_CONFINE;
    if (node->op == OP_CALL_SLOPES) self->nodes[node->a].slopes = true;
    for (int k = 0; k < OPERANDS; k++)
        if (node->operands[k] != NO_NODE) self->nodes[node->operands[k]].uses += 1 + repeats;
}

void emit_assignments(Emitter *emitter, Text *text, const char *indent,
                      const Assignment *assignments, int count) {
    const Graph *graph = emitter->graph;
    Block self = {emitter, text, indent, .arena = {}};
    Traversal traversal = {.arena = &self.arena};
    self.nodes = NEW(&self.arena, Written, graph->count);
    self.arena.failed |= graph->arena->failed || !symbol_of(emitter, graph->count - 1);
    for (int i = 0; i < count && !self.arena.failed; i++) {
        traverse(&traversal, graph, assignments[i].node);
        self.nodes[assignments[i].node].uses++;
    }
    for (int i = 0; i < traversal.count && !self.arena.failed; i++)
        count_uses(&self, node_at(graph, traversal.order[i]));
    for (int i = 0; i < graph->count && !self.arena.failed; i++)
        if (self.nodes[i].uses) write_node(&self, i);
    for (int i = 0; i < count && !self.arena.failed; i++)
        text_add(text, "%s%s = %s;\n", indent, assignments[i].target,
                 self.nodes[assignments[i].node].text);
    graph->arena->failed |= self.arena.failed;
    arena_free(&self.arena);
}
