/* Formulas for a system's unknown functions. Each is a sum of terms, and each term is a coefficient
 * times a monomial times up to two laws. */
#pragma once

#include "discover/laws.h"
#include "model/model.h"

constexpr int MOST_DEGREE = 5;
constexpr int MOST_FACTORS = 2;
constexpr int MOST_SUMMANDS = 16;

typedef struct {
    double coefficient;
    int degree, variables[MOST_DEGREE]; /* in rising order */
    int factor_count;
    Factor factors[MOST_FACTORS];
    double excess; /* its effect on the data, over that of the whole sum; 0 until it is fitted */
} Summand;

typedef struct {
    int count;
    Summand terms[MOST_SUMMANDS];
} Sum;

/* An argument of a net, or a term that is injected into it. */
typedef struct {
    int node;
    bool injected;
    int state;     /* that it is, or NONE */
    double centre; /* is taken off in monomials, which would all look alike far from 0 */
} Variable;

/* One `net(...)`. */
typedef struct {
    int node;
    int *variables, count; /* its arguments first */
    int arguments;
    int drives;  /* the state whose rate it is, or whose rate alone reads it; or NONE */
    int readers; /* how many rates read it */
} Unknown;

typedef struct {
    const Model *model; /* untrained or not: its system has the nets, and its scaling sizes them */
    Unknown *at;
    Variable *variables;
    int count, variable_count;
} Unknowns;

/* Failure shows in the arena. */
Unknowns unknowns_of(Arena *arena, const Model *model);

/* All of it lies in `numbers`, which can be a job's result. */
typedef struct {
    Numbers numbers;
    double *cost;   /* -2 log of its posterior probability, but for a constant */
    double *params; /* the values of the system's own */
    Sum *sums;      /* (unknowns) */
} Formula;

/* One with no terms and an infinite cost, within that many zeros. */
size_t formula_size(const Unknowns *unknowns);
Formula formula_at(double *at, const Unknowns *unknowns);

/* Failure shows in the arena. */
static inline Formula formula_new(Arena *arena, const Unknowns *unknowns) {
    return formula_at(NEW(arena, double, formula_size(unknowns)), unknowns);
}
void formula_copy(Formula *to, const Formula *from);

bool same_factor(const Factor *a, const Factor *b);
/* These three leave the constants out of account. */
int compare_terms(const Summand *a, const Summand *b);
bool same_terms(const Sum *a, const Sum *b);
bool same_formula(const Formula *a, const Formula *b, int unknowns);

/* Brings inner constants back to their limits, and returns whether any was beyond. */
bool sum_confine(Sum *sum);
void sum_sort(Sum *sum);
void sum_remove(Sum *sum, int term);
bool sum_has_term(const Sum *sum, const Summand *term);
/* Whether one of the first `terms` has it. */
bool sum_has_factor(const Sum *sum, int terms, const Factor *factor);
int sum_constants(const Laws *laws, const Sum *sum);
void term_multiply(Summand *term, int variable);

/* Where a param of a written formula came from. */
typedef struct {
    int param;
    double *value;
} Slot;

typedef struct {
    const Unknowns *unknowns;
    const Laws *laws;
    const bool *with_net; /* (unknowns): those that keep their net beside the sum; or nullptr */
    bool offsets; /* the sum for unknown u gains entry u of theta, so params must follow those */
    /* Set by formula_write: */
    Slot *slots;
    int slot_count;
    int *variables; /* their nodes */
} Writing;

/* A draft of the system, with the sums in place of the nets. nullptr if memory ran out. */
System *formula_write(Arena *arena, const Formula *formula, Writing *writing);
