/* Solves damped normal equations with every item's locals eliminated.
 *
 * The system is [H C'; C D] [theta; locals] = [g; d], where D has one small block for each item.
 * With D = L L' and Z = L^-1 C, theta solves (H - Z'Z) theta = g - Z' L^-1 d. */
#pragma once

#include "optimize/normal.h"

typedef struct {
    const Normal *normal;
    double *reduced; /* (size, size): H - Z'Z, and then its Cholesky factor */
    double *factors; /* (items, locals, locals): L */
    double *z;       /* (items, locals, size) */
} Schur;

[[nodiscard]] bool schur_init(Schur *schur, Arena *arena, const Normal *normal, Error *err);

/* Forms the reduced matrix, with `diagonal` added: (size + items * locals) entries. False if a
 * block of D is not positive definite. */
bool schur_reduce(Schur *schur, const double *diagonal);

/* Turns the right side [g | d] into [g - Z' L^-1 d | L^-1 d]. */
void schur_reduce_side(const Schur *schur, double *side);

/* Overwrites the right side with the solution, once `reduced` has been factored. */
void schur_solve(const Schur *schur, double *side);
