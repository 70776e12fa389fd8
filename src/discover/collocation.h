/* A formula's system, linearised along a path that need not solve it.
 *
 * Over an interval of length h, the Hermite-Simpson rule leaves the defect
 *
 *     d = x0 + h (f0 + 4 f(m) + f1) / 6 - x1,    where m = (x0 + x1) / 2 + h (f0 - f1) / 8.
 *
 * Process noise explains the defects, and measurement noise the misfits. Nothing is integrated
 * forward, so a wrong formula cannot run away, and chaos needs no windows. */
#pragma once

#include "discover/kalman.h"
#include "discover/mesh.h"
#include "discover/sums.h"

/* In the columns' scales: less noise than this is not sought, so no term is chosen to explain it.
 */
constexpr double LEAST_NOISE = 3e-6;
/* However smooth a misfit is, it counts as this many independent cells. */
constexpr double FEWEST_INDEPENDENT = 30;

/* All of it lies in `numbers`. */
typedef struct {
    Numbers numbers;
    double *states;      /* (latents, nodes), and one more */
    double *process;     /* (latents): the variance that a unit of time adds */
    double *freedom;     /* (latents): how many constants that noise is worth */
    double *noise;       /* (readings): variances */
    double *correlation; /* (readings): how many neighbouring innovations count as one */
} Path;

/* The latent variables that may move, and the readings that show them. */
typedef struct {
    int *latents, *readings;
    int latent_count, reading_count;
} Scope;

typedef struct {
    Arena *arena;
    const Unknowns *unknowns;
    const Laws *laws;
    Mesh mesh;
    double most_freedom; /* of each process noise; see Path */
    Scope scope;
    Kalman kalman;
    double *entries; /* (nodes, scope, scope): how a change of the rates moves the next node */
    double *rates;   /* (2, latents, nodes): at each interval's start, and its end */
    double *middles; /* (latents, nodes) */
    Batch *defects, *misfits, *start; /* in the first of each batch; see Forcing */
    Batch *forcing, *direct, *innovations;

    /* Of the formula in hand: */
    Arena compiled;
    Writing writing;
    const System *system;
    double *theta; /* [offsets | params] */
    Tabulator all_rates, scope_rates, readings, variables;
    double *rate_table, *reading_table;
    int *moving, moving_count; /* the entries of theta that the scope reads, but for the offsets */
} Collocation;

/* For scopes of up to that size. Failure shows in the arena, which also frees what it takes later.
 */
Collocation *collocation_new(Arena *arena, const Unknowns *unknowns, const Laws *laws, Mesh mesh,
                             Scope largest);

/* Takes a formula, whose constants its slots then point to. False if memory ran out. */
[[nodiscard]] bool collocation_take(Collocation *self, const Formula *formula, Scope scope);

/* Factors the filter, and returns its log-determinant. It is not finite if the formula is not. */
double collocation_linearise(Collocation *self, const Path *path);

/* (1 + moving, nodes, scope's readings): the innovations, and their slopes by what is moving. */
void collocation_columns(Collocation *self, double *columns);

/* Runs the filter for a step of what is moving; see kalman_whiten. */
void collocation_follow(Collocation *self, const double *step, double *predicted);

/* (nodes, scope): how an unknown function's value in the middle moves the next node. */
void collocation_leverage(Collocation *self, int unknown, double *leverage);

/* (variables, nodes): in the middles of the intervals. */
void collocation_variables(const Collocation *self, double *table);
