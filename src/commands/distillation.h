/* `show`, `simulate` and `export` give one member, and it should be as good as the forecast, which
 * averages all. So the best member is fitted to their mean, on the record's inputs and on those in
 * reverse. */
#pragma once

#include "select/blend.h"

/* Once the blend's candidates have their members. Only a driven model's runs can be copied so. */
[[nodiscard]] bool distil_ensemble(Arena *arena, const Partition *partition, const Blend *blend,
                                   Error *err);
