#include "discover/library.h"

#include "discover/edits.h"
#include "system/expand.h"
#include "system/monomials.h"

constexpr int MOST_TERMS = 900;
constexpr int ROWS_PER_TERM = 2;
constexpr int FEW_VARIABLES = 4;

/* A variable this many scales from zero is centred, or its powers would all look alike. */
constexpr double FAR_FROM_ZERO = 30;
/* Dry friction's jump is spread over this share of the variable's scale. */
constexpr double FRICTION_WIDTH = 0.03;

constexpr Bounds POSITIVE_NUMBERS = {0, INFINITY};

typedef struct {
    Library *library;
    System *system;
    NodeList variables;
    const Moments *values;
    size_t room; /* for terms */
} Maker;

static void add_shaped(Maker *maker, double complexity, int shape, int node) {
    Library *library = maker->library;
    (void)PUSH(maker->system->graph.arena, library->terms, library->count,
               (LibraryTerm){node, complexity, shape, .only_state = NONE});
}

static void add(Maker *maker, double complexity, int node) {
    add_shaped(maker, complexity, NONE, node);
}

static int call(Maker *maker, Op op, int a) {
    return written(maker->system, op, a, NO_NODE);
}

static int with_number(Maker *maker, Op op, int a, double number) {
    return written(maker->system, op, a, graph_number(&maker->system->graph, number));
}

/* As people write it: c*x*y, and not c*(x*y). */
static int times(System *system, int factor, int product) {
    Node node = system->graph.nodes[product];
    return node.op == OP_MUL || node.op == OP_DIV
               ? written(system, node.op, times(system, factor, node.a), node.b)
               : written(system, OP_MUL, factor, product);
}

/* Of many variables, only the powers from the degree at which all products would not fit. */
static void add_polynomials(Maker *maker, int highest) {
    Graph *graph = &maker->system->graph;
    NodeList centred = {};
    for (int v = 0; v < maker->variables.count; v++) {
        const Moments *values = maker->values + v;
        int x = maker->variables.at[v];
        double scale = scale_of(values), grain = pow(10, floor(log10(scale)));
        if (fabs(values->mean) > FAR_FROM_ZERO * scale)
            x = with_number(maker, values->mean > 0 ? OP_SUB : OP_ADD, x,
                            rounded(round(fabs(values->mean) / grain) * grain, 12));
        (void)PUSH(graph->arena, centred.at, centred.count, x);
    }
    add(maker, 0.5, graph_number(graph, 1));
    for (int degree = 1; degree <= highest; degree++) {
        NodeList monomials = {};
        bool products = centred.count <= FEW_VARIABLES ||
                        monomial_count(centred.count, degree) <= (double)maker->room;
        if (products) add_monomials(graph, centred, degree, &monomials);
        for (int v = 0; !products && v < centred.count; v++)
            add_monomials(graph, (NodeList){centred.at + v, 1}, degree, &monomials);
        for (int i = 0; i < monomials.count; i++)
            add(maker, degree - 1, monomials.at[i]);
    }
}

/* Sines and exponentials take their argument as it is, so it must be of the order of 1. */
static bool is_dimensionless(const Moments *values) {
    return values->high - values->low > 0.5 && fmax(values->high, -values->low) < 1000 &&
           scale_of(values) < 100;
}

static void add_periodic_and_exponential(Maker *maker, int v) {
    System *system = maker->system;
    NodeList all = maker->variables;
    int x = all.at[v];
    add(maker, 1.5, call(maker, OP_SIN, x));
    add(maker, 1.5, call(maker, OP_COS, x));
    if (all.count > FEW_VARIABLES) return;
    add(maker, 3, call(maker, OP_SIN, times(system, graph_number(&system->graph, 2), x)));
    if (maker->values[v].high < 10) add(maker, 3, call(maker, OP_EXP, x));
    if (maker->values[v].low > -10) add(maker, 3, call(maker, OP_EXP, call(maker, OP_NEGATE, x)));
    for (int w = 0; w < all.count; w++) {
        if (w > v && is_dimensionless(maker->values + w))
            add(maker, 2.5, call(maker, OP_SIN, written(system, OP_SUB, x, all.at[w])));
        if (w == v || all.count > 3) continue;
        add(maker, 3, times(system, all.at[w], call(maker, OP_SIN, x)));
        add(maker, 3, times(system, all.at[w], call(maker, OP_COS, x)));
    }
}

static void add_functions(Maker *maker) {
    System *system = maker->system;
    bool mechanical = maker->library->regressors->order == SECOND_ORDER;
    for (int v = 0; v < maker->variables.count; v++) {
        int x = maker->variables.at[v], size = call(maker, OP_ABS, x);
        const Moments *values = maker->values + v;
        bool velocity = v < system->state_count && system->states[v].position != NONE;
        if (mechanical && v >= system->state_count) continue; /* a force enters as it is */
        if (velocity) add(maker, 1.5, size); /* friction that differs by direction */
        if (values->low < 0 && values->high > 0 &&
            (velocity || !mechanical)) { /* drag, and dry friction */
            add(maker, 2, times(system, x, size));
            add(maker, 2,
                call(maker, OP_TANH,
                     with_number(maker, OP_DIV, x, rounded(FRICTION_WIDTH * scale_of(values), 1))));
        }
        if (values->low > 0) {
            add(maker, 2.5, call(maker, OP_SQRT, size));
            add(maker, 3, times(system, x, call(maker, OP_LOG, size)));
        }
        if (!velocity && is_dimensionless(values)) add_periodic_and_exponential(maker, v);
    }
}

/* x/(K + x) and x^2/(K^2 + x^2), alone and times another variable, as in uptake and predation. */
static void add_saturating(Maker *maker) {
    Library *library = maker->library;
    System *system = maker->system;
    const char *stem = system_unused_stem(system, system->graph.arena, "K");
    NodeList all = maker->variables;
    for (int v = 0; v < all.count; v++)
        for (int power = 1; power <= 2 && maker->values[v].low > -0.1 * maker->values[v].mean;
             power++) {
            int shape = library->shape_count, x = all.at[v],
                k = add_numbered_param(system, stem, shape + 1, 1, POSITIVE_NUMBERS);
            if (power == 2)
                x = with_number(maker, OP_POW, x, 2), k = with_number(maker, OP_POW, k, 2);
            int term = written(system, OP_DIV, x, written(system, OP_ADD, k, x));
            (void)PUSH(system->graph.arena, library->shapes, library->shape_count,
                       maker->values[v].mean);
            add_shaped(maker, 1 + power, shape, term);
            for (int w = 0; w < all.count; w++)
                if (w != v) add_shaped(maker, 2 + power, shape, times(system, all.at[w], term));
        }
}

static void add_family(Maker *maker, Family family) {
    Library *library = maker->library;
    int count = maker->variables.count;
    add_polynomials(maker, family == FAMILY_POLYNOMIAL ? (count <= 2 ? 5 : 3) : 2);
    int plain = library->count;
    if (family == FAMILY_FUNCTIONS) add_functions(maker);
    if (family == FAMILY_SATURATING) add_saturating(maker);
    if (family > FAMILY_POLYNOMIAL && library->count == plain) library->count = 0;
    for (int v = 0; family == FAMILY_FUNCTIONS && library->count && v < count; v++)
        add(maker, 2, with_number(maker, OP_POW, maker->variables.at[v], 3));
}

static int only_state_of(System *system, int node) {
    bool read[system->state_count] = {};
    int found = NONE;
    system->graph.arena->failed |= !system_mark_leaves(system, node, OP_STATE, read);
    for (int i = 0, count = 0; i < system->state_count; i++)
        if (read[i]) found = count++ ? NONE : i;
    return found;
}

bool library_make(Arena *arena, const Regressors *regressors, Family family, Library *library,
                  Error *err) {
    const Partition *partition = regressors->partition;
    const System *given = partition->problem->system;
    System *system = draft_known_part(arena, regressors->system);
    *library = (Library){regressors, partition, system,
                         .states = NEW(arena, int, regressors->system->state_count)};
    if (!arena_ok(arena, err)) return false;
    Maker maker = {library, system, system_variables(system), regressors->values,
                   min_size(MOST_TERMS, spans_rows(partition->searched) / ROWS_PER_TERM)};
    for (int i = 0; i < system->state_count; i++)
        if (system->states[i].rate == NO_NODE) library->states[library->state_count++] = i;
    add_family(&maker, family);
    for (int i = 0; i < given->term_count && library->count; i++)
        add(&maker, -0.5, given->terms[i].value);
    /* Shapes are searched one by one, each with a whole choice of terms. */
    if ((size_t)library->count > maker.room || (library->shape_count && library_is_large(library)))
        library->count = 0;
    for (int k = 0; k < library->count; k++)
        library->terms[k].only_state = only_state_of(system, library->terms[k].node);
    return arena_ok(arena, err);
}

static void measure_terms(Library *library, const double *table, size_t rows, size_t width) {
    for (int k = 0; k < library->count; k++) {
        Moments squares = {};
        for (size_t row = 0; row < rows; row++)
            if (isfinite(table[row * width + k]))
                moments_add(&squares, square(table[row * width + k]));
        library->terms[k].size = squares.mean > 0 ? sqrt(squares.mean) : 1;
    }
}

double *library_evaluate(Arena *arena, Library *library, Error *err) {
    const Series *series = library->partition->series;
    const System *system = library->system;
    Spans spans = library->partition->searched;
    size_t width = (size_t)library->count + library->state_count, rows = spans_rows(spans),
           n = (size_t)system->state_count;
    Graph graph = graph_new(arena);
    Expansion expansion = expansion_new(&graph, system, 0);
    int *params = NEW(arena, int, system->param_count), *nodes = NEW(arena, int, library->count);
    for (int p = 0, first = system->param_count - library->shape_count;
         params && p < system->param_count; p++)
        params[p] = graph_number(&graph, p < first ? system->params[p].initial
                                                   : library->shapes[p - first]);
    expansion.params = params;
    for (int k = 0; !arena->failed && k < library->count; k++)
        nodes[k] = expand(&expansion, library->terms[k].node);
    double *table = NEW(arena, double, (rows * width)), *values = NEW(arena, double, graph.count),
           *out = table;
    double *point = NEW(arena, double, point_size(system));
    const double *states = library->regressors->path;
    if (!arena_ok(arena, err)) return nullptr;
    for (const Span *span = spans.at; span != spans.at + spans.count; span++)
        for (size_t row = span->begin; row < span->end; row++, out += width, states += n) {
            memcpy(point, states, n * sizeof *point);
            point[latent_count(system)] = series->epoch + series->time[row];
            memcpy(point + latent_count(system) + 1, input_at(series, row),
                   series->inputs * sizeof *point);
            graph_evaluate(&graph, point, nullptr, values);
            for (int k = 0; k < library->count; k++)
                out[k] = values[nodes[k]];
            for (int s = 0; s < library->state_count; s++)
                out[library->count + s] = states[library->states[s]];
        }
    measure_terms(library, table, rows, width);
    return table;
}

double library_unit(const Library *library, int state, int term) {
    const Partition *partition = library->partition;
    int index = library->states[state], output = library->system->states[index].output;
    double rate = output != NONE ? partition->summary->outputs[output].rate
                                 : scale_of(library->regressors->values + index) /
                                       partition->summary->time_scale;
    return rate / library->terms[term].size;
}

bool library_uses_shape(const Library *library, const double *coefficients, int shape) {
    for (int i = 0; i < library->state_count * library->count; i++)
        if (coefficients[i] != 0 && library->terms[i % library->count].shape == shape) return true;
    return false;
}

/* A saturating term, whose one param is its shape. */
static int with_shape(System *system, int index, int shape) {
    if (index == NO_NODE || !(system->graph.nodes[index].uses & USES_THETA)) return index;
    Node node = system->graph.nodes[index];
    if (node.op == OP_PARAM) return shape;
    int a = with_shape(system, node.a, shape);
    return written(system, node.op, a, with_shape(system, node.b, shape));
}

System *library_system(Arena *arena, const Library *library, const double *coefficients,
                       const double *offered, const bool *with_net) {
    System *system = draft_known_part(arena, library->system);
    int shapes[library->shape_count + 1], named = 0;
    if (arena->failed) return nullptr;
    const Param *shape_params =
        library->system->params + (system->param_count -= library->shape_count);
    for (int s = 0; s < library->shape_count; s++)
        if (offered || library_uses_shape(library, coefficients, s))
            shapes[s] = graph_leaf(&system->graph, OP_PARAM,
                                   system_add_param(system, shape_params[s].name,
                                                    library->shapes[s], POSITIVE_NUMBERS));
    const char *stem = system_unused_stem(system, arena, "c");
    for (int s = 0; s < library->state_count; s++) {
        int rate = ZERO;
        for (int k = 0, at = s * library->count; k < library->count; k++, at++) {
            if ((offered ? offered : coefficients)[at] == 0) continue;
            const LibraryTerm *term = library->terms + k;
            double unit = offered ? library_unit(library, s, k) : 1;
            int node = term->shape == NONE ? term->node
                                           : with_shape(system, term->node, shapes[term->shape]);
            int part =
                add_numbered_param(system, stem, ++named, coefficients[at] / unit, UNBOUNDED);
            if (offered) part = written(system, OP_MUL, part, graph_number(&system->graph, unit));
            if (k) part = offered ? written(system, OP_MUL, part, node) : times(system, part, node);
            rate = rate == ZERO ? part : written(system, OP_ADD, rate, part);
        }
        if (with_net && with_net[s])
            rate = rate == ZERO ? system_call_open_net(system)
                                : written(system, OP_ADD, rate, system_call_open_net(system));
        system_set_rate(system, library->states[s], rate);
    }
    return arena->failed ? nullptr : system;
}
