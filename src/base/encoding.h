/* Bytes to text. */
#pragma once

#include "base/files.h"

/* These give UTF-8 without a byte-order mark. A nullptr `encoding` is detected. The text may be
 * `raw` itself. */
[[nodiscard]] bool bytes_to_text(Arena *arena, Bytes raw, const char *encoding, const char *label,
                                 Bytes *text, Error *err);
[[nodiscard]] bool file_read_text(Arena *arena, const char *path, const char *encoding,
                                  size_t limit, Bytes *text, Error *err);
