/* Reading whole files, and writing them so that a crash never leaves half of one. */
#pragma once

#include "base/arena.h"

typedef struct {
    char *at; /* ends in a zero byte, which `length` does not count */
    size_t length;
} Bytes;

/* What messages call the file: "-" is standard input. */
const char *file_label(const char *path);

[[nodiscard]] bool file_read(Arena *arena, const char *path, size_t limit, Bytes *bytes,
                             Error *err);

typedef bool (*Writer)(FILE *stream, const void *subject, Error *err);

/* The Writer of a string. */
[[nodiscard]] bool stream_put_text(FILE *stream, const void *text, Error *err);

typedef struct {
    const char *path;
    Writer write;
    const void *subject;
} FileOutput;

/* Writes each beside its path, and renames none until all are whole. A path such as /dev/stdout
 * goes on from where its descriptor stands. */
[[nodiscard]] bool files_write(const FileOutput *files, size_t count, Error *err);
[[nodiscard]] bool file_write(const char *path, Writer write, const void *subject, Error *err);
[[nodiscard]] bool file_write_text(const char *path, const char *text, Error *err);

[[nodiscard]] bool file_check_output(const char *path, const char *const *inputs, size_t count,
                                     Error *err);
[[nodiscard]] bool directory_make(const char *path, Error *err);

/* Flushes, and reports any write that failed. */
[[nodiscard]] bool stream_finish(FILE *stream, const char *label, Error *err);
