#include "discover/laws.h"

#include "language/parse.h"
#include "system/expand.h"

/* What the data must show of a law's variables. */
typedef enum : int {
    ANY,
    AMOUNT,   /* none is below 0 by more than noise could put it */
    POSITIVE, /* none comes to 0 */
    SIGNED,
    PURE /* without a unit, as far as its size can say */
} Domain;

typedef struct {
    const char *text;
    Domain domain;
    double surprise;

} LawRow;

/* A surprise is 1 for the laws of a first course, 2 for those of a field's own textbooks, and 3 for
 * the rest. Those with no constants come first. A law of two variables keeps its form when they
 * change places. */
static const LawRow LAWS[] = {
    {"1/x", POSITIVE, 2},
    {"1/x^2", POSITIVE, 3},
    {"sqrt(abs(x))", AMOUNT, 2},
    {"log(abs(x))", POSITIVE, 2},
    {"abs(x)", SIGNED, 2},
    {"sin(x)", PURE, 1},
    {"cos(x)", PURE, 2},
    {"tan(x)", PURE, 3},
    {"1/tan(x)", PURE, 3},
    {"exp(x)", PURE, 3},
    {"exp(-x)", PURE, 3},
    {"sin(x - y)", PURE, 2},
    {"cos(x - y)", PURE, 3},
    {"abs(x)^p", AMOUNT, 2},
    {"exp(a*x)", ANY, 2},
    {"exp(a*x + b*y)", ANY, 3},
    {"exp(-E/x)", POSITIVE, 2},        /* Arrhenius */
    {"exp(a*x/(1 + x/T))", AMOUNT, 3}, /* the same, from another zero */
    {"1/(K + x)", AMOUNT, 1},          /* Michaelis and Menten, Monod, Holling */
    {"1/(K^2 + x^2)", ANY, 1},         /* Hill */
    {"1/(K^n + abs(x)^n)", AMOUNT, 2},
    {"abs(x)^n/(K^n + abs(x)^n)", AMOUNT, 2},
    {"1/(K + x + x^2/L)", AMOUNT, 3}, /* Haldane */
    {"1/(x + r*y)", POSITIVE, 3},
    {"1/(K + x + r*y)", AMOUNT, 3},
    {"tanh(s*x)", SIGNED, 2}, /* saturation, and dry friction */
    {"sigmoid(g*x + d)", ANY, 2},
    {"sigmoid(g*x + b*y + d)", ANY, 2},
    {"abs(x - m)", ANY, 3}, /* limits and dead zones */
    {"sin(w*x)", ANY, 2},
    {"cos(w*x)", ANY, 3},
    {"sin(w*x + phase)", ANY, 3}, /* see laws_wave */
};

typedef enum : int {
    NUMBER,
    LIKE_X,
    PER_X,
    PER_Y,
    X_PER_Y,
    WITHIN_X, /* a share of the way from its lowest value to its highest */
    SHIFT     /* it is added to what the slopes give at the variables' means */
} Unit;

typedef struct {
    const char *name;
    Unit unit;
    bool positive;
    double most; /* in size */
    int count;
    double grid[12];
} Constant;

static const Constant CONSTANTS[] = {
    {"K", LIKE_X, true, INFINITY, 4, {0.04, 0.15, 0.4, 1}},
    {"L", LIKE_X, true, INFINITY, 1, {0.5}},
    {"T", LIKE_X, true, INFINITY, 1, {2}},
    {"E", LIKE_X, true, 200, 3, {1, 4, 16}},
    {"p", NUMBER, false, 8, 3, {-0.5, 0.7, 1.5}},
    {"n", NUMBER, true, 20, 1, {3.5}},
    {"r", X_PER_Y, true, INFINITY, 2, {0.4, 2.5}},
    {"a", PER_X, false, 30, 4, {-5, -1.5, 1.5, 5}},
    {"g", PER_X, false, 100, 4, {-12, -4, 4, 12}},
    {"s", PER_X, true, 100, 3, {3, 10, 50}},
    {"w", PER_X, true, 300, 10, {3, 5, 7, 9, 11, 13, 16, 19, 22, 25}},
    {"b", PER_Y, false, 100, 2, {-4, 4}},
    {"m", WITHIN_X, false, INFINITY, 4, {0.2, 0.4, 0.6, 0.8}},
    {"d", SHIFT, false, INFINITY, 3, {-2, 0, 2}},
    {"phase", SHIFT, false, INFINITY, 2, {0, M_PI_2}},
};

[[nodiscard]] static bool parse_laws(Arena *arena, System *system, Error *err) {
    Text text = {.arena = arena};
    text_add(&text, "x' = 0; y' = 0\n");
    for (int i = 0; i < COUNT_OF(CONSTANTS); i++)
        text_add(&text, "param %s = 1%s\n", CONSTANTS[i].name, CONSTANTS[i].positive ? " > 0" : "");
    for (int i = 0; i < COUNT_OF(LAWS); i++)
        text_add(&text, "let law%d = %s\n", i, LAWS[i].text);
    Source source = {.name = "the laws", .text = text_string(&text)};
    return arena_ok(arena, err) && system_parse(arena, &source, 1, (Declarations){}, system, err);
}

static Law compile_law(const System *system, const Kernels *kernels, int index) {
    Arena *arena = system->graph.arena;
    Law law = {system->definitions[index].value, .surprise = LAWS[index].surprise};
    bool variables[2] = {}, read[COUNT_OF(CONSTANTS)] = {};
    int params[COUNT_OF(CONSTANTS)] = {};
    arena->failed |= !system_mark_leaves(system, law.node, OP_STATE, variables) ||
                     !system_mark_leaves(system, law.node, OP_PARAM, read);
    Graph graph = graph_new(arena);
    Expansion expansion = expansion_new(&graph, system, 0);
    law.variables = 1 + variables[1];
    law.periodic = strstr(LAWS[index].text, "sin") || strstr(LAWS[index].text, "cos") ||
                   strstr(LAWS[index].text, "tan(");
    for (int i = 0; i < COUNT_OF(CONSTANTS); i++)
        if (read[i]) {
            params[i] = graph_leaf(&graph, OP_THETA, law.constant_count);
            law.params[law.constant_count++] = i;
        }
    expansion.params = params;
    if (arena->failed) return law;
    law.values = tabulator_new(kernels, &graph, (Tabulation){2, .by_theta = true},
                               &(int){expand(&expansion, law.node)}, 1);
    return law;
}

bool laws_make(Arena *arena, const Kernels *kernels, Laws *laws, Error *err) {
    *laws = (Laws){.at = NEW(arena, Law, COUNT_OF(LAWS)), .count = COUNT_OF(LAWS)};
    if (!parse_laws(arena, &laws->system, err)) return false;
    for (int i = 0; i < laws->count; i++)
        laws->at[i] = compile_law(&laws->system, kernels, i);
    return arena_ok(arena, err);
}

static double size_of(const Moments *x) {
    return fmax(x->high, -x->low);
}

static bool is_within(Domain domain, const Moments *x) {
    constexpr double NOISE = 0.05;
    constexpr double LEAST_PURE_RANGE = 0.5;
    constexpr double MOST_PURE = 300;
    switch (domain) {
    case AMOUNT: return x->low > -NOISE * x->high;
    case POSITIVE: return x->low > 0;
    case SIGNED: return fmin(x->high, -x->low) > NOISE * size_of(x);
    case PURE: return x->high - x->low > LEAST_PURE_RANGE && size_of(x) < MOST_PURE;
    default: return true;
    }
}

bool law_suits(int law, const Moments *x, const Moments *y) {
    return x->high > x->low && y->high > y->low && is_within(LAWS[law].domain, x) &&
           is_within(LAWS[law].domain, y);
}

static double unit_size(Unit unit, const Moments *x, const Moments *y) {
    switch (unit) {
    case LIKE_X: return size_of(x);
    case WITHIN_X: return x->high - x->low;
    case PER_X: return 1 / (x->high - x->low);
    case PER_Y: return 1 / (y->high - y->low);
    case X_PER_Y: return size_of(x) / size_of(y);
    default: return 1;
    }
}

bool law_start(const Laws *laws, Factor *factor, const Moments *x, const Moments *y, int index) {
    const Law *law = laws->at + factor->law;
    double at_means = 0;
    for (int i = 0; i < law->constant_count; i++) {
        const Constant *constant = CONSTANTS + law->params[i];
        double *value = factor->constants + i;
        *value = constant->grid[index % constant->count] * unit_size(constant->unit, x, y);
        factor->limits[i] = rounded(constant->most * unit_size(constant->unit, x, y), 1);
        index /= constant->count;
        if (constant->unit == WITHIN_X) *value += x->low;
        if (constant->unit == SHIFT) *value -= at_means;
        at_means += *value * (constant->unit == PER_Y ? y : x)->mean;
    }
    return index == 0;
}

Factor laws_wave(int variable, double frequency, double phase) {
    return (Factor){COUNT_OF(LAWS) - 1,
                    variable,
                    variable,
                    {frequency, remainder(phase, 2 * M_PI)},
                    {INFINITY, INFINITY}};
}

void law_move(const Laws *laws, Factor *factor, int constant, double step) {
    double *value = factor->constants + constant;
    *value = is_bounded(law_constant(laws, factor->law, constant)->bounds)
                 ? *value * exp(clamp(step / *value, -2, 2))
                 : *value + step;
    if (laws->at[factor->law].periodic &&
        CONSTANTS[laws->at[factor->law].params[constant]].unit == SHIFT)
        *value = remainder(*value, 2 * M_PI);
    *value = clamp(*value, -factor->limits[constant], factor->limits[constant]);
}

void law_tabulate(const Laws *laws, const Factor *factor, const double *x, const double *y,
                  size_t points, double *table) {
    Tabulator values = laws->at[factor->law].values;
    int rows[1 + LAW_CONSTANTS] = {values.rows[0]};
    for (int e = 0; e < values.jacobian.count; e++)
        rows[1 + values.sources[e].index] = values.rows[1 + e];
    values.rows = rows;
    tabulate(&values, factor->constants, (const double *[]){x, y}, points, table);
}

static int write_node(const System *from, int index, System *to, const int *variables,
                      const int *params) {
    if (index == NO_NODE) return NO_NODE;
    const Node *node = node_at(&from->graph, index);
    if (node->op == OP_NUMBER) return graph_number(&to->graph, node->number);
    if (node->op == OP_STATE) return variables[node->index];
    if (node->op == OP_PARAM) return params[node->index];
    int a = write_node(from, node->a, to, variables, params);
    int b = write_node(from, node->b, to, variables, params);
    return graph_written(&to->graph, node->op, a, b, NO_NODE);
}

int law_write(const Laws *laws, int law, System *system, const int variables[2],
              const int *constants) {
    int params[COUNT_OF(CONSTANTS)] = {};
    for (int i = 0; i < laws->at[law].constant_count; i++)
        params[laws->at[law].params[i]] = constants[i];
    return write_node(&laws->system, laws->at[law].node, system, variables, params);
}
