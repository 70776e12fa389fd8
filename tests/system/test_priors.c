#include "system/prior.h"

#include "check.h"

static const double ARGUMENTS[] = {1.5, 0.4};

TEST(slopes_are_those_of_the_costs) {
    for (const PriorLaw *law = PRIOR_LAWS; law->name; law++)
        for (int i = 0; i < 9; i++) {
            double x = 0.1 + 0.7 * i, h = 1e-6 * x;
            PriorCost at = law->cost(x, ARGUMENTS);
            assert_close(at.slope,
                         (law->cost(x + h, ARGUMENTS).cost - law->cost(x - h, ARGUMENTS).cost) /
                             (2 * h),
                         1e-6 * (1 + fabs(at.slope)));
            assert_true(at.curvature >= 0);
        }
}

/* By x = exp(u), or sinh(u) where values may have either sign. */
TEST(proper_densities_sum_to_one) {
    constexpr double STEP = 1e-3;
    for (const PriorLaw *law = PRIOR_LAWS; law->name; law++) {
        double sum = 0;
        for (int i = -20'000; law->arguments && i <= 20'000; i++) {
            double u = i * STEP, x = law->positive ? exp(u) : sinh(u);
            sum += exp(-law->cost(x, ARGUMENTS).cost) * (law->positive ? x : cosh(u)) * STEP;
        }
        assert_close(sum, law->arguments > 0, 1e-5);
    }
}

RUN_TESTS(CASE(slopes_are_those_of_the_costs), CASE(proper_densities_sum_to_one))
