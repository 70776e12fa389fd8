/* Held-out forecasts are short beside a long record, so they can miss a slowly growing mode. A
 * driven member that runs away over the whole record is trained on, with windows as long as that.
 */
#pragma once

#include "select/entries.h"

[[nodiscard]] bool entries_stabilise(Arena *arena, const Partition *partition, Entry *entries,
                                     size_t count, Error *err);
