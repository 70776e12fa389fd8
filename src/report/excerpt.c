#include "report/excerpt.h"

#include "integrate/inputs.h"

#include <string.h>

/* The empty rows after a row of the span. */
static size_t filling(const Series *whole, Span span, size_t row, size_t least_rows) {
    double length = whole->time[span.end - 1] - whole->time[span.begin];
    if (span_rows(span) >= least_rows || row + 1 == span.end || !(length > 0)) return 0;
    return (size_t)((double)least_rows * (whole->time[row + 1] - whole->time[row]) / length);
}

static void copy_row(Series *part, const Series *whole, size_t row) {
    size_t to = part->rows++, inputs = (size_t)whole->inputs;
    part->time[to] = whole->time[row];
    memcpy(measured_at(part, to), measured_at(whole, row), whole->outputs * sizeof(double));
    memcpy(input_at(part, to), input_at(whole, row), inputs * sizeof(double));
    memcpy(part->slope + to * inputs, whole->slope + row * inputs, inputs * sizeof(double));
    memcpy(doses_at(part, to), doses_at(whole, row), whole->doses * sizeof(double));
    for (int j = 0; whole->censored && j < whole->outputs; j++)
        part->censored[to * whole->outputs + j] = (int8_t)censored_at(whole, row, j);
}

/* At a share of the way to the next row. */
static void add_empty_row(Series *part, const System *system, const Series *whole, size_t row,
                          double share) {
    size_t to = part->rows++;
    double elapsed = share * (whole->time[row + 1] - whole->time[row]);
    part->time[to] = whole->time[row] + elapsed;
    fill(measured_at(part, to), (size_t)part->outputs, NAN);
    for (int i = 0; i < whole->inputs; i++) {
        Cubic cubic = input_after(whole, row, i, input_degree(system->inputs + i));
        input_at(part, to)[i] = cubic_value(cubic, elapsed);
        part->slope[to * whole->inputs + i] = cubic_slope(cubic, elapsed);
    }
}

Series series_excerpt(Arena *arena, const System *system, const Series *whole, Spans spans,
                      size_t least_rows) {
    size_t effects = (size_t)system->effect_count;
    Series part = {.rows = spans_rows(spans) + spans.count * least_rows,
                   .run_count = spans.count,
                   .outputs = whole->outputs,
                   .inputs = whole->inputs,
                   .doses = whole->doses,
                   .epoch = whole->epoch};
    if (whole->censored) part.censored = NEW(arena, int8_t, (part.rows * part.outputs));
    if (whole->effects) part.effects = NEW(arena, double, (spans.count * effects));
    if (!series_allocate(arena, &part, &(Error){})) return (Series){};
    part.rows = 0;
    for (size_t r = 0; r < spans.count; r++) {
        Span span = spans.at[r];
        size_t begin = part.rows;
        for (size_t row = span.begin; row < span.end; row++) {
            size_t count = filling(whole, span, row, least_rows);
            copy_row(&part, whole, row);
            for (size_t i = 1; i <= count; i++)
                add_empty_row(&part, system, whole, row, (double)i / (double)(count + 1));
        }
        part.runs[r] = (Run){begin, part.rows, whole->runs[span.run].label};
        if (whole->effects)
            memcpy(part.effects + r * effects, whole->effects + span.run * effects,
                   effects * sizeof(double));
    }
    return part;
}
