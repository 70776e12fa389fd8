#include "integrate/delays.h"

#include <float.h>
#include <string.h>

/* Within a piece. Five hold the steppers' own polynomials exactly. */
static constexpr double NODES[PIECE_NODES] = {0, 1, 0.5, 0.15, 0.85};
constexpr ptrdiff_t NO_PIECE = PTRDIFF_MAX;
constexpr ptrdiff_t FEWEST_DROPPED = 256;
/* Of a value, between one piece's end and the next one's beginning. */
constexpr double SEAMLESS = 1e-11;

void delays_init(Delays *self, Arena *arena, const System *system, int directions) {
    *self = (Delays){
        arena, NEW(arena, Delay, system->delay_count), system->delay_count, .system = system,
        .first_values = NEW(arena, double, (size_t)system->delay_count * (1 + directions))};
    for (int d = 0; !arena->failed && d < self->count; d++) {
        const Node *source = system_node(system, node_at(&system->graph, system->delays[d])->a);
        self->at[d] = (Delay){source->op == OP_STATE ? source->index : NONE,
                              source->op == OP_INPUT ? source->index : NONE,
                              .lag_tangent = NEW(arena, double, directions)};
    }
}

static double *numbers_of(const Delays *self, ptrdiff_t piece, const Delay *delay) {
    return self->numbers + ((piece - self->dropped) * self->count + (delay - self->at)) *
                               PIECE_NODES * (1 + self->directions);
}

/* An input's pieces are its rows. */
static double begin_of(const Delays *self, const Delay *delay, ptrdiff_t piece) {
    return delay->input != NONE ? self->series->time[piece]
                                : self->pieces[piece - self->dropped].begin;
}

static bool breaks_at(const Delays *self, const Delay *delay, ptrdiff_t piece) {
    if (delay->input == NONE) return self->pieces[piece - self->dropped].breaks;
    return input_degree(self->system->inputs + delay->input) ||
           ((size_t)piece > self->rows.begin &&
            input_at(self->series, (size_t)piece)[delay->input] !=
                input_at(self->series, (size_t)piece - 1)[delay->input]);
}

static void find_break(const Delays *self, Delay *delay, ptrdiff_t from) {
    ptrdiff_t end = delay->input != NONE ? (ptrdiff_t)self->rows.end : self->piece_count;
    for (delay->next = from; delay->next < end && !breaks_at(self, delay, delay->next);)
        delay->next++;
    if (delay->next >= end || delay->lag == 0) delay->next = NO_PIECE;
}

void delays_pass(const Delays *self, Delay *delay) {
    delay->cursor = delay->passed = delay->next;
    find_break(self, delay, delay->passed + 1);
}

/* The last of the run's rows that is not after `time`, or BEFORE_ALL. */
static ptrdiff_t row_at(const Delays *self, double time) {
    size_t low = self->rows.begin, high = self->rows.end;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (self->series->time[middle] <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low > self->rows.begin ? (ptrdiff_t)low - 1 : BEFORE_ALL;
}

void delays_begin(Delays *self, const Series *series, Span rows, double time, const double *lags,
                  const double *y, int n, int directions) {
    self->series = series;
    self->rows = rows;
    self->directions = directions;
    self->piece_count = self->dropped = 0;
    for (int d = 0; d < self->count; d++) {
        Delay *delay = self->at + d;
        double *first = self->first_values + d * (1 + directions);
        delay->lag = fmax(lags[d], 0);
        *first =
            delay->state == NONE ? input_at(series, rows.begin)[delay->input] : y[delay->state];
        for (int p = 0; p < directions; p++) {
            delay->lag_tangent[p] = lags[self->count + d * directions + p];
            first[1 + p] = delay->state == NONE ? 0 : y[n + delay->state * directions + p];
        }
        delay->cursor = delay->passed =
            delay->state == NONE ? row_at(self, time - delay->lag) : BEFORE_ALL;
        find_break(self, delay,
                   delay->passed != BEFORE_ALL ? delay->passed + 1
                   : delay->state == NONE      ? (ptrdiff_t)rows.begin
                                               : 0);
    }
}

/* These return the slope by time. */
static double read_input(const Delays *self, const Delay *delay, double time, double *value) {
    const Series *series = self->series;
    size_t row = (size_t)delay->passed;
    bool moves = row + 1 < self->rows.end && series->time[row + 1] > series->time[row];
    Cubic cubic = input_after(series, row, delay->input,
                              moves ? input_degree(self->system->inputs + delay->input) : 0);
    *value = cubic_value(cubic, time - series->time[row]);
    return cubic_slope(cubic, time - series->time[row]);
}

static double read_state(const Delays *self, Delay *delay, double time, double *value,
                         double *tangent) {
    ptrdiff_t first = delay->passed > self->dropped ? delay->passed : self->dropped,
              last = (delay->next < self->piece_count ? delay->next : self->piece_count) - 1;
    while (delay->cursor > first && time < begin_of(self, delay, delay->cursor))
        delay->cursor--;
    while (delay->cursor < last && time >= begin_of(self, delay, delay->cursor + 1))
        delay->cursor++;
    Piece piece = self->pieces[delay->cursor - self->dropped];
    const double *numbers = numbers_of(self, delay->cursor, delay);
    double s = (time - piece.begin) / (piece.end - piece.begin), slope = 0;
    *value = 0;
    for (int k = PIECE_NODES; k--;) {
        const double *own = numbers + k * (1 + self->directions);
        slope = slope * (s - NODES[k]) + *value;
        *value = *value * (s - NODES[k]) + own[0];
        for (int p = 0; p < self->directions; p++)
            tangent[p] = tangent[p] * (s - NODES[k]) + own[1 + p];
    }
    return slope / (piece.end - piece.begin);
}

void delays_evaluate(Delays *self, double time, double *values, double *tangents) {
    for (int d = 0; d < self->count; d++, tangents += self->directions) {
        Delay *delay = self->at + d;
        const double *first = self->first_values + d * (1 + self->directions);
        if (delay->passed == BEFORE_ALL) {
            values[d] = *first;
            delay->slope = 0;
            memcpy(tangents, first + 1, (size_t)self->directions * sizeof *first);
            continue;
        }
        fill(tangents, (size_t)self->directions, 0);
        delay->slope = delay->state == NONE
                           ? read_input(self, delay, time - delay->lag, values + d)
                           : read_state(self, delay, time - delay->lag, values + d, tangents);
        for (int p = 0; p < self->directions; p++)
            tangents[p] -= delay->slope * delay->lag_tangent[p];
    }
}

static double break_time(const Delays *self, const Delay *delay) {
    return delay->next == NO_PIECE ? INFINITY : begin_of(self, delay, delay->next) + delay->lag;
}

double delays_horizon(const Delays *self, double time) {
    double horizon = INFINITY;
    for (const Delay *delay = self->at; delay != self->at + self->count; delay++)
        horizon = fmin(horizon,
                       fmin(break_time(self, delay),
                            delay->state != NONE && delay->lag > 0 ? time + delay->lag : INFINITY));
    return horizon;
}

/* A lag of whole rows must break at a row, and not a rounding error after it. */
Delay *delays_due(const Delays *self, double time) {
    for (Delay *delay = self->at; delay != self->at + self->count; delay++)
        if (break_time(self, delay) <= time + 4 * DBL_EPSILON * fabs(time)) return delay;
    return nullptr;
}

static void drop_old_pieces(Delays *self, double time) {
    ptrdiff_t oldest = self->piece_count - 1,
              block = (ptrdiff_t)self->count * PIECE_NODES * (1 + self->directions);
    for (const Delay *delay = self->at; delay != self->at + self->count; delay++)
        if (delay->state != NONE && delay->lag > 0 && delay->cursor <= oldest)
            oldest = delay->cursor;
    for (const Delay *delay = self->at; delay != self->at + self->count; delay++)
        while (delay->state != NONE && oldest > self->dropped &&
               begin_of(self, delay, oldest) > time - delay->lag)
            oldest--;
    ptrdiff_t gone = oldest - self->dropped, kept = self->piece_count - oldest;
    if (self->keeps_all || gone < FEWEST_DROPPED || gone < kept) return;
    memmove(self->pieces, self->pieces + gone, (size_t)kept * sizeof(Piece));
    memmove(self->numbers, self->numbers + gone * block, (size_t)(kept * block) * sizeof(double));
    self->dropped = oldest;
}

static bool reads_states(const Delays *self) {
    for (int d = 0; d < self->count; d++)
        if (self->at[d].state != NONE) return true;
    return false;
}

static void reserve_pieces(Delays *self, size_t count) {
    self->pieces = arena_reserve(self->arena, self->pieces, count, sizeof(Piece));
    self->numbers =
        arena_reserve(self->arena, self->numbers,
                      count * self->count * PIECE_NODES * (1 + self->directions), sizeof(double));
}

static void divide_differences(double *numbers, int width) {
    for (int order = 1; order < PIECE_NODES; order++)
        for (int k = PIECE_NODES - 1; k >= order; k--)
            for (int p = 0; p < width; p++)
                numbers[k * width + p] = (numbers[k * width + p] - numbers[(k - 1) * width + p]) /
                                         (NODES[k] - NODES[k - order]);
}

void delays_record(Delays *self, Piece piece, const double *(*sample)(void *subject, double time),
                   void *subject, int n) {
    int width = 1 + self->directions;
    if (!reads_states(self) || !(piece.end > piece.begin)) return;
    drop_old_pieces(self, piece.begin);
    ptrdiff_t index = self->piece_count;
    size_t kept = (size_t)(index - self->dropped) + 1;
    reserve_pieces(self, kept);
    if (self->arena->failed) return;
    for (int k = 0; k < PIECE_NODES; k++) {
        const double *y = sample(subject, piece.begin + NODES[k] * (piece.end - piece.begin));
        for (const Delay *delay = self->at; delay != self->at + self->count; delay++)
            for (int p = 0; delay->state != NONE && p < width; p++)
                numbers_of(self, index, delay)[k * width + p] =
                    y[p ? n + delay->state * self->directions + p - 1 : delay->state];
    }
    piece.breaks = !index;
    for (const Delay *delay = self->at; delay != self->at + self->count; delay++) {
        double *numbers = numbers_of(self, index, delay);
        if (delay->state == NONE) continue;
        divide_differences(numbers, width);
        const double *before = index ? numbers_of(self, index - 1, delay) : nullptr;
        piece.breaks |= before && fabs(before[0] + before[width] - numbers[0]) >
                                      SEAMLESS * (fabs(before[0]) + fabs(numbers[0]));
    }
    self->pieces[kept - 1] = piece;
    self->piece_count++;
    for (Delay *delay = self->at; delay != self->at + self->count; delay++)
        if (delay->state != NONE && delay->next == NO_PIECE) find_break(self, delay, index);
}

void delays_reserve(Delays *self, size_t steps) {
    if (reads_states(self)) reserve_pieces(self, 2 * (steps + FEWEST_DROPPED));
}

void delays_extend(Delays *self, size_t end) {
    self->rows.end = end;
    for (Delay *delay = self->at; delay != self->at + self->count; delay++)
        if (delay->input != NONE && delay->next == NO_PIECE)
            find_break(self, delay, (ptrdiff_t)end - 1);
}

/* An input holds its value up to its next break, so the row before that serves as well. */
size_t delays_drop_rows(Delays *self, size_t most) {
    ptrdiff_t gone = (ptrdiff_t)most;
    for (Delay *delay = self->at; delay != self->at + self->count; delay++) {
        if (delay->input == NONE) continue;
        delay->passed = (delay->next == NO_PIECE ? (ptrdiff_t)self->rows.end : delay->next) - 1;
        if (delay->passed < gone) gone = delay->passed == BEFORE_ALL ? 0 : delay->passed;
    }
    for (Delay *delay = self->at; delay != self->at + self->count; delay++) {
        if (delay->input == NONE) continue;
        delay->passed -= gone;
        if (delay->next != NO_PIECE) delay->next -= gone;
    }
    return (size_t)gone;
}
