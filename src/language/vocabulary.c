#include "language/vocabulary.h"

#include "language/lexer.h"

const Infix INFIXES[] = {{OP_OR, BINDS_OR, TOKEN_NAME, "or"},
                         {OP_AND, BINDS_AND, TOKEN_NAME, "and"},
                         {OP_LESS, BINDS_COMPARISON, '<', "<"},
                         {OP_AT_MOST, BINDS_COMPARISON, TOKEN_AT_MOST, "<="},
                         {OP_GREATER, BINDS_COMPARISON, '>', ">"},
                         {OP_AT_LEAST, BINDS_COMPARISON, TOKEN_AT_LEAST, ">="},
                         {OP_EQUAL, BINDS_COMPARISON, TOKEN_EQUAL, "=="},
                         {OP_UNEQUAL, BINDS_COMPARISON, TOKEN_UNEQUAL, "!="},
                         {OP_ADD, BINDS_SUM, '+', "+"},
                         {OP_SUB, BINDS_SUM, '-', "-"},
                         {OP_MUL, BINDS_PRODUCT, '*', "*"},
                         {OP_DIV, BINDS_PRODUCT, '/', "/"},
                         {OP_POW, BINDS_POWER, '^', "^"},
                         {}};

const Function FUNCTIONS[] = {
    {"sqrt", 1, OP_SQRT},       {"exp", 1, OP_EXP},     {"log", 1, OP_LOG},
    {"ln", 1, OP_LOG},          {"log10", 1, OP_LOG10}, {"log2", 1, OP_LOG2},
    {"sin", 1, OP_SIN},         {"cos", 1, OP_COS},     {"tan", 1, OP_TAN},
    {"asin", 1, OP_ASIN},       {"acos", 1, OP_ACOS},   {"atan", 1, OP_ATAN},
    {"sinh", 1, OP_SINH},       {"cosh", 1, OP_COSH},   {"tanh", 1, OP_TANH},
    {"sigmoid", 1, OP_SIGMOID}, {"abs", 1, OP_ABS},     {"sign", 1, OP_SIGN},
    {"step", 1, OP_STEP},       {"floor", 1, OP_FLOOR}, {"ceil", 1, OP_CEIL},
    {"mod", 2, OP_MOD},         {"pow", 2, OP_POW},     {"min", 2, OP_MIN},
    {"max", 2, OP_MAX},         {"atan2", 2, OP_ATAN2}, {"if", 3, OP_IF},
    {"delay", 2, OP_DELAY},     {"net", 0, OP_NET},     {}};
