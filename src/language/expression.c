/* Expressions, by precedence climbing. */
#include "language/parser.h"

#include "base/numbers.h"

#include <string.h>

[[nodiscard]] static bool parse_binding(Parser *parser, int least, int *node);

static int written(Parser *parser, Op op, int a, int b) {
    return graph_written(&parser->system->graph, op, a, b, NO_NODE);
}

/* Any number but 0 is true. */
static int as_condition(Parser *parser, int node) {
    Op op = system_node(parser->system, node)->op;
    bool logical = op_compares(op) || op == OP_AND || op == OP_OR || op == OP_NOT || op == OP_STEP;
    return logical ? node : written(parser, OP_UNEQUAL, node, ZERO);
}

[[nodiscard]] static bool find_function(const Parser *parser, const Token *name,
                                        Function *function) {
    const Symbol *symbol = find_symbol(parser, name->name);
    Names all = {};
    *function = (Function){name->name, 1, OP_TABLE};
    if (symbol && symbol->kind == SYMBOL_TABLE) return true;
    for (const Function *known = FUNCTIONS; known->name; known++)
        if (!strcmp(known->name, name->name)) return *function = *known, true;
    if (symbol)
        return fail_at(parser->err, name, "'%s' is not a function; to multiply, write %s*(...)",
                       name->name, name->name);
    for (const Function *known = FUNCTIONS; known->name; known++)
        names_add(parser->arena, &all, known->name);
    return fail_at(parser->err, name, "unknown function '%s'%s", name->name,
                   suggest_name(all, name->name).text);
}

[[nodiscard]] static bool check_delay(Parser *parser, const Token *name, const int *arguments) {
    Op source = system_node(parser->system, arguments[0])->op;
    if (source != OP_STATE && source != OP_INPUT)
        return fail_at(
            parser->err, name,
            "delay takes a state or an input; for f(x) as it was, write f(delay(x, lag))");
    if (node_at(&parser->system->graph, arguments[1])->uses & ~USES_THETA)
        return fail_at(parser->err, name, "a delay's lag may only read params and constants");
    return true;
}

[[nodiscard]] static bool parse_call(Parser *parser, int *node) {
    Graph *graph = &parser->system->graph;
    const Token *name = parser->token;
    Function function;
    int *arguments = nullptr, count = 0;
    if (!find_function(parser, name, &function)) return false;
    parser->token += 2;
    do {
        if (!parse_expression(parser, node)) return false;
        if (!PUSH(parser->arena, arguments, count, *node)) return fail_memory(parser->err);
    } while (accept(parser, ','));
    if (!expect(parser, ')', "',' or ')'")) return false;
    bool folds = function.op == OP_MIN || function.op == OP_MAX;
    if (function.arguments && count != function.arguments && !(folds && count > 2))
        return fail_at(parser->err, name, "%s takes %s", name->name,
                       counted((size_t)function.arguments, "argument").text);
    if (function.op == OP_DELAY && !check_delay(parser, name, arguments)) return false;
    switch (function.op) {
    case OP_NET: *node = system_call_net(parser->system, arguments, count); break;
    case OP_TABLE:
        *node = graph_indexed(graph, OP_TABLE, *node, find_symbol(parser, name->name)->index);
        break;
    case OP_IF:
        *node =
            graph_written(graph, OP_IF, as_condition(parser, arguments[0]), arguments[1], *node);
        break;
    default:
        *node = written(parser, function.op, arguments[0], count > 1 ? arguments[1] : NO_NODE);
        for (int i = 2; i < count; i++)
            *node = written(parser, function.op, *node, arguments[i]);
    }
    arena_release(parser->arena, arguments);
    return true;
}

[[nodiscard]] static bool parse_variable(Parser *parser, int *node) {
    Graph *graph = &parser->system->graph;
    Token place = *parser->token;
    bool primed = parser->token[1].kind == TOKEN_PRIME;
    const char *name;
    if (!parse_primed_name(parser, 0, &name)) return false;
    place.end = parser->token[-1].end;
    int output =
        parser->in_noise && !is_word(&place, "t") ? find_output(parser->system, name) : NONE;
    if (output != NONE) {
        *node = graph_indexed(graph, OP_COLUMN, parser->system->outputs[output].value, output);
        return true;
    }
    Symbol *symbol = is_word(&place, "t") ? nullptr : find_symbol(parser, name);
    if (symbol && symbol->resolving)
        return fail_at(parser->err, &place, "'%s' depends on itself", name);
    if (symbol && symbol->kind == SYMBOL_TABLE)
        return fail_at(parser->err, &place, "'%s' is a table; write %s(...)", name, name);
    if (symbol && !resolve_symbol(parser, symbol)) return false;
    if (symbol)
        *node = symbol->value;
    else if (primed)
        return fail_at(parser->err, &place,
                       "%s is not a state: that needs an equation for %s'. To reuse a rate, name "
                       "it with 'let'",
                       name, name);
    else if (is_word(&place, "t") || is_word(&place, "pi") || is_word(&place, "\u03c0"))
        *node = graph_leaf(graph, is_word(&place, "t") ? OP_TIME : OP_PI, 0);
    else
        return fail_at(parser->err, &place, "unknown name '%s'%s", name,
                       suggest_name(parser->names, name).text);
    return true;
}

/* x(t), for a state or an input. */
[[nodiscard]] static bool is_signal(const Parser *parser, const Token *name) {
    const Symbol *symbol = find_symbol(parser, name->name);
    for (const Function *known = FUNCTIONS; known->name; known++)
        if (!strcmp(known->name, name->name)) return false;
    return symbol && symbol->kind <= SYMBOL_INPUT && is_word(name + 2, "t") && name[3].kind == ')';
}

[[nodiscard]] static bool parse_operand(Parser *parser, int *node) {
    const Token *token = parser->token;
    bool negated = is_word(token, "not") && !find_symbol(parser, "not");
    if (negated || token->kind == '-' || token->kind == '+') {
        parser->token++;
        if (!parse_binding(parser, negated ? BINDS_NOT : BINDS_SIGN, node)) return false;
        if (negated) *node = written(parser, OP_NOT, as_condition(parser, *node), NO_NODE);
        if (token->kind == '-') *node = written(parser, OP_NEGATE, *node, NO_NODE);
        return true;
    }
    if (accept(parser, TOKEN_NUMBER)) {
        *node = graph_number(&parser->system->graph, token->number);
        return true;
    }
    if (token->kind != TOKEN_NAME)
        return expect(parser, '(', "a number, a name or '('") && parse_expression(parser, node) &&
               expect(parser, ')', "')'");
    if (token[1].kind != '(') return parse_variable(parser, node);
    return is_signal(parser, token) ? parse_variable(parser, node) && (parser->token += 3)
                                    : parse_call(parser, node);
}

static const Infix *infix_at(const Token *token) {
    for (const Infix *infix = INFIXES; infix->text; infix++)
        if (token->kind == TOKEN_NAME ? is_word(token, infix->text) : token->kind == infix->token)
            return infix;
    return nullptr;
}

/* -x^2 is -(x^2), a^b^c is a^(b^c), and a < x < b is a < x and x < b. */
[[nodiscard]] static bool parse_binding(Parser *parser, int least, int *node) {
    if (parser->depth++ > MAX_NESTING)
        return fail_at(parser->err, parser->token, "nested more than %d deep", MAX_NESTING);
    if (!parse_operand(parser, node)) return false;
    int compared = NO_NODE, right;
    for (const Infix *infix; (infix = infix_at(parser->token)) && infix->precedence >= least;) {
        parser->token++;
        if (!parse_binding(parser, infix->op == OP_POW ? BINDS_SIGN : infix->precedence + 1,
                           &right))
            return false;
        if (infix->precedence <= BINDS_AND)
            *node = written(parser, infix->op, as_condition(parser, *node),
                            as_condition(parser, right));
        else if (compared != NO_NODE)
            *node = written(parser, OP_AND, *node, written(parser, infix->op, compared, right));
        else
            *node = written(parser, infix->op, *node, right);
        compared = op_compares(infix->op) ? right : NO_NODE;
    }
    parser->depth--;
    return parser_ok(parser);
}

bool parse_expression(Parser *parser, int *node) {
    return parse_binding(parser, BINDS_OR, node);
}

bool parse_condition(Parser *parser, int *node) {
    if (!parse_expression(parser, node)) return false;
    *node = as_condition(parser, *node);
    return true;
}

[[nodiscard]] static bool evaluate_constant(Parser *parser, const Token *place, int node,
                                            double *value) {
    bool varies = node_at(&parser->system->graph, node)->uses;
    int plain = varies ? ZERO : expand(&parser->constants, node);
    *value = varies ? NAN : node_at(parser->constants.graph, plain)->number;
    return isfinite(*value) || fail_at(parser->err, place, "this must be a finite constant");
}

bool parse_constant(Parser *parser, double *value) {
    const Token *place = parser->token;
    int node;
    return parse_binding(parser, BINDS_SUM, &node) && evaluate_constant(parser, place, node, value);
}

bool resolve_symbol(Parser *parser, Symbol *symbol) {
    if (symbol->value != NO_NODE || symbol->kind < SYMBOL_CONST) return true;
    const Token *resume = parser->token;
    int value;
    parser->token = symbol->place + 1;
    symbol->resolving = true;
    if (!expect(parser, '=', "'='") || !parse_expression(parser, &value) ||
        (symbol->kind == SYMBOL_CONST &&
         !evaluate_constant(parser, symbol->place + 2, value, &(double){})) ||
        (!accept(parser, ',') && !expect(parser, TOKEN_END, "an operator or the line's end")))
        return false;
    parser->system->definitions[symbol->index].value = value;
    symbol->value = graph_indexed(&parser->system->graph, OP_NAMED, value, symbol->index);
    symbol->resolving = false;
    parser->token = resume;
    return true;
}
