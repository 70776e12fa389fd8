/* A system as text. */
#pragma once

#include "system/system.h"

typedef struct {
    const char *value, *comment;
} ParamText;

/* Text that parses to the same system. `params` replaces the initial values, unless it is nullptr.
 */
void print_system(Text *text, const System *system, const ParamText *params);

/* With `values`, the params' rounded values stand in for their names. */
void print_statement(Text *text, const System *system, Statement statement, const double *values);

void print_noise(Text *text, const System *system, int output);
void print_disturbance(Text *text, const System *system, int index);

const char *expression_text(Arena *arena, const System *system, int node);
/* The same, in brackets if it could not be multiplied without. */
const char *factor_text(Arena *arena, const System *system, int node);

/* `name` as equations spell it: in double quotes unless it is a free identifier. */
const char *name_in_equations(Arena *arena, const char *name);
const char *state_in_equations(Arena *arena, const System *system, int state);
