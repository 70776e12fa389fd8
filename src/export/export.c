#include "export/export.h"

#include "base/files.h"
#include "export/fmu.h"
#include "export/syntax.h"
#include "commands/use.h"

#include <ctype.h>
#include <sys/stat.h>

static bool has_ending(const char *path, const char *ending) {
    return strlen(path) > strlen(ending) && !strcmp(path + strlen(path) - strlen(ending), ending);
}

/* The path without its ending. In a directory, the files are named "model". */
static const char *stem_of(Arena *arena, const char *path) {
    struct stat status;
    if (!stat(path, &status) && S_ISDIR(status.st_mode))
        return text_format(arena, "%s/model", path);
    size_t ending = has_ending(path, ".fmu")                           ? 4
                    : has_ending(path, ".c") || has_ending(path, ".h") ? 2
                                                                       : 0;
    return text_copy(arena, path, strlen(path) - ending);
}

[[nodiscard]] static bool save_sources(Arena *arena, Cast cast, const char *stem, Error *err) {
    const char *header = text_format(arena, "%s.h", stem),
               *source = text_format(arena, "%s.c", stem);
    Sources sources;
    if (strpbrk(basename(header), "\"\\\r\n"))
        return fail(err, ODEFIT_BAD_USAGE, "%s: C cannot include a file of this name", header);
    if (!sources_write(arena, cast, basename(header), &sources, err)) return false;
    const FileOutput files[] = {{header, stream_put_text, sources.header},
                                {source, stream_put_text, sources.source}};
    return file_check_output(header, nullptr, 0, err) &&
           file_check_output(source, nullptr, 0, err) && files_write(files, 2, err);
}

bool export_model(const Model *model, const Options *options, const char *path, Error *err) {
    if (options->target == UNSET)
        return fail(err, ODEFIT_BAD_USAGE, "export needs --to c or --to fmu");
    Arena arena = {};
    const char *stem = stem_of(&arena, path), *name = c_identifier(&arena, basename(stem));
    int count = options->member == EVERY_MEMBER ? ensemble_size(model) : 1;
    Fitted *members = NEW(&arena, Fitted, count);
    Cast cast = {model, members, count,
                 isalpha((unsigned char)*name) ? name : text_format(&arena, "model%s", name)};
    bool ok = arena_ok(&arena, err) &&
              (options->member == EVERY_MEMBER || choose_member(model, options, members, err));
    for (int m = 0; ok && options->member == EVERY_MEMBER && m < count; m++)
        members[m] = ensemble_member(model, m);
    if (strlen(stem) > strlen(path)) path = text_format(&arena, "%s.fmu", stem);
    ok = ok && (options->target == TARGET_C ? save_sources(&arena, cast, stem, err)
                                            : fmu_save(cast, path, err));
    arena_free(&arena);
    return ok;
}
