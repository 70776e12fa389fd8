/* The graph's expressions as C statements, within a function that has `m`, `t`, `x` and `u`. Net n
 * is the function <form>_net<n + 1>. */
#pragma once

#include "model/model.h"

typedef struct {
    int node;
    const char *target; /* what is assigned */
} Assignment;

typedef struct {
    Text *text;
    const Model *model;
    const char *form;
    const char *indent;
} Scope;

/* As a person would write them: with the user's names, and a temporary only for what is shared. */
void write_values(Scope scope, const Assignment *assignments, int count);

/* The changes of the same nodes when the states move by `along`. */
void write_changes(Scope scope, const Assignment *assignments, int count);
