/* How operators are spelled, for reading and for writing. */
#pragma once

#include "graph/operators.h"

typedef enum : int {
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_POWER,
    BINDS_ATOM
} Precedence;

typedef struct {
    Op op;
    Precedence precedence;
    int token; /* its kind; TOKEN_NAME for a word */
    const char *text;
} Infix;

typedef struct {
    const char *name;
    int arguments; /* 0 for any number */
    Op op;
} Function;

/* Each ends with an empty row. An operator is written as the first that has it. */
extern const Infix INFIXES[];
extern const Function FUNCTIONS[];
