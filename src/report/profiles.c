#include "report/profiles.h"

constexpr int POINTS_BETWEEN = 12;
/* In thresholds: a profile may rise by orders of magnitude, which would hide its foot. */
constexpr double HIGHEST_DRAWN = 2.5;

/* Between two points the root of the rise is taken as straight, which is exact for a parabola. */
static Mark curve_through(Arena *arena, const Interval *interval, bool logarithmic) {
    size_t count = (size_t)(interval->points - 1) * POINTS_BETWEEN + 1;
    double *x = NEW(arena, double, count), *y = NEW(arena, double, count);
    for (size_t i = 0; !arena->failed && i < count; i++) {
        size_t k = min_size(i / POINTS_BETWEEN, (size_t)interval->points - 2);
        const double *values = interval->values + k, *rises = interval->rises + k;
        double share = (double)i / POINTS_BETWEEN - (double)k;
        x[i] = logarithmic ? values[0] * pow(values[1] / values[0], share)
                           : values[0] + share * (values[1] - values[0]);
        y[i] = square((1 - share) * sqrt(fmax(rises[0], 0)) + share * sqrt(fmax(rises[1], 0)));
        if (!(y[i] <= HIGHEST_DRAWN * interval->threshold)) x[i] = y[i] = NAN;
    }
    return (Mark){MARK_LINE, BLUE, "profile", count, x, y};
}

static void add_profile(Figure *figure, const Interval *interval, const char *name, bool positive) {
    Arena *arena = figure->arena;
    if (interval->points < 2 || figure->count == MOST_PROFILES_DRAWN) return;
    Mark curve = curve_through(arena, interval, positive && *interval->values > 0);
    double *x = CLONE(arena, double, interval->values, interval->points),
           *y = CLONE(arena, double, interval->rises, interval->points),
           *limit = NEW(arena, double, curve.count);
    Moments across = {};
    if (arena->failed) return;
    for (int i = 0; i < interval->points; i++)
        if (!(y[i] <= HIGHEST_DRAWN * interval->threshold)) x[i] = y[i] = NAN;
    for (size_t i = 0; i < curve.count; i++)
        moments_add(&across, curve.x[i]), limit[i] = interval->threshold;
    figure_add(figure, (Plot){.x = {name, .log = across.low > 0 && across.high > 10 * across.low},
                              .y.label = "fall in log-likelihood"});
    figure_mark(figure, curve);
    figure_mark(figure, (Mark){MARK_DOTS, BLUE, nullptr, (size_t)interval->points, x, y});
    figure_mark(figure, (Mark){MARK_DASHES, ORANGE,
                               text_format(arena, "end of the %g%% interval", 100 * INTERVAL_LEVEL),
                               curve.count, curve.x, limit});
}

Figure profile_figure(Arena *arena, const Model *model) {
    const System *system = &model->system;
    const Interval *intervals = model->inference.intervals;
    Figure figure = {.arena = arena, .columns = 3};
    for (int p = 0; intervals && p < system->param_count; p++) {
        const Param *param = system->params + p;
        add_profile(&figure, intervals + p, param->name, param->bounds.low >= 0);
        if (param->effect != NONE)
            add_profile(&figure, intervals + system->param_count + param->effect,
                        text_format(arena, "spread of %s", param->name), true);
    }
    return figure;
}
