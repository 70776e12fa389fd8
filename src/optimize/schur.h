/* Solves damped normal equations with every block's own unknowns eliminated.
 *
 * The system is [H C'; C D] [theta; locals] = [g; d], where D has one small block for each of
 * those. With D = L L' and Z = L^-1 C, theta solves (H - Z'Z) theta = g - Z' L^-1 d. */
#pragma once

#include <stddef.h>

/* Lower triangles. */
typedef struct {
    size_t shared, own, blocks; /* theta's entries; each block's unknowns; the blocks */
    const double *gram;         /* H, with rows `gram_stride` apart */
    const double *cross; /* (blocks, own) rows of [C | the block of D], `cross_stride` apart */
    size_t gram_stride, cross_stride;
    double *reduced; /* (shared, shared): H - Z'Z, and then its Cholesky factor */
    double *factors; /* (blocks, own, own): L */
    double *z;       /* (blocks, own, shared) */
} Schur;

/* Forms the reduced matrix, with `diagonal` added: (shared + blocks * own) entries. False if a
 * block of D is not positive definite. */
bool schur_reduce(const Schur *schur, const double *diagonal);

/* Turns the right side [g | d] into [g - Z' L^-1 d | L^-1 d]. */
void schur_reduce_side(const Schur *schur, double *side);

/* Turns [theta | L^-1 d] into [theta | locals]. */
void schur_substitute(const Schur *schur, double *side);

/* Overwrites the right side with the solution, once `reduced` has been factored. */
void schur_solve(const Schur *schur, double *side);

/* Factors what schur_reduce left, and finds the step against the gradient. If the diagonal held
 * `damping` times the metric, it returns twice the gain that the quadratic model predicts; NaN if
 * there is no step. */
double schur_step(const Schur *schur, const double *gradient, const double *metric, double damping,
                  double *step);

/* After a step that gained. Nielsen's rule: the better the prediction held, the less damping. */
double damping_factor(double gain, double predicted);
