/* A model's equations, parsed. Every `int` that stands for an expression is a node of the tape. */
#pragma once

#include "language/lexer.h"
#include "language/tape.h"

constexpr int MAX_EQUATION_BYTES = 1 << 20;
constexpr int MAX_NESTING = 256;
constexpr int MAX_NAMES = 4096;
constexpr int NONE = -1;

typedef struct {
    double low, high; /* infinite where there is none */
} Bounds;

typedef enum : int {
    STATE_MEASURED,
    STATE_HIDDEN,
    STATE_PER_RUN /* how far one run's param lies from the common value; it never moves */
} StateKind;

typedef struct {
    const char *name;
    StateKind kind;
    Bounds bounds;
    int rate;
    int start;    /* or NO_NODE */
    int output;   /* the output that is exactly this state, or NONE */
    int position; /* for x', the state x; otherwise NONE */
    bool open;    /* it had no equation, and was given a net */
} State;

typedef enum : int { INPUT_HELD, INPUT_LINEAR, INPUT_SMOOTH } Interpolation;

#define INTERPOLATION_NAMES "held|linear|smooth"

typedef struct {
    const char *name;
    Interpolation interpolation;
} Input;

/* The trained number starts at 0 and is free; `value` maps it into the bounds. */
typedef struct {
    const char *name;
    double initial;
    Bounds bounds;
    int value;
    int per_run; /* its STATE_PER_RUN state, or NONE */
} Param;

/* A data column that the model predicts. */
typedef struct {
    const char *name;
    int value;
    int state; /* the state that it is, or NONE */
} Output;

/* Where a term joins, beside a hidden layer's number. Direct is straight to the output layer. */
constexpr int LAYER_OPEN = 0;
constexpr int LAYER_DIRECT = -1;
constexpr int LAYER_ALL = -2;

typedef struct {
    const char *text;
    int value;
    int layer;
    const Token *place;
} Term;

typedef struct {
    int *arguments, argument_count;
    int *terms, term_count; /* indices of Equations.terms */
    int outputs;
} Net;

typedef struct {
    Tape tape;
    State *states;
    Input *inputs;
    Param *params;
    Output *outputs;
    Term *terms;
    Net *nets;
    int state_count, input_count, param_count, output_count, term_count, net_count;
    Names constants; /* the `const` statements, as written */
    Names formulas;  /* the `let`, rate, `start` and `observe` statements, as written; then the
                      * rates of the open states */
    int open_count;
} Equations;

[[nodiscard]] bool equations_parse(Arena *arena, const Source *sources, int count,
                                   Equations *equations, Error *err);

/* What the text declares, found without reading its expressions. */
typedef struct {
    Names all, inputs;
    Names outputs;
    const Token **output_places, **input_places;
} Declared;

[[nodiscard]] bool equations_declared(Arena *arena, const Source *sources, int count,
                                      Declared *declared, Error *err);

typedef struct {
    const char *value, *comment;
} ParamText;

/* Text that parses to the same model. `params` replaces the initial values, unless it is nullptr.
 * Terms without a layer are written at `open_layer`. */
void equations_write(Text *text, const Equations *equations, const ParamText *params,
                     int open_layer);

/* `name` as equations spell it: in double quotes unless it is a free identifier. */
const char *name_in_equations(Arena *arena, const char *name);
const char *state_in_equations(Arena *arena, const Equations *equations, int state);

/* Sets the leaves of `values`, one per node, and evaluates the rest. nullptr stands for zeros, and
 * nets keep the values that they have. */
typedef struct {
    double time;
    const double *states, *inputs, *params;
} Leaves;

void equations_evaluate(const Equations *equations, Leaves leaves, double *values);

bool equations_use_time(const Equations *equations);
bool is_bounded(Bounds bounds);

/* The node of a net's feature: its arguments come first, and then its terms. */
static inline int net_feature(const Equations *eq, const Net *net, int feature) {
    return feature < net->argument_count
               ? net->arguments[feature]
               : eq->terms[net->terms[feature - net->argument_count]].value;
}
