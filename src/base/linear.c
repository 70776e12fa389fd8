#include "base/linear.h"

#include <cblas.h>
#include <lapack.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

/* OpenBLAS lends each call a buffer from a pool, and tries for ever to map one if none is free. */
constexpr size_t BUFFER_BYTES = (size_t)129 << 20;
constexpr int MOST_BUFFERS = 50; /* the smallest pool that it is built with */
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

/* The build links a private OpenBLAS, which reads its number of threads here as it loads. It then
 * starts none: ours fill the cores, and its results would depend on the number of its own. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,misc-use-internal-linkage): the linker's name */
int __wrap_openblas_num_threads_env(void) {
    return 1;
}

bool linear_reserve(int threads) {
    static atomic_int mapped;
    int wanted = threads < MOST_BUFFERS ? threads : MOST_BUFFERS;
    if (mapped >= wanted) return true;
#pragma omp critical(openblas_buffers)
    {
        void *buffers[MOST_BUFFERS];
        int taken = 0;
        while (taken < wanted && (taken < mapped || address_space_holds(1, BUFFER_BYTES)))
            buffers[taken++] = blas_memory_alloc(0);
        for (int i = 0; i < taken; i++)
            blas_memory_free(buffers[i]);
        if (taken > mapped) mapped = taken;
    }
    return mapped >= wanted;
}

/* LAPACK is column-major: its upper triangle is our lower one. */

bool cholesky(double *a, int n) {
    int info = !linear_reserve(1);
    if (n && !info) LAPACK_dpotrf("U", &n, a, &n, &info);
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

void inner_products(double *c, const double *a, int m, const double *b, int n, size_t length) {
    int k = (int)length;
    if (m == 1 && n)
        cblas_dgemv(CblasRowMajor, CblasNoTrans, n, k, 1, b, k, a, 1, 0, c, 1);
    else if (m && n)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, m, n, k, 1, a, k, b, k, 0, c, n);
}

void project_out(double *b, int count, const double *q, int rank, size_t length, double *parts) {
    int k = (int)length;
    inner_products(parts, b, count, q, rank, length);
    if (count == 1 && rank)
        cblas_dgemv(CblasRowMajor, CblasTrans, rank, k, -1, q, k, parts, 1, 1, b, 1);
    else if (count && rank)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, count, k, rank, -1, parts, rank, q,
                    k, 1, b, k);
}

double *least_squares(Arena *arena, const double *table, size_t count, int known, int wanted,
                      double ridge) {
    size_t width = (size_t)known + wanted;
    double *gram = arena_alloc(arena, width, width * sizeof(double)),
           *factor = arena_alloc(arena, known, known * sizeof(double));
    double *coefficients = arena_alloc(arena, wanted, known * sizeof(double));
    if (arena->failed) return nullptr;
    add_outer_products(gram, (int)width, 1, table, (int)count);
    for (size_t i = 0; i < width; i++)
        memcpy(i < (size_t)known ? factor + i * known : coefficients + (i - known) * known,
               gram + i * width, known * sizeof *gram);
    for (size_t i = 0; i < (size_t)known; i++)
        factor[i * known + i] += ridge * (double)count;
    if (!cholesky(factor, known)) return nullptr;
    for (size_t j = 0; j < (size_t)wanted; j++)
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
