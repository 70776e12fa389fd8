/* Finds where a table's data begin, and names its columns. */
#pragma once

#include "data/settings.h"

#define EMPTY_FILE "the file is empty"
#define NO_ROWS "there are no rows of numbers"

/* Fills the table's columns and rows from the records, and gathers the settings above them. */
[[nodiscard]] bool header_read(Arena *arena, Records records, Table *table, Settings *settings,
                               Error *err);

/* Says that the lines from here on were not read. */
void notice_other_table(Arena *arena, Table *table, uint32_t line);

/* The header's cells begin at column `shift`. It and the row of units may be nullptr. */
[[nodiscard]] bool name_columns(Arena *arena, Table *table, const Record *header,
                                const Record *units, int shift, Error *err);
