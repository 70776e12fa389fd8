/* From a file's bytes to the partition that a fit would search. */
#include "base/encoding.h"
#include "commands/dataset.h"
#include "select/partition.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {};
    Error err = {};
    Monitor monitor = {};
    Options options = options_defaults();
    Bytes text;
    Table table;
    Dataset dataset;
    Partition partition;
    options.step = size % 5 ? 0 : 0.5;
    if (bytes_to_text(&arena, bytes_of(&arena, data, size), size % 4 ? "UTF-8" : nullptr, "data",
                      &text, &err) &&
        table_parse(&arena, text, "data", options.read, &table, &err) &&
        dataset_for_training(&arena, (Tables){&table, 1}, &options, &monitor, &dataset, &err)) {
        Problem problem = {.system = &dataset.system,
                           .series = &dataset.series,
                           .summary = &dataset.summary,
                           .settings = options.settings};
        require(dataset.series.rows == table.row_count && partition_make(&arena, &problem, &partition, &err));
    } else {
        require(err.status != ODEFIT_OK && *err.message);
    }
    arena_free(&arena);
    return 0;
}
