/* What the tests of reading share. */
#pragma once

#include "fixtures.h"

static inline Dataset read_with(const char *csv, const char *settings) {
    Dataset dataset;
    text_clear(&notices);
    if (!try_dataset(csv, nullptr, settings, &dataset)) stop("%s in:\n%s\n", err.message, csv);
    return dataset;
}

static inline void assert_refused(const char *csv, const char *settings, const char *message) {
    Dataset dataset;
    assert_false(try_dataset(csv, nullptr, settings, &dataset));
    assert_contains(err.message, message);
}

/* All that was read, as in "x [V], y | a: 0=1,2 0.5=_,3 | b: 0=4,5": the measured columns, and then
 * each run's rows. */
static inline const char *summary_of(Dataset dataset) {
    const Series *series = &dataset.series;
    Text text = {.arena = &arena};
    for (int j = 0; j < series->outputs; j++) {
        const char *unit = dataset.output_units[j].unit;
        text_add(&text, *unit ? "%s%s [%s]" : "%s%s%s", j ? ", " : "",
                 dataset.system.outputs[j].name, unit);
    }
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++) {
        text_add(&text, *run->label ? " | %s:" : " |%s", run->label);
        for (size_t row = run->begin; row < run->end; row++) {
            text_add(&text, " %.8g", series->epoch + series->time[row]);
            for (int j = 0; j < series->outputs; j++) {
                int side = censored_at(series, row, j);
                text_add(&text, isnan(measured_at(series, row)[j]) ? "%c%s_" : "%c%s%g",
                         j ? ',' : '=',
                         side < 0 ? "<"
                         : side   ? ">"
                                  : "",
                         measured_at(series, row)[j]);
            }
        }
    }
    return text_string(&text);
}

#define assert_reads(csv, settings, summary)                                                       \
    assert_string_equal(summary_of(read_with(csv, settings)), summary)
#define assert_told(part) assert_contains(text_string(&notices), part)
#define assert_not_told(part) assert_null(strstr(text_string(&notices), part))
