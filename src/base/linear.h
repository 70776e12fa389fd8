/* Linear algebra, through OpenBLAS. Matrices are row-major, and of a symmetric one only the lower
 * triangle is read. */
#pragma once

#include "base/arena.h"

/* Maps the working memory for that many calls at once. False if the process's limits forbid it, in
 * which case a call could spin. jobs_run does this for its jobs. */
[[nodiscard]] bool linear_reserve(int threads);

/* Overwrites A with L, where A = L L'. False if A is not positive definite. */
bool cholesky(double *a, int n);

/* Each overwrites B, of shape (n, columns). */
void solve_lower(const double *l, int n, double *b, int columns);    /* B = L^-1 B */
void solve_upper(const double *l, int n, double *b, int columns);    /* B = L'^-1 B */
void solve_factored(const double *l, int n, double *b, int columns); /* B = A^-1 B */

/* Overwrites L with the whole of A^-1. */
void invert_factored(double *l, int n);

/* A += weight * B'B, for B of shape (count, n). */
void add_outer_products(double *a, int n, double weight, const double *b, int count);

/* `table` is (count, known + wanted). Gives the (wanted, known) coefficients that best predict its
 * last columns from its first, with a ridge for each row. nullptr if there are none. */
double *least_squares(Arena *arena, const double *table, size_t count, int known, int wanted,
                      double ridge);

/* Overwrites a symmetric A with its eigenvectors as rows, from the least eigenvalue up. */
bool symmetric_eigenvectors(Arena *arena, double *a, int n);

/* Of any A, which it overwrites: from the largest real part down, with each pair's upper
 * one first. */
bool eigenvalues(Arena *arena, double *a, int n, double *real, double *imaginary);

/* C = A B', for A of shape (m, length) and B of shape (n, length). */
void inner_products(double *c, const double *a, int m, const double *b, int n, size_t length);

/* Takes from each of the `count` rows of B its part along the `rank` orthonormal rows of Q. `parts`
 * is (count, rank), and gets them. */
void project_out(double *b, int count, const double *q, int rank, size_t length, double *parts);
