/* Solves (s I - J) x = b for a sparse Jacobian J and a real or a complex shift s, through KLU. */
#pragma once

#include "backend/kernels.h"

typedef struct ShiftedJacobian ShiftedJacobian;

/* For Jacobians with this sparsity. It is freed with the arena; nullptr if memory ran out. */
ShiftedJacobian *shifted_new(Arena *arena, SparseRows pattern, int directions);
void shifted_set(ShiftedJacobian *self, SparseRows jacobian);

/* The real and the complex factors are kept apart. False if the matrix is singular. */
bool shifted_factor(ShiftedJacobian *self, double real, double imaginary);

/* Overwrites right sides, laid out as [x | S], with their solutions: the states' if `directions`
 * is 0, and otherwise only S's. With no `imaginary` part it uses the real factors. */
void shifted_solve(ShiftedJacobian *self, double *real, double *imaginary, int directions);

/* An estimate of J's largest eigenvalue's size, by a few more steps of power iteration. */
double shifted_spectral_radius(ShiftedJacobian *self, const double *scales);
