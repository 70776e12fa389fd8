/* Symmetric positive definite systems, through OpenBLAS. Matrices are square and row-major, and
 * only their lower triangles are read. */
#pragma once

#include <stdbool.h>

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

/* OpenBLAS keeps to one thread while any hold lasts: ours already fill the cores, and its results
 * would depend on the number of its threads. */
void linear_hold_threads(void);
void linear_release_threads(void);
