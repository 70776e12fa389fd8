/* Doubles to and from decimal text: exactly, in any locale, and several times faster than strtod
 * and printf. Only the C++ library has such calls. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum { LONGEST_EXACT = 32 }; /* bytes, with the final zero */

/* Writes the fewest digits that read back as the same double. Returns the place of the
 * final zero. */
char *write_exact(char *text, double value);

/* Reads a number that has no plus sign before it. Returns where it ends; `text` if there
 * is none. */
const char *read_exact(const char *text, const char *end, double *value);

#ifdef __cplusplus
}
#endif
