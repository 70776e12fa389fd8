/* Expressions, by recursive descent. */
#include "language/parser.h"

#include "base/numbers.h"

#include <string.h>

static int build_log10(Tape *tape, const int *x) {
    return tape_affine(tape, M_LOG10E, tape_unary(tape, OP_LOG, x[0]), 0);
}
static int build_log2(Tape *tape, const int *x) {
    return tape_affine(tape, M_LOG2E, tape_unary(tape, OP_LOG, x[0]), 0);
}
static int build_sigmoid(Tape *tape, const int *x) {
    return tape_sigmoid(tape, x[0]);
}
static int build_ceil(Tape *tape, const int *x) {
    return tape_affine(tape, -1, tape_unary(tape, OP_FLOOR, tape_affine(tape, -1, x[0], 0)), 0);
}
/* 0 below zero, and 1 from zero on. */
static int build_step(Tape *tape, const int *x) {
    int sign = tape_unary(tape, OP_SIGN, x[0]);
    return tape_affine(tape, 1, tape_binary(tape, OP_MIN, sign, tape_number(tape, 0)), 1);
}
static int build_mod(Tape *tape, const int *x) {
    int whole = tape_unary(tape, OP_FLOOR, tape_binary(tape, OP_DIV, x[0], x[1]));
    return tape_binary(tape, OP_SUB, x[0], tape_binary(tape, OP_MUL, whole, x[1]));
}

static const struct Function {
    const char *name;
    int arguments;
    Op op;
    int (*build)(Tape *tape, const int *arguments);
} FUNCTIONS[] = {{"sqrt", 1, .op = OP_SQRT},
                 {"exp", 1, .op = OP_EXP},
                 {"log", 1, .op = OP_LOG},
                 {"ln", 1, .op = OP_LOG},
                 {"log10", 1, .build = build_log10},
                 {"log2", 1, .build = build_log2},
                 {"sin", 1, .op = OP_SIN},
                 {"cos", 1, .op = OP_COS},
                 {"tan", 1, .op = OP_TAN},
                 {"asin", 1, .op = OP_ASIN},
                 {"acos", 1, .op = OP_ACOS},
                 {"atan", 1, .op = OP_ATAN},
                 {"sinh", 1, .op = OP_SINH},
                 {"cosh", 1, .op = OP_COSH},
                 {"tanh", 1, .op = OP_TANH},
                 {"sigmoid", 1, .build = build_sigmoid},
                 {"abs", 1, .op = OP_ABS},
                 {"sign", 1, .op = OP_SIGN},
                 {"step", 1, .build = build_step},
                 {"floor", 1, .op = OP_FLOOR},
                 {"ceil", 1, .build = build_ceil},
                 {"mod", 2, .build = build_mod},
                 {"pow", 2, .op = OP_POW},
                 {"min", 2, .op = OP_MIN},
                 {"max", 2, .op = OP_MAX},
                 {"atan2", 2, .op = OP_ATAN2},
                 {"net", 0, .op = OP_NET}};

static const struct Function *find_function(const Parser *parser, const Token *name) {
    const char *names[COUNT_OF(FUNCTIONS)];
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++)
        names[i] = FUNCTIONS[i].name;
    Names all = {names, COUNT_OF(FUNCTIONS)};
    int found = names_find(all, name->name);
    if (found >= 0) return FUNCTIONS + found;
    if (find_symbol(parser, name->name))
        error_at(parser->err, name, "'%s' is not a function; to multiply, write %s*(...)",
                 name->name, name->name);
    else
        error_at(parser->err, name, "unknown function '%s'%s", name->name,
                 suggest_name(all, name->name).text);
    return nullptr;
}

bool call_net(Parser *parser, const int *arguments, int count, int *node) {
    Equations *eq = parser->equations;
    int index = 0;
    while (index < eq->net_count &&
           (eq->nets[index].argument_count != count ||
            memcmp(eq->nets[index].arguments, arguments, count * sizeof *arguments) != 0))
        index++;
    if (index == eq->net_count &&
        !PUSH(parser->arena, eq->nets, eq->net_count,
              (Net){.arguments = CLONE(parser->arena, int, arguments, count),
                    .argument_count = count}))
        return fail_memory(parser->err);
    Uses uses = {};
    for (int i = 0; i < count; i++)
        uses = uses_union(uses, eq->tape.nodes[arguments[i]].uses);
    *node = tape_net(&eq->tape, index, eq->nets[index].outputs++, uses);
    return true;
}

[[nodiscard]] static bool parse_call(Parser *parser, int *node) {
    Tape *tape = &parser->equations->tape;
    const Token *name = parser->token;
    const struct Function *function = find_function(parser, name);
    if (!function) return false;
    parser->token += 2;
    int arguments[MAX_STATES + MAX_INPUTS + 1] = {}, count = 0;
    do {
        if (count == COUNT_OF(arguments))
            return fail_at(parser->err, name, "more than %d arguments", count);
        if (!parse_expression(parser, arguments + count++)) return false;
    } while (accept(parser, ','));
    if (!expect(parser, ')', "',' or ')'")) return false;

    if (function->op == OP_NET) return call_net(parser, arguments, count, node);
    bool folds = function->op == OP_MIN || function->op == OP_MAX;
    if (count != function->arguments && !(folds && count > 2))
        return fail_at(parser->err, name, "%s takes %s", name->name,
                       counted((size_t)function->arguments, "argument").text);
    *node = function->build ? function->build(tape, arguments)
            : count == 1    ? tape_unary(tape, function->op, arguments[0])
                            : arguments[0];
    for (int i = 1; i < count && !function->build; i++)
        *node = tape_binary(tape, function->op, *node, arguments[i]);
    return true;
}

[[nodiscard]] static bool parse_variable(Parser *parser, int *node) {
    Tape *tape = &parser->equations->tape;
    Token place = *parser->token;
    const char *name;
    int primes;
    if (!parse_primed_name(parser, &name, &primes)) return false;
    if (primes) name = text_format(parser->arena, "%s%.*s", name, primes, "''''");
    place.end = parser->token[-1].end;

    Symbol *symbol = find_symbol(parser, name);
    if (symbol && !is_word(&place, "t")) {
        if (symbol->resolving) return fail_at(parser->err, &place, "'%s' depends on itself", name);
        return symbol_value(parser, symbol, node);
    }
    if (primes)
        return fail_at(parser->err, &place,
                       "%s is not a state: that needs an equation for %s'. To reuse a rate, name "
                       "it with 'let'",
                       name, name);
    if (is_word(&place, "t"))
        *node = tape_leaf(tape, OP_TIME, 0);
    else if (is_word(&place, "pi") || is_word(&place, "\u03c0"))
        *node = tape_number(tape, M_PI);
    else
        return fail_at(parser->err, &place, "unknown name '%s'%s", name,
                       suggest_name(parser->names, name).text);
    return true;
}

[[nodiscard]] static bool parse_atom(Parser *parser, int *node) {
    const Token *token = parser->token;
    if (accept(parser, TOKEN_NUMBER)) {
        *node = tape_number(&parser->equations->tape, token->number);
        return true;
    }
    if (token->kind == TOKEN_NAME)
        return token[1].kind == '(' ? parse_call(parser, node) : parse_variable(parser, node);
    return expect(parser, '(', "a number, a name or '('") && parse_expression(parser, node) &&
           expect(parser, ')', "')'");
}

/* -x^2 is -(x^2), and a^b^c is a^(b^c). */
[[nodiscard]] static bool parse_factor(Parser *parser, int *node) {
    Tape *tape = &parser->equations->tape;
    if (parser->depth++ > MAX_NESTING)
        return fail_at(parser->err, parser->token, "nested more than %d deep", MAX_NESTING);
    int exponent;
    if (accept(parser, '-')) {
        if (!parse_factor(parser, node)) return false;
        *node = tape_affine(tape, -1, *node, 0);
    } else if (accept(parser, '+')) {
        if (!parse_factor(parser, node)) return false;
    } else if (!parse_atom(parser, node)) {
        return false;
    } else if (accept(parser, '^')) {
        if (!parse_factor(parser, &exponent)) return false;
        *node = tape_binary(tape, OP_POW, *node, exponent);
    }
    parser->depth--;
    return true;
}

[[nodiscard]] static bool parse_product(Parser *parser, int *node) {
    if (!parse_factor(parser, node)) return false;
    for (int right; parser->token->kind == '*' || parser->token->kind == '/';) {
        Op op = parser->token++->kind == '*' ? OP_MUL : OP_DIV;
        if (!parse_factor(parser, &right)) return false;
        *node = tape_binary(&parser->equations->tape, op, *node, right);
    }
    return true;
}

bool parse_expression(Parser *parser, int *node) {
    if (!parse_product(parser, node)) return false;
    for (int right; parser->token->kind == '+' || parser->token->kind == '-';) {
        Op op = parser->token++->kind == '+' ? OP_ADD : OP_SUB;
        if (!parse_product(parser, &right)) return false;
        *node = tape_binary(&parser->equations->tape, op, *node, right);
    }
    return arena_ok(parser->arena, parser->err);
}

bool parse_constant(Parser *parser, double *value) {
    const Token *place = parser->token;
    int node;
    if (!parse_expression(parser, &node)) return false;
    const Node *result = parser->equations->tape.nodes + node;
    *value = result->number;
    return (result->op == OP_NUMBER && isfinite(*value)) ||
           fail_at(parser->err, place, "this must be a finite constant");
}

[[nodiscard]] static bool parse_definition(Parser *parser, const Symbol *symbol, int *node) {
    if (symbol->kind == SYMBOL_PARAM) {
        Param *param = parser->equations->params + symbol->index;
        bool ok = parse_param(parser, param);
        *node = param->value;
        return ok;
    }
    if (!expect(parser, '=', "'='")) return false;
    if (!symbol->constant) return parse_expression(parser, node);
    double value;
    if (!parse_constant(parser, &value)) return false;
    *node = tape_number(&parser->equations->tape, value);
    return true;
}

bool symbol_value(Parser *parser, Symbol *symbol, int *node) {
    if (symbol->value == NO_NODE) {
        const Token *resume = parser->token;
        parser->token = symbol->definition;
        symbol->resolving = true;
        if (!parse_definition(parser, symbol, &symbol->value)) return false;
        if (!accept(parser, ',') && !expect(parser, TOKEN_END, "an operator or the line's end"))
            return false;
        symbol->resolving = false;
        parser->token = resume;
    }
    *node = symbol->value;
    return true;
}
