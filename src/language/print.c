#include "language/print.h"

#include "language/lexer.h"
#include "language/vocabulary.h"

#include <string.h>

constexpr int POINTS_PER_LINE = 6;

const char *name_in_equations(Arena *arena, const char *name) {
    if (is_identifier(name) && strcmp(name, "t") != 0) return name;
    Text text = {.arena = arena};
    for (const char *at = name; *at; at++)
        text_add(&text, *at == '"' ? "%c\"" : "%c", *at);
    return text_format(arena, "\"%s\"", text_string(&text));
}

const char *state_in_equations(Arena *arena, const System *system, int state) {
    int position = system->states[state].position;
    if (position == NONE) return name_in_equations(arena, system->states[state].name);
    return text_format(arena, "%s'", state_in_equations(arena, system, position));
}

typedef struct {
    Text *text;
    const System *system;
    const double *values;
    bool drops_minus; /* from the next number: the operator before it has taken its sign */
} Printer;

static void print_node(Printer *self, int index, int least);

static const Infix *infix_of(Op op) {
    const Infix *infix = INFIXES;
    while (infix->text && infix->op != op)
        infix++;
    return infix->text ? infix : nullptr;
}

/* NaN unless it is printed as a number. */
static double number_of(const Printer *self, const Node *node) {
    return node->op == OP_NUMBER                  ? node->number
           : node->op == OP_PARAM && self->values ? self->values[node->index]
                                                  : NAN;
}

static Precedence precedence_of(const Printer *self, const Node *node) {
    if (infix_of(node->op)) return infix_of(node->op)->precedence;
    if (node->op == OP_NEGATE || (number_of(self, node) < 0 && !self->drops_minus))
        return BINDS_SIGN;
    return node->op == OP_NOT ? BINDS_NOT : BINDS_ATOM;
}

static bool starts_negative(const Printer *self, int index) {
    const Node *node = node_at(&self->system->graph, index);
    while (node->op == OP_MUL || node->op == OP_DIV)
        node = node_at(&self->system->graph, node->a);
    return number_of(self, node) < 0;
}

/* A chain such as a + b - c is printed in a loop, as it is as deep as it is long. */
static void print_chain(Printer *self, int index, Precedence own) {
    const Graph *graph = &self->system->graph;
    Arena *arena = self->text->arena;
    bool chains = own != BINDS_POWER && own != BINDS_COMPARISON;
    int *links = nullptr, count = 0;
    do {
        if (!PUSH(arena, links, count, index)) return;
        index = node_at(graph, index)->a;
    } while (chains && precedence_of(self, node_at(graph, index)) == own);
    print_node(self, index, own + 1);
    while (count-- > 0) {
        const Node *node = node_at(graph, links[count]);
        self->drops_minus = own == BINDS_SUM && starts_negative(self, node->b);
        const char *sign = !self->drops_minus   ? infix_of(node->op)->text
                           : node->op == OP_ADD ? "-"
                                                : "+";
        text_add(self->text, own > BINDS_SUM ? "%s" : " %s ", sign);
        print_node(self, node->b,
                   own == BINDS_POWER     ? BINDS_SIGN
                   : own == BINDS_PRODUCT ? BINDS_POWER
                                          : own + 1);
    }
    arena_release(arena, links);
}

static void print_call(Printer *self, const Node *node) {
    const System *system = self->system;
    const Function *function = FUNCTIONS;
    while (function->name && function->op != node->op)
        function++;
    text_add(self->text, "%s(",
             function->name
                 ? function->name
                 : name_in_equations(self->text->arena, system->tables[node->index].name));
    /* A list and a long min or max both lean left. */
    bool folds = node->op == OP_MIN || node->op == OP_MAX;
    int *reversed = nullptr, count = 0, rest = node->a;
    for (int i = OPERANDS - 1; i > 0; i--)
        if (node->operands[i] != NO_NODE)
            (void)PUSH(self->text->arena, reversed, count, node->operands[i]);
    for (; rest != NO_NODE && node_at(&system->graph, rest)->op == (folds ? node->op : OP_LIST);
         rest = node_at(&system->graph, rest)->a)
        (void)PUSH(self->text->arena, reversed, count, node_at(&system->graph, rest)->b);
    if (rest != NO_NODE) (void)PUSH(self->text->arena, reversed, count, rest);
    while (count-- > 0) {
        print_node(self, reversed[count], BINDS_OR);
        text_add(self->text, "%s", count ? ", " : ")");
    }
    arena_release(self->text->arena, reversed);
}

/* nullptr if it has none. */
static const char *name_of(const Printer *self, const Node *node) {
    const System *system = self->system;
    Arena *arena = self->text->arena;
    switch (node->op) {
    case OP_TIME: return "t";
    case OP_PI: return "pi";
    case OP_STATE: return state_in_equations(arena, system, node->index);
    case OP_INPUT: return name_in_equations(arena, system->inputs[node->index].name);
    case OP_DOSE: return name_in_equations(arena, system->dose_columns.at[node->index]);
    case OP_PARAM: return name_in_equations(arena, system->params[node->index].name);
    case OP_COLUMN: return name_in_equations(arena, system->outputs[node->index].name);
    case OP_NAMED: return name_in_equations(arena, system->definitions[node->index].name);
    default: return nullptr;
    }
}

static void print_node(Printer *self, int index, int least) {
    const Node *node = node_at(&self->system->graph, index);
    Precedence own = precedence_of(self, node);
    double number = self->drops_minus ? -number_of(self, node) : number_of(self, node);
    if (own < least) text_add(self->text, "(");
    if (!isnan(number)) {
        self->drops_minus = false;
        if (node->op == OP_NUMBER)
            text_add(self->text, "%s", exact_number(number).text);
        else
            text_add(self->text, "%.6g", number);
    } else if (name_of(self, node)) {
        text_add(self->text, "%s", name_of(self, node));
    } else if (infix_of(node->op)) {
        print_chain(self, index, own);
    } else if (node->op == OP_NEGATE || node->op == OP_NOT) {
        text_add(self->text, "%s", node->op == OP_NOT ? "not " : "-");
        print_node(self, node->a, own + 1);
    } else {
        print_call(self, node);
    }
    if (own < least) text_add(self->text, ")");
}

const char *expression_text(Arena *arena, const System *system, int node) {
    Text text = {.arena = arena};
    print_node(&(Printer){&text, system}, node, BINDS_OR);
    return text_string(&text);
}

const char *factor_text(Arena *arena, const System *system, int node) {
    Text text = {.arena = arena};
    print_node(&(Printer){&text, system}, node, BINDS_PRODUCT);
    return text_string(&text);
}

/* `format` has at most one %s, for `name`. */
static void print_part(Printer *self, const char *format, const char *name, int node) {
    if (node == NO_NODE) return;
    text_add(self->text, format, name);
    print_node(self, node, BINDS_OR);
}

void print_statement(Text *text, const System *system, Statement statement, const double *values) {
    Printer self = {text, system, values};
    Arena *arena = text->arena;
    int at = statement.index;
    switch (statement.kind) {
    case STATEMENT_LET:
        print_part(&self, system->definitions[at].constant ? "const %s = " : "let %s = ",
                   name_in_equations(arena, system->definitions[at].name),
                   system->definitions[at].value);
        break;
    case STATEMENT_RATE:
        print_part(&self, "%s' = ", state_in_equations(arena, system, at), system->states[at].rate);
        break;
    case STATEMENT_START:
        text_add(text, isnan(system->start_time) ? "start %s" : "%s",
                 state_in_equations(arena, system, at));
        print_part(&self, isnan(system->start_time) ? " = " : "(%s) = ",
                   exact_number(system->start_time).text, system->states[at].start);
        break;
    case STATEMENT_OBSERVE:
        print_part(&self, "observe %s = ", name_in_equations(arena, system->outputs[at].name),
                   system->outputs[at].value);
        break;
    case STATEMENT_WHEN:
        print_part(&self, "%swhen ", system->events[at].joins ? "also " : "",
                   system->events[at].condition);
        if (system->events[at].from_start) text_add(text, " from start");
        if (system->events[at].undoable) text_add(text, " unless undone");
        for (int i = 0; i < system->events[at].reset_count; i++) {
            Reset reset = system->events[at].resets[i];
            print_part(&self,
                       i ? ", %s = " : ": %s = ", state_in_equations(arena, system, reset.state),
                       reset.value);
        }
        break;
    case STATEMENT_DOSE:
        print_part(&self, "dose ", "", system->doses[at].amount);
        text_add(text, " into %s", state_in_equations(arena, system, system->doses[at].state));
        print_part(&self, " after ", "", system->doses[at].lag);
        print_part(&self, " over ", "", system->doses[at].duration);
    }
    text_add(text, "\n");
}

static void print_bounds(Text *text, Bounds bounds) {
    if (isfinite(bounds.low)) text_add(text, " > %s", exact_number(bounds.low).text);
    if (isfinite(bounds.high)) text_add(text, " < %s", exact_number(bounds.high).text);
}

static void print_prior(Text *text, Prior prior) {
    text_add(text, " prior %s", prior.law->name);
    for (int a = 0; a < prior.law->arguments; a++)
        text_add(text, "%s%s", a ? ", " : "(", exact_number(prior.arguments[a]).text);
    if (prior.law->arguments) text_add(text, ")");
}

static bool share_a_line(const State *a, const State *b) {
    return a->hidden == b->hidden && a->bounds.low == b->bounds.low &&
           a->bounds.high == b->bounds.high;
}

static void print_variables(Text *text, const System *system) {
    static const char *const INTERPOLATIONS[] = {"", " linear", " smooth"};
    for (int i = 0; i < system->state_count; i++) {
        const State *state = system->states + i;
        const char *word = state->hidden ? "hidden " : "state ";
        text_add(text, "%s%s", i && share_a_line(state - 1, state) ? ", " : word,
                 state_in_equations(text->arena, system, i));
        if (i + 1 < system->state_count && share_a_line(state, state + 1)) continue;
        print_bounds(text, state->bounds);
        text_add(text, "\n");
    }
    for (int i = 0; i < system->input_count; i++)
        text_add(text, "input %s%s\n", name_in_equations(text->arena, system->inputs[i].name),
                 INTERPOLATIONS[system->inputs[i].interpolation]);
}

static void print_table(Text *text, const Lookup *table) {
    text_add(text, "table %s = ", name_in_equations(text->arena, table->name));
    for (int i = 0; i < table->count; i++)
        text_add(text, "(%s, %s)%s", exact_number(table->x[i]).text, exact_number(table->y[i]).text,
                 i + 1 == table->count       ? "\n"
                 : (i + 1) % POINTS_PER_LINE ? ", "
                                             : ",\n    ");
}

static void print_term(Text *text, const System *system, const Term *term) {
    text_add(text, "inject %s", expression_text(text->arena, system, term->value));
    if (term->layer > 0) text_add(text, " at %d", term->layer);
    if (term->layer < 0) text_add(text, " at %s", term->layer == LAYER_ALL ? "all" : "direct");
    text_add(text, "\n");
}

void print_noise(Text *text, const System *system, int output) {
    Noise noise = system->outputs[output].noise;
    text_add(text, "noise %s = %s", name_in_equations(text->arena, system->outputs[output].name),
             noise.law->name);
    for (int a = 0; a < noise.law->arguments; a++)
        print_part(&(Printer){text, system}, a ? ", " : "(", "", noise.arguments[a]);
    text_add(text, "%s\n", noise.law->arguments ? ")" : "");
}

static void print_reports(Text *text, const System *system) {
    int count = 0;
    for (int i = 0; i < system->definition_count; i++)
        if (system->definitions[i].reported)
            text_add(text, "%s%s", count++ ? ", " : "report ",
                     name_in_equations(text->arena, system->definitions[i].name));
    if (count) text_add(text, "\n");
}

void print_disturbance(Text *text, const System *system, int index) {
    Disturbance own = system->disturbances[index];
    Printer self = {text, system};
    print_part(&self, own.measured ? "disturb measured %s = " : "disturb %s = ",
               own.measured ? name_in_equations(text->arena, system->outputs[own.target].name)
                            : state_in_equations(text->arena, system, own.target),
               own.size);
    print_part(&self, " over ", "", own.time);
    text_add(text, "\n");
}

void print_system(Text *text, const System *system, const ParamText *params) {
    print_variables(text, system);
    for (int i = 0; i < system->table_count; i++)
        print_table(text, system->tables + i);
    for (int i = 0; i < system->definition_count; i++)
        if (system->definitions[i].constant)
            print_statement(text, system, (Statement){STATEMENT_LET, i}, nullptr);
    for (int i = 0; i < system->param_count; i++) {
        const Param *param = system->params + i;
        text_add(text, "param %s", name_in_equations(text->arena, param->name));
        if (params || param->guessed)
            text_add(text, " = %s", params ? params[i].value : exact_number(param->initial).text);
        print_bounds(text, param->bounds);
        if (param->prior.law) print_prior(text, param->prior);
        if (param->effect != NONE)
            text_add(text, " per %s%s",
                     param->group ? name_in_equations(text->arena, param->group) : "run",
                     param->unshrunk ? " free" : "");
        text_add(text, "%s\n", params ? params[i].comment : "");
    }
    for (int i = 0; i < system->term_count; i++)
        print_term(text, system, system->terms + i);
    for (int i = 0; i < system->statement_count; i++)
        print_statement(text, system, system->statements[i], nullptr);
    if (system->steady) text_add(text, "start steady\n");
    if (system->rests != NO_NODE)
        text_add(text, "steady where %s\n", expression_text(text->arena, system, system->rests));
    for (int j = 0; j < system->output_count; j++)
        if (system->outputs[j].noise.law) print_noise(text, system, j);
    for (int d = 0; d < system->disturbance_count; d++)
        print_disturbance(text, system, d);
    print_reports(text, system);
}
