#include "jobs/checkpoint.h"

#include "base/files.h"
#include "base/text.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

const char *checkpoint_path(Arena *arena, const char *directory, const char *key, size_t index) {
    return text_format(arena, "%s/%s-%zu.job", directory, key, index);
}

bool checkpoint_load(const char *path, Numbers result) {
    Arena arena = {0};
    Bytes bytes;
    size_t size = result.count * sizeof *result.at;
    bool whole = file_read(&arena, path, size, &bytes, &(Error){0}) && bytes.length == size;
    if (whole) memcpy(result.at, bytes.at, size);
    arena_free(&arena);
    return whole;
}

static bool write_numbers(FILE *stream, const void *subject, Error *err) {
    const Numbers *result = subject;
    (void)err;
    fwrite(result->at, sizeof *result->at, result->count, stream);
    return true;
}

bool checkpoint_save(const char *path, Numbers result, Error *err) {
    return file_write(path, write_numbers, &result, err);
}

void checkpoints_remove(const char *directory) {
    DIR *listing = opendir(directory);
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (!fnmatch("*.job", entry->d_name, 0) || !fnmatch("*.job.*.part", entry->d_name, 0))
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(directory);
}
