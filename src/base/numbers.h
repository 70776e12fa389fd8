/* Small numerical helpers and summaries. Summaries skip NaN, which stands for "not measured". */
#pragma once

#include <math.h>
#include <stddef.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(typeof(*(array)))))

static inline double square(double x) {
    return x * x;
}
static inline double clamp(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}
static inline int min_int(int a, int b) {
    return a < b ? a : b;
}
static inline int max_int(int a, int b) {
    return a > b ? a : b;
}
static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}
static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}
/* a / b, rounded up; 0 if b is. */
static inline size_t ceil_div(size_t a, size_t b) {
    return b ? (a + b - 1) / b : 0;
}

typedef struct {
    double low, high; /* infinite where there is none */
} Bounds;

constexpr Bounds UNBOUNDED = {-INFINITY, INFINITY};

static inline bool is_bounded(Bounds bounds) {
    return isfinite(bounds.low) || isfinite(bounds.high);
}

/* `to`, unless the move from `from` would reach a bound: then most of the way to that bound. */
double within_bounds(Bounds bounds, double from, double to);

/* A running mean and spread, by Welford's update. Start from {}. */
typedef struct {
    size_t count;
    double mean, squares, low, high;
} Moments;

void moments_add(Moments *moments, double value);
double moments_deviation(const Moments *moments);

/* To significant digits, for a number that a person will read. */
double rounded(double value, int digits);

void fill(double *values, size_t count, double value);
double dot(const double *a, const double *b, size_t count);

/* Reorders `values`. NaN if there are none. */
double quantile(double *values, size_t count, double fraction);

/* z such that a standard normal lies in [-z, z] with probability `level`. */
double normal_half_width(double level);
