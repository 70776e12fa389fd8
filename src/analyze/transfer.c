#include "analyze/transfer.h"

#include "base/linear.h"
#include "base/numbers.h"

#include <string.h>

/* What rounding explains, as a share of the size of A, or of c. */
constexpr double NEGLIGIBLE = 1e-11;
constexpr int TAYLOR_TERMS = 12;

static double length_of(const double *v, size_t n) {
    return sqrt(dot(v, v, n));
}

static double *transposed(Arena *arena, const double *a, int n) {
    double *t = NEW(arena, double, (n * n));
    for (int at = 0; t && at < n * n; at++)
        t[at] = a[at % n * n + at / n];
    return t;
}

/* Arnoldi's method: the system in an orthonormal basis of b, A b, A A b, ..., which ends where
 * that finds no new direction. */
static Transfer reachable_part(Arena *arena, StateSpace system, double still) {
    size_t n = (size_t)system.n;
    double *q = NEW(arena, double, (n + 1) * n), *h = NEW(arena, double, (n + 1) * n);
    Transfer part = {
        .h = h, NEW(arena, double, n), length_of(system.b, n), system.d, .still = still};
    if (arena->failed) return (Transfer){};
    memcpy(q, system.b, n * sizeof *q);
    for (double length = part.b; part.n < system.n && length > (part.n ? still : 0); part.n++) {
        size_t k = (size_t)part.n;
        double *own = q + k * n, *next = own + n;
        for (size_t i = 0; i < n; i++)
            own[i] /= length;
        part.c[k] = dot(system.c, own, n);
        for (size_t i = 0; i < n; i++)
            next[i] = dot(system.a + i * n, own, n);
        for (size_t pass = 0; pass < 2 * (k + 1); pass++) { /* twice, against rounding */
            size_t j = pass % (k + 1);
            double shared = dot(q + j * n, next, n);
            h[j * n + k] += shared;
            for (size_t i = 0; i < n; i++)
                next[i] -= shared * q[j * n + i];
        }
        h[(k + 1) * n + k] = length = length_of(next, n);
    }
    for (int i = 0; i < part.n; i++)
        memmove(h + i * part.n, h + i * n, (size_t)part.n * sizeof *h);
    return part;
}

/* It overwrites the matrix. */
static double complex *roots_of(Arena *arena, double *a, int n, double still) {
    double complex *roots = NEW(arena, double complex, n);
    double *parts = NEW(arena, double, 2 * n);
    if (arena->failed || !n) return roots;
    if (!eigenvalues(arena, a, n, parts, parts + n)) fill(parts, 2 * (size_t)n, NAN);
    for (int i = 0; i < n; i++)
        roots[i] = (fabs(parts[i]) < still ? 0 : parts[i]) + parts[n + i] * I;
    return roots;
}

/* The input reaches the states one after another. To keep the output at 0, the first state that it
 * shows, or else the input, must cancel the later ones. The zeros are the modes that are left. */
static void find_zeros(Arena *arena, Transfer *self, double size_of_c) {
    int n = self->n, first = self->d != 0 ? -1 : 0;
    while (first >= 0 && first < n && fabs(self->c[first]) <= NEGLIGIBLE * size_of_c)
        self->c[first++] = 0;
    if (first == n) self->n = 0;
    int m = self->zero_count = max_int(n - first - 1, 0), rest = first + 1;
    double *a = NEW(arena, double, (m * m));
    if (!a || !m) return;
    double feedback = first < 0 ? self->b / self->d : self->h[rest * n + first] / self->c[first];
    for (int i = 0; i < m; i++)
        for (int k = 0; k < m; k++)
            a[i * m + k] =
                self->h[(rest + i) * n + rest + k] - (i ? 0 : feedback * self->c[rest + k]);
    self->zeros = roots_of(arena, a, m, self->still);
}

/* What the output shows is what the transposed system's input reaches. */
Transfer transfer_of(Arena *arena, StateSpace system, double lag) {
    size_t n = (size_t)system.n;
    double still = NEGLIGIBLE * length_of(system.a, n * n),
           *turned = transposed(arena, system.a, system.n), *c = NEW(arena, double, n + 1);
    if (arena->failed || !isfinite(still)) return (Transfer){.d = NAN};
    Transfer shown =
        reachable_part(arena, (StateSpace){system.n, turned, system.c, system.b}, still);
    if (length_of(shown.c, (size_t)shown.n) <= NEGLIGIBLE * length_of(system.b, n)) shown.n = 0;
    *c = shown.b;
    turned = transposed(arena, shown.h, shown.n);
    if (arena->failed) return (Transfer){};
    Transfer self =
        reachable_part(arena, (StateSpace){shown.n, turned, shown.c, c, system.d}, still);
    self.lag = lag;
    if (!arena->failed) find_zeros(arena, &self, *c);
    self.poles = roots_of(arena, CLONE(arena, double, self.h, (self.n * self.n)), self.n, still);
    return arena->failed ? (Transfer){} : self;
}

/* Columns of sI - H are combined from the right until it is triangular, with the larger of each
 * pair as the pivot. Then b has one entry, so the first column alone gives the answer. */
double complex transfer_at(Arena *arena, const Transfer *self, double complex s) {
    int n = self->n;
    double complex *column = n ? NEW(arena, double complex, n) : nullptr;
    if (!column) return self->d;
    double complex seen = self->c[n - 1];
    for (int i = 0; i < n; i++)
        column[i] = (i == n - 1) * s - self->h[i * n + n - 1];
    for (int k = n - 1; k-- > 0;) {
        double below = -self->h[(k + 1) * n + k], size = fmax(fabs(below), cabs(column[k + 1]));
        double complex own = column[k + 1] / size, other = below / size;
        for (int i = 0; i <= k; i++)
            column[i] = own * ((i == k) * s - self->h[i * n + k]) - other * column[i];
        seen = own * self->c[k] - other * seen;
    }
    double complex value = self->d + seen * self->b / *column;
    arena_release(arena, column);
    return value;
}

double transfer_gain(Arena *arena, const Transfer *self) {
    for (int i = 0; i < self->n; i++)
        if (cabs(self->poles[i]) <= self->still)
            return copysign(INFINITY, creal(transfer_at(arena, self, 2 * self->still + 1e-100)));
    for (int i = 0; i < self->zero_count; i++)
        if (self->zeros[i] == 0) return 0;
    return creal(transfer_at(arena, self, 0));
}

/* c = a b, all n by n. */
static void multiply(double *c, const double *a, const double *b, int n, double *turned) {
    for (int at = 0; at < n * n; at++)
        turned[at] = b[at % n * n + at / n];
    inner_products(c, a, n, turned, n, (size_t)n);
}

/* exp([H b; 0 0] t) - I, which moves [x; u] on by t: Taylor's series for a short time, and then
 * doubling. Without the I, slow modes keep their digits. */
static double *propagator(Arena *arena, const Transfer *self, double t) {
    int n = self->n, m = n + 1, doublings;
    double *a = NEW(arena, double, (3 * m * m)), *e = NEW(arena, double, (m * m));
    if (arena->failed) return nullptr;
    double *product = a + m * m, *turned = product + m * m;
    frexp(4 * t * length_of(self->h, (size_t)n * n), &doublings);
    t = ldexp(t, -max_int(doublings, 0));
    for (int at = 0; at < n * n; at++)
        a[at / n * m + at % n] = t * self->h[at];
    a[n] = t * self->b;
    for (int k = TAYLOR_TERMS; k; k--) {
        multiply(product, a, e, m, turned);
        for (int at = 0; at < m * m; at++)
            e[at] = (a[at] + product[at]) / k;
    }
    for (; doublings > 0; doublings--) {
        multiply(product, e, e, m, turned);
        for (int at = 0; at < m * m; at++)
            e[at] = 2 * e[at] + product[at];
    }
    arena_release(arena, a);
    return e;
}

void transfer_add_step(Arena *arena, const Transfer *self, double dt, int count, double *y) {
    size_t n = (size_t)self->n;
    int first = (int)fmin(ceil(self->lag / dt), count);
    double *onset = n ? propagator(arena, self, fmax(first * dt - self->lag, 0)) : nullptr,
           *step = n ? propagator(arena, self, dt) : nullptr, *x = NEW(arena, double, 2 * (n + 1));
    if (arena->failed) return;
    double *move = x + n + 1;
    x[n] = 1;
    for (int k = first; k < count; k++) {
        for (size_t i = 0; i < n; i++)
            move[i] = dot((k == first ? onset : step) + i * (n + 1), x, n + 1);
        for (size_t i = 0; i < n; i++)
            x[i] += move[i];
        y[k] += dot(self->c, x, n) + self->d;
    }
    arena_release(arena, onset), arena_release(arena, step), arena_release(arena, x);
}
