/* An instrument's settings, which stand above its data or beside them: the time between samples,
 * the first sample's time, and the channels' names and units. */
#pragma once

#include "data/table.h"

typedef struct {
    const char *key, *unit; /* "Rate (Hz)" is "Rate" and "Hz" */
    Record values;          /* one, or one for each channel */
} Setting;

typedef struct {
    Setting *at;
    int count;
} Settings;

/* Keeps a line such as "Delta_X,0.5" or "# Sample rate: 2 kHz", if it is of any use. */
void settings_add_line(Arena *arena, Settings *settings, const Record *record);

/* Keeps the settings that stand to the right of the columns' names, in the header and the row below
 * it. Returns how many names there are. The data are `width` wide. */
int settings_add_heading(Arena *arena, Settings *settings, const Record heading[2], int width);

/* Where settings fill the first columns of the first rows, and the data the other columns, this
 * leaves the data alone, below a header that the settings give. */
[[nodiscard]] bool settings_take_beside(Arena *arena, Table *table, Records *records, Error *err);

/* Gives the table the units that it lacks, and a time column if it has none. */
[[nodiscard]] bool settings_apply(Arena *arena, Settings settings, Table *table, Error *err);
