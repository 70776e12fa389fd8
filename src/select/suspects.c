#include "select/suspects.h"

/* A suspect is off by this many times what other cells are, both nearby and in the whole column, */
constexpr double STANDS_OUT = 10;
/* and by this share of the column's central 90%. */
constexpr double LEAST_SHARE = 0.05;
constexpr double MOST_SUSPECTS = 0.05; /* of the cells */
/* A run may begin with a fast transient, so a cell at its edge must also be off by this many times
 * its neighbours' range. */
constexpr double AT_AN_EDGE = 3;

/* In cells: a cubic's knots, and the neighbours that must be smooth. */
constexpr int KNOTS = 4;
constexpr int NEARBY = 8;
constexpr int SAMPLED_CELLS = 4000;

/* The rows of some of a column's cells, in order. */
typedef struct {
    const Series *series;
    int output;
    size_t *rows, count;
} Track;

static double value_at(const Track *track, size_t i) {
    return measured_at(track->series, track->rows[i])[track->output];
}

/* The first of `count` neighbours of cell i, which are moved inward at the edges. */
static size_t first_around(size_t i, size_t count, size_t total) {
    return min_size(i - min_size(i, count / 2), total - count);
}

/* How far a row's cell lies from the cubic through the knots, over any gain of extrapolating. */
static double departure(const Track *track, size_t row, const size_t knots[KNOTS]) {
    const double *time = track->series->time;
    double own = measured_at(track->series, row)[track->output], sum = 0, gain = 1;
    for (int i = 0; i < KNOTS; i++) {
        double basis = 1, at = time[track->rows[knots[i]]];
        for (int k = 0; k < KNOTS; k++) {
            double other = time[track->rows[knots[k]]];
            if (k != i) basis *= (time[row] - other) / (at - other);
        }
        sum += basis * (value_at(track, knots[i]) - own);
        gain = fmax(gain, fabs(basis));
    }
    return isfinite(sum) ? fabs(sum) / gain : INFINITY;
}

static double roughness(const Track *track, size_t i) {
    return departure(track, track->rows[i], (size_t[]){i - 2, i - 1, i + 1, i + 2});
}

static void collect(Track *track, size_t begin, size_t end) {
    track->count = 0;
    for (size_t row = begin; row < end; row++)
        if (!isnan(measured_at(track->series, row)[track->output]))
            track->rows[track->count++] = row;
}

/* Infinite for a column that is mostly flat: there, lone values may be all that there is to see. */
static double least_departure(const Track *track) {
    double values[SAMPLED_CELLS], departures[SAMPLED_CELLS];
    size_t count = 0, stride = ceil_div(track->count, SAMPLED_CELLS);
    for (size_t i = 2; i + 2 < track->count; i += stride, count++) {
        values[count] = value_at(track, i);
        departures[count] = roughness(track, i);
    }
    if (!(quantile(values, count, 0.75) > quantile(values, count, 0.25))) return INFINITY;
    return fmax(STANDS_OUT * quantile(departures, count, 0.75),
                LEAST_SHARE * (quantile(values, count, 0.95) - quantile(values, count, 0.05)));
}

/* Whether most of its neighbours are far to one side of it, which a step or a slope never does. */
static bool sticks_out(const Track *track, size_t i, double least) {
    size_t first = first_around(i, KNOTS + 1, track->count);
    double low = INFINITY, high = -INFINITY;
    int above = 0, below = 0;
    for (size_t k = first; first + 2 != i && k <= first + KNOTS; k++)
        if (k != i) low = fmin(low, value_at(track, k)), high = fmax(high, value_at(track, k));
    double gap = fmax(least / 2, AT_AN_EDGE * (high - low));
    for (size_t k = first; k <= first + KNOTS; k++) {
        above += value_at(track, k) > value_at(track, i) + gap;
        below += value_at(track, k) < value_at(track, i) - gap;
    }
    return 2 * max_int(above, below) > KNOTS;
}

/* A pulse in an input may reach a sensor at once. */
static bool follows_a_pulse(const Series *series, const Summary *summary, Run run, size_t row) {
    for (int i = 0; i < series->inputs; i++) {
        int changes = 0;
        for (size_t at = row - min_size(2, row - run.begin); at < min_size(row + 2, run.end - 1);
             at++)
            changes += input_at(series, at)[i] != input_at(series, at + 1)[i];
        if (summary->inputs[i].stepwise && changes > 1) return true;
    }
    return false;
}

/* `row` lies just before cell `next` of those that do not stick out. */
static bool is_suspect(const Track *sound, size_t row, size_t next, double least) {
    if (sound->count < NEARBY + KNOTS) return false;
    size_t nearby = first_around(next, NEARBY + KNOTS, sound->count) + 2,
           knot = first_around(next, KNOTS, sound->count);
    for (size_t i = nearby; i < nearby + NEARBY; i++)
        least = fmax(least, STANDS_OUT * roughness(sound, i));
    return departure(sound, row, (size_t[]){knot, knot + 1, knot + 2, knot + 3}) > least;
}

bool suspects_find(Arena *arena, const Series *series, const Summary *summary, int output,
                   Suspects *suspects, Error *err) {
    Arena scratch = {};
    size_t cells = summary->outputs[output].values.count, before = suspects->count;
    Track all = {series, output, NEW(&scratch, size_t, cells)},
          sound = {series, output, NEW(&scratch, size_t, cells)};
    bool ok = arena_ok(&scratch, err);
    if (ok) collect(&all, 0, series->rows);
    double least = least_departure(&all);
    for (const Run *run = series->runs; isfinite(least) && run != series->runs + series->run_count;
         run++) {
        collect(&all, run->begin, run->end);
        sound.count = 0;
        for (size_t i = 0; i < all.count; i++)
            if (all.count <= KNOTS || !sticks_out(&all, i, least))
                sound.rows[sound.count++] = all.rows[i];
        for (size_t i = 0, next = 0; i < all.count; i++)
            if (next < sound.count && all.rows[i] == sound.rows[next])
                next++;
            else if (is_suspect(&sound, all.rows[i], next, least) &&
                     !follows_a_pulse(series, summary, *run, all.rows[i]))
                (void)PUSH(arena, suspects->at, suspects->count,
                           all.rows[i] * series->outputs + output);
    }
    if ((double)(suspects->count - before) > MOST_SUSPECTS * (double)cells)
        suspects->count = before;
    arena_free(&scratch);
    return ok && arena_ok(arena, err);
}
