#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>

#include <stdlib.h>

void moments_add(Moments *moments, double value) {
    if (isnan(value)) return;
    if (!moments->count || value < moments->low) moments->low = value;
    if (!moments->count || value > moments->high) moments->high = value;
    double change = value - moments->mean;
    moments->mean += change / (double)++moments->count;
    moments->squares += change * (value - moments->mean);
}

double moments_deviation(const Moments *moments) {
    return moments->count ? sqrt(moments->squares / (double)moments->count) : 0;
}

void fill(double *values, size_t count, double value) {
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double quantile(double *values, size_t count, double fraction) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i])) values[kept++] = values[i];
    if (!kept) return NAN;
    qsort(values, kept, sizeof *values, ascending);
    double place = fraction * (double)(kept - 1), part = place - floor(place);
    const double *below = values + (size_t)place;
    return part > 0 ? (1 - part) * below[0] + part * below[1] : below[0];
}

/* Bisection on erf(z / sqrt 2) = level. */
double normal_half_width(double level) {
    double low = 0, high = 10;
    for (int i = 0; i < 60; i++) {
        double middle = (low + high) / 2;
        if (erf(middle / M_SQRT2) < level)
            low = middle;
        else
            high = middle;
    }
    return low;
}

double within_bounds(Bounds bounds, double from, double to) {
    double reached = clamp(to, bounds.low, bounds.high);
    return reached > bounds.low && reached < bounds.high ? to : reached + 0.1 * (from - reached);
}

double rounded(double value, int digits) {
    char text[32];
    snprintf(text, sizeof text, "%.*g", digits, value);
    return strtod(text, nullptr);
}
