#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdckdint.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

constexpr int READ_BLOCK = 1 << 16;
constexpr int MOST_LINKS = 40; /* in a chain, as in Linux */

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
        size_t room;
        if (ckd_add(&room, bytes->length + 1, wanted)) return fail_memory(err);
        bytes->at = arena_reserve(arena, bytes->at, room, 1);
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

/* Where a path leads. /dev/stdout and its like lead to a descriptor that is already open. */
typedef struct {
    char path[PATH_MAX], directory[PATH_MAX];
    int descriptor; /* or -1 */
} Target;

[[nodiscard]] static bool follow_links(const char *path, Target *target) {
    char name[PATH_MAX], descriptors[PATH_MAX];
    if (!realpath("/proc/self/fd", descriptors)) *descriptors = '\0';
    int length = snprintf(target->path, PATH_MAX, "%s", path);
    for (int links = 0; links < MOST_LINKS && length < PATH_MAX; links++) {
        if (!realpath(dirname(memcpy(name, target->path, PATH_MAX)), target->directory))
            return false;
        ssize_t size = readlink(target->path, name, sizeof name);
        bool is_open = size >= 0 && !strcmp(target->directory, descriptors);
        target->descriptor = is_open ? (int)strtol(basename(target->path), nullptr, 10) : -1;
        if (size < 0 || is_open) return true;
        length = *name == '/' ? snprintf(target->path, PATH_MAX, "%.*s", (int)size, name)
                              : snprintf(target->path, PATH_MAX, "%s/%.*s", target->directory,
                                         (int)size, name);
    }
    errno = length < PATH_MAX ? ELOOP : ENAMETOOLONG;
    return false;
}

typedef struct {
    Target target;
    char path[PATH_MAX + 64]; /* empty unless there is a file to rename */
} Draft;

/* A descriptor, a device or a pipe cannot be replaced, so it is written in place. */
static int draft_open(Draft *draft, const char *path) {
    static atomic_uint serial;
    struct stat old;
    if (!follow_links(path, &draft->target)) return -1;
    if (draft->target.descriptor >= 0) return fcntl(draft->target.descriptor, F_DUPFD_CLOEXEC, 0);
    bool exists = !stat(path, &old);
    if (exists && !S_ISREG(old.st_mode)) return open(path, O_WRONLY | O_CLOEXEC);
    snprintf(draft->path, sizeof draft->path, "%s/.odefit-%lld-%ld-%u.part",
             draft->target.directory, (long long)time(nullptr), (long)getpid(), serial++);
    int descriptor = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        *draft->path = '\0';
    else if (exists)
        fchmod(descriptor, old.st_mode);
    return descriptor;
}

[[nodiscard]] static bool draft_write(Draft *draft, FileOutput file, Error *err) {
    int descriptor = draft_open(draft, file.path);
    FILE *stream = descriptor < 0 ? nullptr : fdopen(descriptor, "wb");
    if (!stream) {
        (void)fail_system(err, "write", file.path);
        if (descriptor >= 0) close(descriptor);
        return false;
    }
    bool ok = file.write(stream, file.subject, err) && stream_finish(stream, file.path, err) &&
              (!*draft->path || !fsync(descriptor) || errno == EINVAL ||
               fail_system(err, "write", file.path));
    return fclose(stream) ? ok && fail_system(err, "write", file.path) : ok;
}

bool files_write(const FileOutput *files, size_t count, Error *err) {
    Draft *drafts = calloc(count, sizeof *drafts);
    if (!drafts) return fail_memory(err);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = draft_write(drafts + i, files[i], err);
    for (size_t i = 0; i < count; i++) {
        if (!*drafts[i].path) continue;
        ok = ok && (!rename(drafts[i].path, drafts[i].target.path) ||
                    fail_system(err, "write", files[i].path));
        if (!ok) unlink(drafts[i].path);
    }
    free(drafts);
    return ok;
}

bool file_write(const char *path, Writer write, const void *subject, Error *err) {
    return files_write(&(FileOutput){path, write, subject}, 1, err);
}

bool stream_put_text(FILE *stream, const void *text, [[maybe_unused]] Error *err) {
    fputs(text, stream);
    return true;
}

bool file_write_text(const char *path, const char *text, Error *err) {
    return file_write(path, stream_put_text, text, err);
}

bool file_check_output(const char *path, const char *const *inputs, size_t count, Error *err) {
    struct stat output, input;
    Target target;
    if (!*path) return fail(err, ODEFIT_BAD_USAGE, "the output's name is empty");
    if (!follow_links(path, &target)) return fail_system(err, "write", path);
    if (!stat(path, &output)) {
        if (S_ISDIR(output.st_mode))
            return fail(err, ODEFIT_BAD_FILE, "%s: cannot write: it is a directory", path);
        if (target.descriptor < 0 && access(path, W_OK)) return fail_system(err, "write", path);
        if (!S_ISREG(output.st_mode)) return true;
        for (size_t i = 0; i < count; i++)
            if (!(strcmp(inputs[i], "-") ? stat(inputs[i], &input) : fstat(STDIN_FILENO, &input)) &&
                input.st_dev == output.st_dev && input.st_ino == output.st_ino)
                return fail(err, ODEFIT_BAD_USAGE, "%s: the output would overwrite an input", path);
    } else if (errno != ENOENT) {
        return fail_system(err, "write", path);
    }
    return target.descriptor >= 0 || !access(target.directory, W_OK | X_OK) ||
           fail_system(err, "write", path);
}

bool directory_make(const char *path, Error *err) {
    return !mkdir(path, 0777) || errno == EEXIST || fail_system(err, "make this directory", path);
}
