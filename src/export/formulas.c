#include "export/formulas.h"

#include "export/syntax.h"

constexpr int LONGEST_INLINE = 64;

typedef enum : int { SUM, PRODUCT, ATOM } Precedence;

/* In a formula, @ and # are the operands, and $ the node's own value. */
static const struct {
    const char *value, *by_a, *by_b;
} FORMULAS[] = {[OP_SQRT] = {"sqrt(@)", "($ > 0 ? 0.5 / $ : 0)", nullptr},
                [OP_EXP] = {"exp(@)", "$", nullptr},
                [OP_LOG] = {"log(@)", "1 / @", nullptr},
                [OP_SIN] = {"sin(@)", "cos(@)", nullptr},
                [OP_COS] = {"cos(@)", "-sin(@)", nullptr},
                [OP_TAN] = {"tan(@)", "(1 + $ * $)", nullptr},
                [OP_ASIN] = {"asin(@)", "1 / sqrt(1 - @ * @)", nullptr},
                [OP_ACOS] = {"acos(@)", "-1 / sqrt(1 - @ * @)", nullptr},
                [OP_ATAN] = {"atan(@)", "1 / (1 + @ * @)", nullptr},
                [OP_SINH] = {"sinh(@)", "cosh(@)", nullptr},
                [OP_COSH] = {"cosh(@)", "sinh(@)", nullptr},
                [OP_TANH] = {"tanh(@)", "(1 - $ * $)", nullptr},
                [OP_ABS] = {"fabs(@)", "((@ > 0) - (@ < 0))", nullptr},
                [OP_SIGN] = {"(double)((@ > 0) - (@ < 0))", "0", nullptr},
                [OP_FLOOR] = {"floor(@)", "0", nullptr},
                [OP_ADD] = {"@ + #", "1", "1"},
                [OP_SUB] = {"@ - #", "1", "-1"},
                [OP_MUL] = {"@ * #", "#", "@"},
                [OP_DIV] = {"@ / #", "1 / #", "-$ / #"},
                [OP_POW] = {"pow(@, #)", "(@ != 0 ? # * $ / @ : 0)", "(@ > 0 ? $ * log(@) : 0)"},
                [OP_MIN] = {"fmin(@, #)", "($ == @)", "($ != @)"},
                [OP_MAX] = {"fmax(@, #)", "($ == @)", "($ != @)"},
                [OP_ATAN2] = {"atan2(@, #)", "# / (@ * @ + # * #)", "-@ / (@ * @ + # * #)"}};

typedef struct {
    const char *value;
    const char *change; /* nullptr where it is zero */
    Precedence precedence;
    int uses, param; /* the param that it is the value of, counted from 1; or 0 */
} Written;

typedef struct {
    Scope scope;
    Arena *arena;
    const System *system;
    Written *nodes;
    bool *called; /* for each net */
    bool changes;
} Printer;

static void count_uses(Printer *self, const Assignment *assignments, int count) {
    const System *system = self->system;
    for (int p = 0; p < system->param_count; p++)
        if (system->params[p].per_run == NONE) self->nodes[system->params[p].value].param = p + 1;
    for (int i = 0; i < count; i++)
        self->nodes[assignments[i].node].uses++;
    for (int i = system->graph.count - 1; i >= 0; i--) {
        const Node *node = system->graph.nodes + i;
        if (!self->nodes[i].uses || self->nodes[i].param) continue;
        if (op_operands(node->op) > 0) self->nodes[node->a].uses++;
        if (op_operands(node->op) > 1) self->nodes[node->b].uses++;
        for (int f = 0; node->op == OP_NET && f < self->scope.model->networks[node->a].features;
             f++)
            self->nodes[net_feature(system, system->nets + node->a, f)].uses++;
    }
}

static const char *filled(Printer *self, const char *formula, const char *a, const char *b,
                          const char *own) {
    Text text = {.arena = self->arena};
    for (; *formula; formula++)
        if (strchr("@#$", *formula))
            text_add(&text, "%s", *formula == '@' ? a : *formula == '#' ? b : own);
        else
            text_add(&text, "%c", *formula);
    return text_string(&text);
}

static const char *operand(Printer *self, int node, Precedence least) {
    const Written *written = self->nodes + node;
    return written->precedence < least ? text_format(self->arena, "(%s)", written->value)
                                       : written->value;
}

/* The function of changes leaves many values unused, which an array may and variables may not. */
static void name_it(Printer *self, int index, const char *name) {
    Written *written = self->nodes + index;
    if (self->changes) name = text_format(self->arena, "v[%d]", index);
    text_add(self->scope.text, "%s%s%s = %s;\n", self->scope.indent,
             self->changes ? "" : "const double ", name, written->value);
    written->value = name;
    written->precedence = ATOM;
}

/* Unless the user's name is a plain one, its number keeps it apart from others. */
static void write_leaf(Printer *self, int index, char letter, const char *array, int at,
                       const char *name) {
    const char *plain = c_identifier(self->arena, name);
    self->nodes[index].value = text_format(self->arena, "%s[%d]", array, at);
    if (self->changes) return;
    name_it(self, index,
            strcmp(plain, name) ? text_format(self->arena, "%c%d_%s", letter, at, plain)
                                : text_format(self->arena, "%c_%s", letter, plain));
}

static void write_features(Printer *self, int net, bool changes) {
    const System *system = self->system;
    text_add(self->scope.text, "%sconst double %sin%d[] = {", self->scope.indent,
             changes ? "d_" : "", net + 1);
    for (int f = 0; f < self->scope.model->networks[net].features; f++) {
        const Written *feature = self->nodes + net_feature(system, system->nets + net, f);
        text_add(self->scope.text, "%s%s%s",
                 !f      ? ""
                 : f % 6 ? ", "
                         : ",\n    ",
                 f && f % 6 == 0 ? self->scope.indent : "",
                 !changes          ? feature->value
                 : feature->change ? feature->change
                                   : "0");
    }
    text_add(self->scope.text, "%s};\n", self->scope.model->networks[net].features ? "" : "0");
}

static void write_net(Printer *self, int index) {
    const Node *node = self->system->graph.nodes + index;
    const char *indent = self->scope.indent;
    int n = node->a + 1, outputs = self->system->nets[node->a].outputs;
    if (!self->called[node->a]) {
        write_features(self, node->a, false);
        if (self->changes) write_features(self, node->a, true);
        text_add(
            self->scope.text,
            "%sdouble net%d[%d], d_net%d[%d];\n%s%s_net%d(m->weights, in%d, %s, net%d, d_net%d);\n",
            indent, n, outputs, n, outputs, indent, self->scope.form, n, n,
            self->changes ? text_format(self->arena, "d_in%d", n) : "NULL", n, n);
    }
    self->called[node->a] = true;
    self->nodes[index].value = text_format(self->arena, "net%d[%d]", n, node->b);
    self->nodes[index].change = text_format(self->arena, "d_net%d[%d]", n, node->b);
}

static void write_change(Printer *self, int index) {
    const Node *node = self->system->graph.nodes + index;
    const Written *sides[] = {self->nodes + node->a, self->nodes + node->b};
    const char *slopes[] = {FORMULAS[node->op].by_a, FORMULAS[node->op].by_b};
    Text sum = {.arena = self->arena};
    for (int side = 0; side < (op_operands(node->op) > 1 ? 2 : 1); side++)
        if (sides[side]->change)
            text_add(&sum, "%s%s * %s", sum.length ? " + " : "",
                     filled(self, slopes[side], sides[0]->value, sides[1]->value,
                            self->nodes[index].value),
                     sides[side]->change);
    if (!sum.length) return;
    text_add(self->scope.text, "%sd[%d] = %s;\n", self->scope.indent, index, text_string(&sum));
    self->nodes[index].change = text_format(self->arena, "d[%d]", index);
}

static void write_operation(Printer *self, int index) {
    const Node *node = self->system->graph.nodes + index;
    Written *written = self->nodes + index;
    Precedence own = node->op == OP_ADD || node->op == OP_SUB   ? SUM
                     : node->op == OP_MUL || node->op == OP_DIV ? PRODUCT
                                                                : ATOM;
    written->value =
        filled(self, FORMULAS[node->op].value, operand(self, node->a, own == ATOM ? SUM : own),
               operand(self, node->b, own == ATOM ? SUM : own + 1), "");
    written->precedence = own;
    if (self->changes || written->uses > 1 || strlen(written->value) > LONGEST_INLINE)
        name_it(self, index, text_format(self->arena, "v%d", index));
    if (self->changes) write_change(self, index);
}

static void write_node(Printer *self, int index) {
    const System *system = self->system;
    const Node *node = system->graph.nodes + index;
    Written *written = self->nodes + index;
    written->precedence = ATOM;
    if (written->param) {
        write_leaf(self, index, 'p', "m->params", written->param - 1,
                   system->params[written->param - 1].name);
        return;
    }
    switch (node->op) {
    case OP_NUMBER:
        written->value = text_format(self->arena, signbit(node->number) ? "(%s)" : "%s",
                                     c_number(node->number).text);
        break;
    case OP_TIME: written->value = "t"; break;
    case OP_INPUT: write_leaf(self, index, 'u', "u", node->a, system->inputs[node->a].name); break;
    case OP_PARAM:
        written->value =
            text_format(self->arena, "m->weights[%d]", self->scope.model->params_at + node->a);
        break;
    case OP_NET: write_net(self, index); break;
    case OP_STATE:
        write_leaf(self, index, 'x', "x", node->a, system->states[node->a].name);
        written->change = text_format(self->arena, "along[%d]", node->a);
        break;
    default: write_operation(self, index);
    }
}

static void write_assignments(Scope scope, const Assignment *assignments, int count, bool changes) {
    Arena arena = {};
    const System *system = &scope.model->system;
    Printer self = {
        scope,  &arena, system, NEW(&arena, Written, system->graph.count), NEW(&arena, bool, system->net_count),
        changes};
    if (!arena.failed) count_uses(&self, assignments, count);
    for (int i = 0; i < system->graph.count && !arena.failed; i++)
        if (self.nodes[i].uses) write_node(&self, i);
    for (int i = 0; i < count && !arena.failed; i++) {
        const Written *written = self.nodes + assignments[i].node;
        text_add(scope.text, "%s%s = %s;\n", scope.indent, assignments[i].target,
                 !changes          ? written->value
                 : written->change ? written->change
                                   : "0");
    }
    scope.text->arena->failed |= arena.failed;
    arena_free(&arena);
}

void write_values(Scope scope, const Assignment *assignments, int count) {
    write_assignments(scope, assignments, count, false);
}

void write_changes(Scope scope, const Assignment *assignments, int count) {
    int size = scope.model->system.graph.count;
    text_add(scope.text,
             "%sdouble v[%d], d[%d]; /* values, and their changes */\n%s(void)v, (void)d;\n",
             scope.indent, size, size, scope.indent);
    write_assignments(scope, assignments, count, true);
}
