/* Emitted C in single precision. */
#pragma once

#include "base/text.h"

/* Rewrites the types, the numbers and the calls of libm, so that nothing is computed in double.
 * Comments and strings stay as they are. It fails on a number that no float can hold. */
[[nodiscard]] bool c_to_float(Arena *arena, const char **code, Error *err);
