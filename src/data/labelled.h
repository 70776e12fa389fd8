/* Lines of labelled values, as a serial monitor or a program's log has them:
 *   14:02:10.500 -> level:3.53 flow:0.2
 *   t=0.5, T = 21.5 C */
#pragma once

#include "data/table.h"

/* Gives a header and its rows, or no records if the text is not of this kind. */
[[nodiscard]] bool labelled_split(Arena *arena, Bytes text, Table *table, Records *records,
                                  Error *err);
