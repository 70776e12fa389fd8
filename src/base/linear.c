#include "base/linear.h"

#include <cblas.h>
#include <stddef.h>

/* LAPACK is column-major: its upper triangle is our lower one. */
void dpotrf_(const char *triangle, const int *n, double *a, const int *stride, int *info, size_t);
void dpotri_(const char *triangle, const int *n, double *a, const int *stride, int *info, size_t);

bool cholesky(double *a, int n) {
    int info = 0;
    if (n) dpotrf_("U", &n, a, &n, &info, 1);
    for (int i = 0; i < n && !info; i++)
        info = !(a[(size_t)i * n + i] > 0); /* OpenBLAS lets NaN through */
    return !info;
}

static void solve_triangle(const double *l, int n, double *b, int columns, CBLAS_TRANSPOSE form) {
    if (n && columns)
        cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, form, CblasNonUnit, n, columns, 1, l, n,
                    b, columns);
}

void solve_lower(const double *l, int n, double *b, int columns) {
    solve_triangle(l, n, b, columns, CblasNoTrans);
}

void solve_upper(const double *l, int n, double *b, int columns) {
    solve_triangle(l, n, b, columns, CblasTrans);
}

void solve_factored(const double *l, int n, double *b, int columns) {
    solve_lower(l, n, b, columns);
    solve_upper(l, n, b, columns);
}

void invert_factored(double *l, int n) {
    int info = 0;
    if (n) dpotri_("U", &n, l, &n, &info, 1);
    for (size_t i = 0; i < (size_t)n; i++)
        for (size_t j = 0; j < i; j++)
            l[j * n + i] = l[i * n + j];
}

void add_outer_products(double *a, int n, double weight, const double *b, int count) {
    if (n && count)
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, n, count, weight, b, n, 1, a, n);
}

static int holds, threads_before;

void linear_hold_threads(void) {
#pragma omp critical(openblas_threads)
    if (!holds++) {
        threads_before = openblas_get_num_threads();
        openblas_set_num_threads(1);
    }
}

void linear_release_threads(void) {
#pragma omp critical(openblas_threads)
    if (!--holds) openblas_set_num_threads(threads_before);
}
