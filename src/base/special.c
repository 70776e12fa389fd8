#include "base/special.h"

#include "base/numbers.h"

constexpr int MOST_TERMS = 100'000;

double log_gamma(double x) {
    return lgamma_r(x, &(int){});
}

/* b0 + a1/(b1 + a2/(b2 + ...)), a term at a time, by Lentz's method. */
typedef struct {
    double value, c, d;
} Fraction;

static double nonzero(double x) {
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

/* False once the term changed nothing. */
static bool extend(Fraction *fraction, double a, double b) {
    fraction->d = 1 / nonzero(b + a * fraction->d);
    fraction->c = nonzero(b + a / fraction->c);
    fraction->value *= fraction->c * fraction->d;
    return fabs(fraction->c * fraction->d - 1) > 1e-15;
}

double incomplete_beta(double a, double b, double x) {
    if (x <= 0 || x >= 1) return x > 0;
    if (x > (a + 1) / (a + b + 2)) return 1 - incomplete_beta(b, a, 1 - x);
    Fraction fraction = {1, 1, 0};
    for (int m = 0; m < MOST_TERMS; m++) {
        bool odd =
            extend(&fraction, -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)), 1);
        if (!extend(&fraction, (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)),
                    1) &&
            !odd)
            break;
    }
    return exp(a * log(x) + b * log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b)) /
           (a * fraction.value);
}

double upper_gamma(double a, double x) {
    if (x <= 0) return 1;
    double front = exp(a * log(x) - x - log_gamma(a)), term = 1 / a, sum = term;
    if (x < a + 1) {
        for (int m = 1; m < MOST_TERMS && term > 1e-16 * sum; m++)
            sum += term *= x / (a + m);
        return 1 - front * sum;
    }
    Fraction fraction = {x + 1 - a, x + 1 - a, 0};
    for (int m = 1; m < MOST_TERMS && extend(&fraction, m * (a - m), x + 2 * m + 1 - a);)
        m++;
    return front / fraction.value;
}

double student_cdf(double t, double dof) {
    double tail = incomplete_beta(dof / 2, 0.5, dof / (dof + t * t)) / 2;
    return t > 0 ? 1 - tail : tail;
}

double student_half_width(double level, double dof) {
    double low = normal_half_width(level), high = 1e12;
    if (dof > 1e6) return low;
    while (high > low * (1 + 1e-12))
        *(student_cdf(-sqrt(low * high), dof) > (1 - level) / 2 ? &low : &high) = sqrt(low * high);
    return low;
}
