#include "integrate/factors.h"

/* Of two pairs of complex numbers. */
#define TIMES(a, b)                                                                                \
    (__builtin_shufflevector(a, a, 0, 0, 2, 2) * (b) +                                             \
     __builtin_shufflevector(a, a, 1, 1, 3, 3) * (Quad){-1, 1, -1, 1} *                            \
         __builtin_shufflevector(b, b, 1, 0, 3, 2))

/* A row has the Jacobian's entries, and those of U in each earlier row that it has an entry for. */
static void find_fill(Arena *arena, StageFactors *self, bool *filled) {
    for (int i = 0, count = 0; i < self->n; self->first[++i] = count) {
        int unknown = self->order[i];
        for (int e = self->jacobian.first[unknown]; e < self->jacobian.first[unknown + 1]; e++)
            filled[self->jacobian.columns[e]] = true;
        for (int k = 0; k < self->n; filled[self->order[k++]] = false) {
            if (k == i) self->middle[i] = count;
            if (k == i || !filled[self->order[k]]) continue;
            if (!PUSH(arena, self->columns, count, self->order[k])) return;
            for (int e = self->middle[k]; k < i && e < self->first[k + 1]; e++)
                filled[self->columns[e]] = true;
        }
    }
}

StageFactors *factors_new(Arena *arena, const ShiftedJacobian *jacobian) {
    SparseRows rows = shifted_rows(jacobian);
    int n = rows.rows;
    StageFactors made = {n,
                         CLONE(arena, int, shifted_order(jacobian), n),
                         NEW(arena, int, n + 1),
                         NEW(arena, int, n),
                         .steps = NEW(arena, int, n),
                         .pivots = NEW(arena, Quad, n),
                         .row = NEW(arena, Quad, n),
                         .jacobian = rows};
    bool *filled = NEW(arena, bool, n);
    if (arena->failed) return nullptr;
    for (int i = 0; i < n; i++)
        made.steps[made.order[i]] = i;
    find_fill(arena, &made, filled);
    made.entries = NEW(arena, Quad, made.first[n]);
    return arena->failed ? nullptr : CLONE(arena, StageFactors, &made, 1);
}

/* Each row is spread out in `row`, which is all 0 between them. */
WIDE bool factors_compute(StageFactors *self, const Quad *shifts) {
    const SparseRows jacobian = self->jacobian;
    const int *first = self->first, *middle = self->middle, *columns = self->columns;
    Quad *row = self->row, *entries = self->entries, poison = {};
    for (int i = 0, n = self->n; i < n; i++) {
        int unknown = self->order[i];
        for (int e = jacobian.first[unknown], end = jacobian.first[unknown + 1]; e < end; e++)
            row[jacobian.columns[e]] = -jacobian.values[e] * (Quad){1, 0, 1, 0};
        for (int e = first[i], end = middle[i]; e < end; e++) {
            int column = columns[e], k = self->steps[column];
            Quad factor = entries[e] = TIMES(row[column], self->pivots[column]);
            row[column] = (Quad){};
            for (int u = middle[k], last = first[k + 1]; u < last; u++)
                row[columns[u]] -= TIMES(factor, entries[u]);
        }
        for (int e = middle[i], end = first[i + 1]; e < end; e++)
            entries[e] = row[columns[e]], row[columns[e]] = (Quad){};
        Quad pivot = row[unknown] + *shifts, squares = pivot * pivot;
        poison += 0 * (self->pivots[unknown] =
                           pivot * (Quad){1, -1, 1, -1} /
                           (squares + __builtin_shufflevector(squares, squares, 1, 0, 3, 2)));
        row[unknown] = (Quad){};
    }
    return poison[0] + poison[2] == 0;
}

/* x[unknown] loses the entries [from, to) times their unknowns, and then may meet its pivot. */
typedef void Substitution(const StageFactors *self, void *x, int unknown, int from, int to,
                          bool back);

WITHIN_WIDE void substitute(const StageFactors *factors, void *x, Substitution *step) {
    const StageFactors self = *factors;
    for (int i = 0; i < self.n; i++)
        if (self.first[i] < self.middle[i])
            step(&self, x, self.order[i], self.first[i], self.middle[i], false);
    for (int i = self.n; i-- > 0;)
        step(&self, x, self.order[i], self.middle[i], self.first[i + 1], true);
}

WITHIN_WIDE void step_together(const StageFactors *self, void *sides, int unknown, int from, int to,
                               bool back) {
    Quad *x = sides, sum = x[unknown];
    for (int e = from; e < to; e++)
        sum -= TIMES(self->entries[e], x[self->columns[e]]);
    if (back) sum = TIMES(self->pivots[unknown], sum);
    x[unknown] = sum;
}

WITHIN_WIDE void step_real(const StageFactors *self, void *sides, int unknown, int from, int to,
                           bool back) {
    Quad *x = sides, sum = x[unknown];
    for (int e = from; e < to; e++)
        sum -= self->entries[e][2] * x[self->columns[e]];
    x[unknown] = (back ? self->pivots[unknown][2] : 1) * sum;
}

WITHIN_WIDE void step_apart(const StageFactors *self, void *sides, int unknown, int from, int to,
                            bool back) {
    Quad(*x)[3] = sides, re = x[unknown][0], im = x[unknown][1], real = x[unknown][2];
    for (int e = from; e < to; e++) {
        const double *entry = (const double *)(self->entries + e);
        const Quad *other = x[self->columns[e]];
        re -= entry[0] * other[0] - entry[1] * other[1];
        im -= entry[0] * other[1] + entry[1] * other[0];
        real -= entry[2] * other[2];
    }
    const double *pivot = (const double *)(self->pivots + unknown);
    if (!back) {
        x[unknown][0] = re, x[unknown][1] = im, x[unknown][2] = real;
        return;
    }
    x[unknown][0] = pivot[0] * re - pivot[1] * im;
    x[unknown][1] = pivot[0] * im + pivot[1] * re;
    x[unknown][2] = pivot[2] * real;
}

WIDE void factors_solve(const StageFactors *self, Quad *x) {
    substitute(self, x, step_together);
}

WIDE void factors_solve_real(const StageFactors *self, Quad *x) {
    substitute(self, x, step_real);
}

WIDE void factors_solve_apart(const StageFactors *self, Quad (*x)[3]) {
    substitute(self, x, step_apart);
}
