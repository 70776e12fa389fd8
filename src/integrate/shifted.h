/* Solves (s I - J) x = b for a sparse Jacobian J and a shift s, through KLU. */
#pragma once

#include "backend/kernels.h"

typedef struct ShiftedJacobian ShiftedJacobian;

/* For Jacobians with this sparsity. It is freed with the arena; nullptr if memory ran out. */
ShiftedJacobian *shifted_new(Arena *arena, SparseRows pattern);
void shifted_set(ShiftedJacobian *self, SparseRows jacobian);

/* Its `values` are in the order of its entries, and change with it. */
SparseRows shifted_rows(const ShiftedJacobian *self);
/* An order of the unknowns in which elimination fills few entries in. */
const int *shifted_order(const ShiftedJacobian *self);

/* False if the matrix is singular. */
bool shifted_factor(ShiftedJacobian *self, double shift);
/* Overwrites a right side that is laid out as [x | S] with its solution. */
void shifted_solve(ShiftedJacobian *self, double *y, int directions);

/* An estimate of J's largest eigenvalue's size, by a few more steps of power iteration. */
double shifted_spectral_radius(ShiftedJacobian *self, const double *scales);
