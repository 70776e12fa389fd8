#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int READ_BLOCK = 1 << 16;

[[nodiscard]] static bool fail_system(Error *err, const char *action, const char *path) {
    /* NOLINTNEXTLINE(clang-analyzer-unix.Errno): POSIX has fread and fflush set it */
    if (errno == ENOMEM) return fail_memory(err);
    return fail(err, ODEFIT_BAD_FILE, "%s: cannot %s: %s", path, action, strerror(errno));
}

const char *file_label(const char *path) {
    return strcmp(path, "-") ? path : "standard input";
}

[[nodiscard]] static bool read_stream(Arena *arena, FILE *stream, const char *label, size_t limit,
                                      Bytes *bytes, Error *err) {
    struct stat status;
    size_t expected = fstat(fileno(stream), &status) ? 0 : (size_t)status.st_size;
    *bytes = (Bytes){};
    for (size_t wanted = expected + 1; expected <= limit && bytes->length <= limit;
         wanted = READ_BLOCK) {
        bytes->at = arena_reserve(arena, bytes->at, bytes->length + wanted + 1, 1);
        if (!arena_ok(arena, err)) return false;
        size_t got = fread(bytes->at + bytes->length, 1, wanted, stream);
        bytes->length += got;
        if (got < wanted && bytes->length <= limit)
            return !ferror(stream) || fail_system(err, "read", label);
    }
    return fail(err, ODEFIT_BAD_DATA, "%s: larger than the limit of %zu MB", label, limit >> 20);
}

bool file_read(Arena *arena, const char *path, size_t limit, Bytes *bytes, Error *err) {
    if (!strcmp(path, "-")) return read_stream(arena, stdin, file_label(path), limit, bytes, err);
    FILE *stream = fopen(path, "rb");
    if (!stream) return fail_system(err, "read", path);
    bool ok = read_stream(arena, stream, path, limit, bytes, err);
    fclose(stream);
    return ok;
}

bool stream_finish(FILE *stream, const char *label, Error *err) {
    return (!fflush(stream) && !ferror(stream)) || fail_system(err, "write", label);
}

[[nodiscard]] static bool write_whole(FILE *stream, const char *path, Writer write,
                                      const void *subject, Error *err) {
    if (!stream) return fail_system(err, "write", path);
    return write(stream, subject, err) && stream_finish(stream, path, err) &&
           (!fsync(fileno(stream)) || errno == EINVAL || fail_system(err, "write", path));
}

[[nodiscard]] static bool close_after(bool ok, FILE *stream, const char *path, Error *err) {
    return (!stream || !fclose(stream) || (ok && fail_system(err, "write", path))) && ok;
}

bool file_write(const char *path, Writer write, const void *subject, Error *err) {
    static atomic_uint serial;
    struct stat old;
    bool exists = !stat(path, &old);
    /* A device or a pipe cannot be replaced. */
    if (exists && !S_ISREG(old.st_mode)) {
        FILE *device = fopen(path, "wb");
        return close_after(write_whole(device, path, write, subject, err), device, path, err);
    }

    char resolved[PATH_MAX], directory[PATH_MAX], draft[PATH_MAX + 32], link[32];
    const char *target = realpath(path, resolved) ? resolved : path;
    snprintf(directory, sizeof directory, "%s", target);
    const char *beside = dirname(directory);
    snprintf(draft, sizeof draft, "%s/.odefit-%ld-%u.part", beside, (long)getpid(), serial++);
    /* Where the file system allows, the draft has no name until it is whole: a kill leaves none. */
    int nameless = access("/proc/self/fd", X_OK) ? -1 : open(beside, O_TMPFILE | O_WRONLY, 0666);
    FILE *stream = nameless < 0 ? fopen(draft, "wbx") : fdopen(nameless, "wb");
    snprintf(link, sizeof link, "/proc/self/fd/%d", nameless);
    if (!stream && nameless >= 0) close(nameless);
    if (stream && exists) fchmod(fileno(stream), old.st_mode);
    bool ok = write_whole(stream, path, write, subject, err) &&
              (nameless < 0 || !linkat(AT_FDCWD, link, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) ||
               fail_system(err, "write", path));
    ok = close_after(ok, stream, path, err) &&
         (!rename(draft, target) || fail_system(err, "write", path));
    if (!ok && stream) unlink(draft);
    return ok;
}

[[nodiscard]] static bool write_text(FILE *stream, const void *text, Error *err) {
    (void)err;
    fputs(text, stream);
    return true;
}

bool file_write_text(const char *path, const char *text, Error *err) {
    return file_write(path, write_text, text, err);
}

bool file_check_output(const char *path, const char *const *inputs, size_t count, Error *err) {
    struct stat output, input;
    char resolved[PATH_MAX];
    if (!*path) return fail(err, ODEFIT_BAD_USAGE, "the output's name is empty");
    if (!stat(path, &output)) {
        if (S_ISDIR(output.st_mode))
            return fail(err, ODEFIT_BAD_FILE, "%s: cannot write: it is a directory", path);
        if (access(path, W_OK)) return fail_system(err, "write", path);
        if (!S_ISREG(output.st_mode)) return true;
        for (size_t i = 0; i < count; i++)
            if (!(strcmp(inputs[i], "-") ? stat(inputs[i], &input) : fstat(STDIN_FILENO, &input)) &&
                input.st_dev == output.st_dev && input.st_ino == output.st_ino)
                return fail(err, ODEFIT_BAD_USAGE, "%s: the output would overwrite an input", path);
    } else if (errno != ENOENT) {
        return fail_system(err, "write", path);
    }
    if (!realpath(path, resolved)) snprintf(resolved, sizeof resolved, "%s", path);
    return !access(dirname(resolved), W_OK | X_OK) || fail_system(err, "write", path);
}

bool directory_make(const char *path, Error *err) {
    return !mkdir(path, 0777) || errno == EEXIST || fail_system(err, "make this directory", path);
}
