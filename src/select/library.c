#include "select/library.h"

#include "select/spelling.h"

constexpr int MOST_TERMS = 900;
constexpr int ROWS_PER_TERM = 2;
constexpr int FEW_VARIABLES = 4;

/* A variable this many scales from zero is centred, or its powers would all look alike. */
constexpr double FAR_FROM_ZERO = 30;
/* Dry friction's jump is spread over this share of the variable's scale, which a solver
 * can follow. */
constexpr double FRICTION_WIDTH = 0.03;

typedef struct {
    Arena *arena;
    Library *library;
    Names variables;
    const Moments *values;
    size_t room; /* for terms */
} Maker;

PRINTF_LIKE(4)
static void add(Maker *maker, double complexity, int shape, const char *format, ...) {
    Library *library = maker->library;
    va_list args;
    va_start(args, format);
    const char *text = text_vformat(maker->arena, format, args);
    va_end(args);
    (void)PUSH(maker->arena, library->terms, library->count,
               (LibraryTerm){text, complexity, shape, .size = 0});
}

/* Of many variables, only the powers from the degree at which all products would not fit. */
static void add_polynomials(Maker *maker, int highest) {
    Names centred = {};
    for (int v = 0; v < maker->variables.count; v++) {
        const Moments *values = maker->values + v;
        const char *name = maker->variables.at[v];
        double scale = scale_of(values), grain = pow(10, floor(log10(scale)));
        if (fabs(values->mean) > FAR_FROM_ZERO * scale)
            name = text_format(maker->arena, "(%s %c %.12g)", name, values->mean > 0 ? '-' : '+',
                               round(fabs(values->mean) / grain) * grain);
        names_add(maker->arena, &centred, name);
    }
    add(maker, 0.5, NONE, "%s", "");
    for (int degree = 1; degree <= highest; degree++) {
        Names monomials = {};
        bool products = centred.count <= FEW_VARIABLES ||
                        monomial_count(centred.count, degree) <= (double)maker->room;
        if (products) add_monomials(maker->arena, centred, degree, &monomials);
        for (int v = 0; !products && v < centred.count; v++)
            add_monomials(maker->arena, (Names){centred.at + v, 1}, degree, &monomials);
        for (int i = 0; i < monomials.count; i++)
            add(maker, degree - 1, NONE, "%s", monomials.at[i]);
    }
}

/* These take their argument as it is, so they are offered only where it is of the order of 1. */
static bool is_dimensionless(const Moments *values) {
    return values->high - values->low > 0.5 && fmax(values->high, -values->low) < 1000 &&
           scale_of(values) < 100;
}

static void add_functions(Maker *maker) {
    const Equations *eq = &maker->library->ground->equations;
    bool mechanical = maker->library->ground->order == SECOND_ORDER;
    Names names = maker->variables;
    for (int v = 0; v < names.count; v++) {
        const char *x = names.at[v];
        const Moments *values = maker->values + v;
        bool velocity = v < eq->state_count && eq->states[v].position != NONE;
        if (mechanical && v >= eq->state_count) continue;  /* a force enters as it is */
        if (velocity) add(maker, 1.5, NONE, "abs(%s)", x); /* friction that differs by direction */
        if (values->low < 0 && values->high > 0 &&
            (velocity || !mechanical)) { /* drag, and dry friction */
            add(maker, 2, NONE, "%s*abs(%s)", x, x);
            add(maker, 2, NONE, "tanh(%s/%.1g)", x, FRICTION_WIDTH * scale_of(values));
        }
        if (values->low > 0) {
            add(maker, 2.5, NONE, "sqrt(abs(%s))", x);
            add(maker, 3, NONE, "%s*log(abs(%s))", x, x);
        }
        if (velocity || !is_dimensionless(values)) continue;
        add(maker, 1.5, NONE, "sin(%s)", x);
        add(maker, 1.5, NONE, "cos(%s)", x);
        if (names.count <= FEW_VARIABLES) add(maker, 3, NONE, "sin(2*%s)", x);
        if (names.count <= FEW_VARIABLES && values->high < 10) add(maker, 3, NONE, "exp(%s)", x);
        if (names.count <= FEW_VARIABLES && values->low > -10) add(maker, 3, NONE, "exp(-%s)", x);
        for (int w = 0; w < names.count && names.count <= FEW_VARIABLES; w++) {
            if (w > v && is_dimensionless(maker->values + w))
                add(maker, 2.5, NONE, "sin(%s - %s)", x, names.at[w]);
            if (w == v || names.count > 3) continue;
            add(maker, 3, NONE, "%s*sin(%s)", names.at[w], x);
            add(maker, 3, NONE, "%s*cos(%s)", names.at[w], x);
        }
    }
}

/* x/(K + x) and x^2/(K^2 + x^2), alone and times another variable, as in uptake and predation. */
static void add_saturating(Maker *maker, const char *stem) {
    Library *library = maker->library;
    Names names = maker->variables;
    for (int v = 0; v < names.count; v++)
        for (int power = 1; power <= 2 && maker->values[v].low > -0.1 * maker->values[v].mean;
             power++) {
            const char *x = names.at[v],
                       *k = text_format(maker->arena, "%s%d", stem, library->shape_count + 1);
            const char *term = power == 1
                                   ? text_format(maker->arena, "%s/(%s + %s)", x, k, x)
                                   : text_format(maker->arena, "%s^2/(%s^2 + %s^2)", x, k, x);
            int shape = library->shape_count;
            (void)PUSH(maker->arena, library->shapes, library->shape_count,
                       (Shape){k, maker->values[v].mean});
            add(maker, 1 + power, shape, "%s", term);
            for (int w = 0; w < names.count; w++)
                if (w != v) add(maker, 2 + power, shape, "%s*%s", names.at[w], term);
        }
}

static void add_family(Maker *maker, Family family) {
    Library *library = maker->library;
    int count = maker->variables.count, plain;
    add_polynomials(maker, family == FAMILY_POLYNOMIAL ? (count <= 2 ? 5 : 3) : 2);
    plain = library->count;
    if (family == FAMILY_FUNCTIONS) add_functions(maker);
    if (family == FAMILY_SATURATING)
        add_saturating(maker, unused_stem(maker->arena, "K", library->ground->known));
    if (family > FAMILY_POLYNOMIAL && library->count == plain) library->count = 0;
    for (int v = 0; family == FAMILY_FUNCTIONS && library->count && v < count; v++)
        add(maker, 2, NONE, "%s^3", maker->variables.at[v]);
}

bool library_make(Arena *arena, const Ground *ground, Family family, Library *library, Error *err) {
    const View *view = ground->view;
    const Equations *eq = view->problem->equations, *own = &ground->equations;
    *library = (Library){ground, view, .stem = unused_stem(arena, "c", ground->known)};
    Maker maker = {arena, library, variable_names(arena, own), ground->values,
                   min_size(MOST_TERMS, spans_rows(view->searched) / ROWS_PER_TERM)};
    for (int i = 0; i < own->state_count; i++)
        if (ground->order == SECOND_ORDER ? own->states[i].position != NONE : own->states[i].open)
            library->states[library->state_count++] = i;
    add_family(&maker, family);
    for (int i = 0; i < eq->term_count && library->count; i++) {
        const Node *node = eq->tape.nodes + eq->terms[i].value;
        add(&maker, -0.5, NONE, node->op == OP_ADD || node->op == OP_SUB ? "(%s)" : "%s",
            eq->terms[i].text);
    }
    /* Shapes are searched one by one, each with a whole choice of terms. */
    if ((size_t)library->count > maker.room || (library->shape_count && library_is_large(library)))
        library->count = 0;
    return arena_ok(arena, err);
}

static void write_shapes(Text *text, const Library *library, const double *coefficients) {
    for (int s = 0; s < library->shape_count; s++)
        if (!coefficients || library_uses_shape(library, coefficients, s))
            text_add(text, "param %s = %.17g > 0\n", library->shapes[s].name,
                     library->shapes[s].value);
}

/* The terms are parsed as injections into the open rates' net, which takes every variable. */
[[nodiscard]] static bool parse_terms(Arena *arena, const Library *library, Equations *parsed,
                                      Error *err) {
    Text text = {.arena = arena};
    text_add(&text, "%s%s", library->ground->known, library->ground->open);
    write_shapes(&text, library, nullptr);
    for (int k = 1; k < library->count; k++)
        text_add(&text, "inject %s\n", library->terms[k].text);
    return arena_ok(arena, err) &&
           equations_parse(arena, &(Source){"the candidate terms", text_string(&text)}, 1, parsed,
                           err);
}

double *library_evaluate(Arena *arena, Library *library, Error *err) {
    const Series *series = library->view->series;
    Spans spans = library->view->searched;
    size_t width = (size_t)library->count + library->state_count, rows = spans_rows(spans);
    Equations eq;
    if (!parse_terms(arena, library, &eq, err)) return nullptr;
    double *table = NEW(arena, double, (rows * width)), *nodes = NEW(arena, double, eq.tape.count),
           *out = table;
    const double *states = library->ground->path;
    if (!arena_ok(arena, err)) return nullptr;
    for (const Span *span = spans.at; span != spans.at + spans.count; span++)
        for (size_t row = span->begin; row < span->end;
             row++, out += width, states += eq.state_count) {
            equations_evaluate(
                &eq,
                (Leaves){series->epoch + series->time[row], states, input_at(series, row), nullptr},
                nodes);
            for (int k = 0; k < library->count; k++)
                out[k] = k ? nodes[eq.terms[k - 1].value] : 1;
            for (int s = 0; s < library->state_count; s++)
                out[library->count + s] = states[library->states[s]];
        }
    for (int k = 0; k < library->count; k++) {
        Moments squares = {};
        for (size_t row = 0; row < rows; row++)
            if (isfinite(table[row * width + k]))
                moments_add(&squares, square(table[row * width + k]));
        library->terms[k].size = squares.mean > 0 ? sqrt(squares.mean) : 1;
        if (k) library->terms[k].uses = eq.tape.nodes[eq.terms[k - 1].value].uses;
    }
    return table;
}

double library_unit(const Library *library, int state, int term) {
    const View *view = library->view;
    int index = library->states[state], output = library->ground->equations.states[index].output;
    double rate = output != NONE
                      ? view->profile->outputs[output].rate
                      : scale_of(library->ground->values + index) / view->profile->time_scale;
    return rate / library->terms[term].size;
}

bool library_uses_shape(const Library *library, const double *coefficients, int shape) {
    for (int i = 0; i < library->state_count * library->count; i++)
        if (coefficients[i] != 0 && library->terms[i % library->count].shape == shape) return true;
    return false;
}

const char *library_write(Arena *arena, const Library *library, const double *coefficients,
                          const double *offered, uint64_t with_net) {
    const Equations *eq = &library->ground->equations;
    Text text = {.arena = arena}, rates = {.arena = arena};
    text_add(&text, "%s", library->ground->known);
    write_shapes(&text, library, offered ? nullptr : coefficients);
    for (int s = 0, named = 0; s < library->state_count; s++) {
        const char *joint = "";
        text_add(&rates, "%s' = ", state_in_equations(arena, eq, library->states[s]));
        for (int k = 0; k < library->count; k++) {
            double unit = offered ? library_unit(library, s, k) : 1;
            double value = coefficients[s * library->count + k];
            if ((offered ? offered : coefficients)[s * library->count + k] == 0) continue;
            text_add(&text, "param %s%d = %.17g\n", library->stem, ++named, value / unit);
            text_add(&rates, "%s%s%d", joint, library->stem, named);
            if (unit != 1) text_add(&rates, "*%.17g", unit);
            if (k) text_add(&rates, offered ? "*(%s)" : "*%s", library->terms[k].text);
            joint = " + ";
        }
        if (with_net >> s & 1)
            text_add(&rates, "%snet(%s)", joint, names_join(arena, variable_names(arena, eq)));
        text_add(&rates, "%s\n", *joint || with_net >> s & 1 ? "" : "0");
    }
    return text_format(arena, "%s%s", text_string(&text), text_string(&rates));
}
