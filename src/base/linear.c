#include "base/linear.h"

#include <cblas.h>
#include <lapack.h>
#include <stddef.h>
#include <string.h>

/* LAPACK is column-major: its upper triangle is our lower one. */

bool cholesky(double *a, int n) {
    int info = 0;
    if (n) LAPACK_dpotrf("U", &n, a, &n, &info);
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
    if (n) LAPACK_dpotri("U", &n, l, &n, &info);
    for (size_t i = 0; i < (size_t)n; i++)
        for (size_t j = 0; j < i; j++)
            l[j * n + i] = l[i * n + j];
}

void add_outer_products(double *a, int n, double weight, const double *b, int count) {
    if (n && count)
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, n, count, weight, b, n, 1, a, n);
}

double *least_squares(Arena *arena, const double *table, size_t count, int known, int wanted,
                      double ridge) {
    int width = known + wanted;
    double *gram = NEW(arena, double, (width * width)),
           *factor = NEW(arena, double, (known * known));
    double *coefficients = NEW(arena, double, (wanted * known));
    if (arena->failed) return nullptr;
    add_outer_products(gram, width, 1, table, (int)count);
    for (int i = 0; i < width; i++)
        memcpy(i < known ? factor + i * known : coefficients + (i - known) * known,
               gram + i * width, known * sizeof *gram);
    for (int i = 0; i < known; i++)
        factor[i * known + i] += ridge * (double)count;
    if (!cholesky(factor, known)) return nullptr;
    for (int j = 0; j < wanted; j++)
        solve_factored(factor, known, coefficients + j * known, 1);
    return coefficients;
}

bool symmetric_eigenvectors(Arena *arena, double *a, int n) {
    int info = -1, work_size = 64 * n;
    double *work = NEW(arena, double, n + work_size);
    if (work) LAPACK_dsyev("V", "U", &n, a, &n, work, work + n, &work_size, &info);
    arena_release(arena, work);
    return !info;
}

bool eigenvalues(Arena *arena, double *a, int n, double *real, double *imaginary) {
    int info = -1, work_size = 64 * n, one = 1;
    double *work = NEW(arena, double, work_size);
    if (work && n)
        LAPACK_dgeev("N", "N", &n, a, &n, real, imaginary, nullptr, &one, nullptr, &one, work,
                     &work_size, &info);
    arena_release(arena, work);
    for (int i = 1; i < n && !info; i++) {
        double re = real[i], im = imaginary[i];
        int k = i;
        for (; k && real[k - 1] < re; k--)
            real[k] = real[k - 1], imaginary[k] = imaginary[k - 1];
        real[k] = re, imaginary[k] = im;
    }
    return !info;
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
