/* From a file's bytes to the partition that a fit would search. */
#include "commands/dataset.h"
#include "select/partition.h"

#include "fuzz.h"

/* UDUNITS-2's parser keeps the last word of a unit that has a syntax error. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier, misc-use-internal-linkage): the sanitizer's name */
[[gnu::visibility("default")]] const char *__lsan_default_suppressions(void) {
    return "leak:libudunits2";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {};
    Error err = {};
    Monitor monitor = {};
    Options options = options_defaults();
    Table table;
    Dataset dataset;
    Partition partition;
    options.step = size % 5 ? 0 : 0.5;
    options.read.orientation = size % 13 ? TIMES_DETECT : TIMES_ACROSS;
    options.time_zone = size % 3 ? nullptr : "Europe/Berlin";
    options.time_unit = size % 7 ? nullptr : "h";
    options.variable = size % 11 ? nullptr : "2";
    options.run = size % 17 ? nullptr : "1,2";
    if (table_parse(&arena, bytes_of(&arena, data, size), "data", options.read, &table, &err) &&
        dataset_for_training(&arena, (Tables){&table, 1}, &options, &monitor, &dataset, &err)) {
        Problem problem = {.system = &dataset.system,
                           .series = &dataset.series,
                           .summary = &dataset.summary,
                           .settings = options.settings};
        require(dataset.series.rows == dataset.layout.tables.at->row_count &&
                partition_make(&arena, &problem, &partition, &err));

    } else {
        require(err.status != ODEFIT_OK && *err.message);
    }
    arena_free(&arena);
    return 0;
}
