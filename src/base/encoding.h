/* Bytes to text. */
#pragma once

#include "base/files.h"

/* The name of the encoding, for iconv; nullptr for ASCII. Text in an 8-bit code page is taken for
 * Windows-1252. */
[[nodiscard]] bool encoding_detect(Bytes raw, const char *label, const char **encoding, Error *err);

#define ASSUMED_CODE_PAGE "Windows-1252"

/* These give UTF-8 without a byte-order mark. A nullptr `encoding` is detected. The text may be
 * `raw` itself. */
[[nodiscard]] bool bytes_to_text(Arena *arena, Bytes raw, const char *encoding, const char *label,
                                 Bytes *text, Error *err);
[[nodiscard]] bool file_read_text(Arena *arena, const char *path, const char *encoding,
                                  size_t limit, Bytes *text, Error *err);
