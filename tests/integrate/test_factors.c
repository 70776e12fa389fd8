/* The factors of random sparse matrices, by the residuals of their solutions. */
#include "integrate/factors.h"

#include "fixtures.h"

#include <complex.h>

static const Quad SHIFTS = {2.5, 3, 4, 0};

static SparseRows random_rows(Random *random, int n) {
    int *first = NEW(&arena, int, n + 1), *columns = NEW(&arena, int, n *n),
        *slots = NEW(&arena, int, n *n), count = 0;
    double *values = NEW(&arena, double, n *n);
    for (int r = 0; r < n; first[++r] = count)
        for (int c = 0; c < n; c++)
            if (random_below(random, (size_t)n) < 3) {
                values[count] = random_between(random, -1, 1);
                columns[count] = c;
                slots[count] = count;
                count++;
            }
    return (SparseRows){n, first, columns, slots, values};
}

/* (s I - J) x must be r + 1 in row r. Its parts are `stride` doubles apart; it may have no
 * `imaginary` one. */
static void assert_solves(SparseRows rows, double complex shift, const double *real,
                          const double *imaginary, int stride) {
    for (int r = 0; r < rows.rows; r++) {
        double complex sum =
            shift * (real[r * stride] + (imaginary ? I * imaginary[r * stride] : 0));
        for (int e = rows.first[r], at; e < rows.first[r + 1]; e++) {
            at = rows.columns[e] * stride;
            sum -= rows.values[e] * (real[at] + (imaginary ? I * imaginary[at] : 0));
        }
        assert_close(cabs(sum - (r + 1)), 0, 1e-11);
    }
}

TEST(each_form_solves_both_systems) {
    Random random = {1};
    for (int n = 1; n < 40; n += 2) {
        SparseRows rows = random_rows(&random, n);
        ShiftedJacobian *jacobian = shifted_new(&arena, rows);
        shifted_set(jacobian, rows);
        StageFactors *factors = factors_new(&arena, jacobian);
        assert_true(factors_compute(factors, &(Quad){1, 1, 1, 0}) &&
                    factors_compute(factors, &SHIFTS));
        Quad *together = NEW(&arena, Quad, n), *real = NEW(&arena, Quad, n),
             *apart = NEW(&arena, Quad, 3 * n);
        for (int r = 0; r < n; r++)
            together[r][0] = together[r][2] = real[r][3] = apart[3 * r][1] = apart[3 * r + 2][1] =
                r + 1;
        factors_solve(factors, together);
        factors_solve_real(factors, real);
        factors_solve_apart(factors, (Quad(*)[3])apart);
        double complex shift = SHIFTS[0] + I * SHIFTS[1];
        assert_solves(rows, shift, (double *)together, (double *)together + 1, QUAD);
        assert_solves(rows, SHIFTS[2], (double *)together + 2, nullptr, QUAD);
        assert_solves(rows, SHIFTS[2], (double *)real + 3, nullptr, QUAD);
        assert_solves(rows, shift, (double *)apart + 1, (double *)(apart + 1) + 1, 3 * QUAD);
        assert_solves(rows, SHIFTS[2], (double *)(apart + 2) + 1, nullptr, 3 * QUAD);
    }
}

RUN_TESTS(CASE(each_form_solves_both_systems))
