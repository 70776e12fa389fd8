/* Pieces of equation text that the search writes. */
#pragma once

#include "language/equations.h"

/* `stem`, lengthened until no name in `text` is that and a number. */
const char *unused_stem(Arena *arena, const char *stem, const char *text);

/* Names for `count` new hidden states: h1, h2, ... */
Names hidden_names(Arena *arena, int count, const char *text);

/* The moving states and the inputs, as equations spell them. */
Names variable_names(Arena *arena, const Equations *equations);

/* Appends every product of exactly `degree` of the variables, such as "x^2*y". */
void add_monomials(Arena *arena, Names variables, int degree, Names *monomials);

/* How many products of up to `degree` of `variables` there are, counting the empty one. */
double monomial_count(int variables, int degree);

/* The equations without any `inject`, and without the rates of the open states. */
const char *known_part(Arena *arena, Equations equations);
/* The same, without the hidden states either. */
const char *columns_part(Arena *arena, Equations equations);
/* For each column x, x'' = a net of the columns, their rates and the inputs. */
const char *second_order_rates(Arena *arena, const Equations *equations);
