/* The operators of a graph, and their plain one-number forms. */
#pragma once

#include <math.h>

typedef enum : int {
    /* Plain operators, which every backend runs. `index` says which variable, entry or table. */
    OP_NUMBER,
    OP_VARIABLE,
    OP_THETA,
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_POW,
    OP_MIN,
    OP_MAX,
    OP_ATAN2,
    OP_SQRT,
    OP_EXP,
    OP_LOG,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_ASIN,
    OP_ACOS,
    OP_ATAN,
    OP_SINH,
    OP_COSH,
    OP_TANH,
    OP_LOGISTIC, /* only in networks that are written out */
    OP_ABS,
    OP_SIGN,
    OP_FLOOR,
    OP_STEP,     /* a >= 0 */
    OP_POSITIVE, /* a > 0 */
    OP_IF,       /* b where a is not 0, and otherwise c */
    OP_CONFINE,  /* a move from a > 0 to b, bent so that it stays above 0 */
    OP_TABLE,
    OP_TABLE_SLOPE,
    OP_LIST,        /* the list a, or none, with b appended */
    OP_CALL,        /* network `index`, on the list a */
    OP_OUTPUT,      /* output `index` of the call a */
    OP_CALL_SLOPES, /* the derivatives of the call a */
    OP_SLOPE,       /* of those, entry `index` of (outputs, features) */

    /* Operators as people write them, which expand into plain ones. */
    OP_TIME,
    OP_STATE,
    OP_INPUT,
    OP_DOSE,
    OP_PARAM,
    OP_PI,
    OP_NAMED,  /* a, by the name of definition `index` */
    OP_COLUMN, /* a, as the prediction of output `index` */
    OP_NET,    /* the system's call `index`, on the list a */
    OP_DELAY,  /* a state or an input a, as it was b ago */
    OP_NEGATE,
    OP_LOG10,
    OP_LOG2,
    OP_SIGMOID,
    OP_CEIL,
    OP_MOD,
    OP_LESS,
    OP_AT_MOST,
    OP_GREATER,
    OP_AT_LEAST,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_AND,
    OP_OR,
    OP_NOT,

    /* Only in compiled programs. */
    OP_AFFINE, /* scale * a + shift */
    OP_MUL_ADD /* scale * a * b + c */
} Op;

/* Straight lines through points that rise in x. Past the ends, the end values hold. */
typedef struct {
    const char *name;
    double *x, *y;
    int count;
} Lookup;

/* For OP_TABLE and OP_TABLE_SLOPE. */
double lookup_value(const Lookup *table, Op op, double x);

/* For the operators from OP_ADD to OP_CONFINE. */
static inline double op_value(Op op, double a, double b, double c) {
    switch (op) {
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MUL: return a * b;
    case OP_DIV: return a / b;
    case OP_POW: return pow(a, b);
    case OP_MIN: return b < a ? b : a;
    case OP_MAX: return b > a ? b : a;
    case OP_ATAN2: return atan2(a, b);
    case OP_SQRT: return sqrt(a);
    case OP_EXP: return exp(a);
    case OP_LOG: return log(a);
    case OP_SIN: return sin(a);
    case OP_COS: return cos(a);
    case OP_TAN: return tan(a);
    case OP_ASIN: return asin(a);
    case OP_ACOS: return acos(a);
    case OP_ATAN: return atan(a);
    case OP_SINH: return sinh(a);
    case OP_COSH: return cosh(a);
    case OP_TANH: return tanh(a);
    case OP_LOGISTIC: return 1 / (1 + exp(-a));
    case OP_ABS: return fabs(a);
    case OP_SIGN: return (a > 0) - (a < 0);
    case OP_FLOOR: return floor(a);
    case OP_STEP: return a >= 0;
    case OP_POSITIVE: return a > 0;
    case OP_IF: return a != 0 ? b : c;
    case OP_CONFINE: return b < a / 2 ? a * a / (4 * (a - b)) : b;
    default: return NAN;
    }
}

/* Of an instruction, other than a number's or a network's. */
static inline int op_operands(Op op) {
    if (op == OP_IF || op == OP_MUL_ADD) return 3;
    return (op >= OP_ADD && op <= OP_ATAN2) || op == OP_CONFINE ? 2 : 1;
}

static inline bool op_compares(Op op) {
    return op >= OP_LESS && op <= OP_UNEQUAL;
}

/* Whether its value jumps as its operands move. */
static inline bool op_switches(Op op) {
    return op_compares(op) || (op >= OP_SIGN && op <= OP_POSITIVE) || op == OP_CEIL || op == OP_MOD;
}

/* Whether its slope does. */
static inline bool op_has_corners(Op op) {
    return op == OP_ABS || op == OP_MIN || op == OP_MAX || op == OP_TABLE;
}
