#include "data/outliers.h"

/* A outlier is off by this many times what other cells are, both nearby and in the whole column, */
constexpr double STANDS_OUT = 10;
/* and by this share of the column's central 90%. */
constexpr double LEAST_SHARE = 0.05;
constexpr double MOST_GLITCHES = 0.05; /* of the cells */

/* In cells to each side: a cubic's knots, and the neighbours that must be smooth. */
constexpr int REACH = 2;
constexpr int NEARBY = 4;
constexpr int SAMPLED_CELLS = 4000;

/* The rows of some of a column's cells, in order. */
typedef struct {
    const Series *series;
    int output;
    uint32_t *rows;
    size_t count;
} Track;

static double value_at(const Track *track, size_t i) {
    return measured_at(track->series, track->rows[i])[track->output];
}

/* How far a row's cell lies from the cubic through two cells up to `before` and two
 * from `after`. */
static double departure(const Track *track, size_t row, size_t before, size_t after) {
    const size_t knots[2 * REACH] = {before - 1, before, after, after + 1};
    const double *time = track->series->time;
    double own = measured_at(track->series, row)[track->output], sum = 0;
    for (int i = 0; i < 2 * REACH; i++) {
        double term = value_at(track, knots[i]) - own, at = time[track->rows[knots[i]]];
        for (int k = 0; k < 2 * REACH; k++) {
            double other = time[track->rows[knots[k]]];
            if (k != i) term *= (time[row] - other) / (at - other);
        }
        sum += term;
    }
    return isfinite(sum) ? fabs(sum) : INFINITY;
}

static double roughness(const Track *track, size_t i) {
    return departure(track, track->rows[i], i - 1, i + 1);
}

static void collect(Track *track, size_t begin, size_t end) {
    track->count = 0;
    for (size_t row = begin; row < end; row++)
        if (!isnan(measured_at(track->series, row)[track->output]))
            track->rows[track->count++] = (uint32_t)row;
}

/* Infinite for a column that is mostly flat: there, lone values may be all that there is to see. */
static double least_departure(const Track *track) {
    double values[SAMPLED_CELLS], departures[SAMPLED_CELLS];
    size_t count = 0, stride = ceil_div(track->count, SAMPLED_CELLS);
    for (size_t i = REACH; i + REACH < track->count; i += stride, count++) {
        values[count] = value_at(track, i);
        departures[count] = roughness(track, i);
    }
    if (!(quantile(values, count, 0.75) > quantile(values, count, 0.25))) return INFINITY;
    return fmax(STANDS_OUT * quantile(departures, count, 0.75),
                LEAST_SHARE * (quantile(values, count, 0.95) - quantile(values, count, 0.05)));
}

/* Whether most of its neighbours are far to one side of it, which a step or a slope never does. */
static bool is_suspect(const Track *track, size_t i, double least) {
    int above = 0, below = 0;
    if (i < REACH || i + REACH >= track->count) return false;
    for (size_t k = i - REACH; k <= i + REACH; k++) {
        above += value_at(track, k) > value_at(track, i) + least / 2;
        below += value_at(track, k) < value_at(track, i) - least / 2;
    }
    return above > REACH || below > REACH;
}

/* A pulse in an input may reach a sensor at once. */
static bool follows_a_pulse(const Series *series, const Summary *summary, size_t row) {
    for (int i = 0; i < series->inputs; i++) {
        int changes = 0;
        for (size_t at = row - REACH; at < row + REACH; at++)
            changes += input_at(series, at)[i] != input_at(series, at + 1)[i];
        if (summary->inputs[i].stepwise && changes > 1) return true;
    }
    return false;
}

/* `row` lies just before cell `next` of the cells that are above suspicion. */
static bool is_outlier(const Track *sound, size_t row, size_t next, double least) {
    if (next < NEARBY + REACH || next + NEARBY + REACH > sound->count) return false;
    for (size_t i = next - NEARBY; i < next + NEARBY; i++)
        least = fmax(least, STANDS_OUT * roughness(sound, i));
    return departure(sound, row, next - 1, next) > least;
}

/* Appends a run's outliers to `found`. `all` and `sound` are room to work in. */
static void search_run(Run run, const Summary *summary, double least, Track *all, Track *sound,
                       Track *found) {
    collect(all, run.begin, run.end);
    sound->count = 0;
    for (size_t i = 0; i < all->count; i++)
        if (!is_suspect(all, i, least)) sound->rows[sound->count++] = all->rows[i];
    for (size_t i = 0, next = 0; i < all->count && next < sound->count; i++)
        if (all->rows[i] == sound->rows[next])
            next++;
        else if (is_outlier(sound, all->rows[i], next, least) &&
                 !follows_a_pulse(all->series, summary, all->rows[i]))
            found->rows[found->count++] = all->rows[i];
}

bool outliers_remove(Series *series, const Summary *summary, int output, Outliers *outliers,
                     Error *err) {
    Arena arena = {};
    size_t cells = summary->outputs[output].values.count;
    Track all = {series, output, NEW(&arena, uint32_t, cells), 0};
    Track sound = {series, output, NEW(&arena, uint32_t, cells), 0};
    Track found = {series, output, NEW(&arena, uint32_t, cells), 0};
    bool ok = arena_ok(&arena, err);
    if (ok) collect(&all, 0, series->rows);
    double least = least_departure(&all);
    for (size_t r = 0; isfinite(least) && r < series->run_count; r++)
        search_run(series->runs[r], summary, least, &all, &sound, &found);
    if ((double)found.count > MOST_GLITCHES * (double)cells) found.count = 0;
    *outliers = (Outliers){found.count, found.count ? found.rows[0] : 0};
    for (size_t i = 0; i < found.count; i++)
        measured_at(series, found.rows[i])[output] = NAN;
    arena_free(&arena);
    return ok;
}
