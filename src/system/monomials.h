/* Products of variables, as nodes of a system. */
#pragma once

#include "system/system.h"

typedef struct {
    int *at, count;
} NodeList;

/* The states and then the inputs. */
NodeList system_variables(System *system);

/* Appends every product of `degree` variables, as in x^2*y. */
void add_monomials(Graph *graph, NodeList variables, int degree, NodeList *monomials);
/* Of all degrees up to this one, with the constant. */
double monomial_count(int variables, int degree);
