#include "export/export.h"

#include "backend/c_syntax.h"
#include "base/files.h"
#include "export/fmu.h"
#include "export/graph_json.h"

#include <ctype.h>
#include <string.h>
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

[[nodiscard]] static bool save_sources(Arena *arena, Bundle bundle, const char *stem, Error *err) {
    const char *header = text_format(arena, "%s.h", stem),
               *source = text_format(arena, "%s.c", stem);
    Sources sources;
    if (strpbrk(basename(header), "\"\\\r\n"))
        return fail(err, ODEFIT_BAD_USAGE, "%s: C cannot include a file of this name", header);
    if (!sources_write(arena, bundle, basename(header), &sources, err)) return false;
    const FileOutput files[] = {{header, stream_put_text, sources.header},
                                {source, stream_put_text, sources.source}};
    return file_check_output(header, nullptr, 0, err) &&
           file_check_output(source, nullptr, 0, err) && files_write(files, 2, err);
}

[[nodiscard]] static bool check_exportable(const System *system, Target target, Error *err) {
    if (system->delay_count)
        return fail(err, ODEFIT_BAD_USAGE,
                    "equations with 'delay' cannot be exported; make the delayed signal an input, "
                    "and delay it where the model is used");
    if (target == TARGET_JSON) return true; /* it has only the rates */
    if (system->rests != NO_NODE)
        return fail(
            err, ODEFIT_BAD_USAGE,
            "'steady where' cannot be exported, as it sets the clock back. Export the equations "
            "without that line, and step until the states rest");
    return !system->steady || latent_count(system) <= MOST_IMPLICIT_STATES ||
           fail(err, ODEFIT_BAD_USAGE,
                "'start steady' cannot be exported for more than %d states. Export the equations "
                "without that line, and start from the first row of a simulation",
                MOST_IMPLICIT_STATES);
}

bool export_files(const Model *model, ExportSettings settings, const char *path, Error *err) {
    if (settings.target == TARGET_JSON && !settings.member)
        return fail(err, ODEFIT_BAD_USAGE, "--to json takes one member, not all");
    if (settings.target == TARGET_JSON)
        return check_exportable(&settings.member->model->system, settings.target, err) &&
               graph_json_save(settings.member, path, err);
    Arena arena = {};
    const char *stem = stem_of(&arena, path), *name = c_identifier(&arena, basename(stem));
    int count = settings.member ? 1 : ensemble_size(model);
    Fitted *members = NEW(&arena, Fitted, count);
    Bundle bundle = {model, members, count,
                     isalpha((unsigned char)*name) ? name : text_format(&arena, "model%s", name),
                     settings.target == TARGET_FMU3  ? 3
                     : settings.target == TARGET_FMU ? 2
                                                     : 0};
    bool ok = arena_ok(&arena, err);
    for (int m = 0; ok && m < count; m++) {
        members[m] = settings.member ? *settings.member : ensemble_member(model, m);
        ok = check_exportable(&members[m].model->system, settings.target, err);
    }
    if (strlen(stem) > strlen(path)) path = text_format(&arena, "%s.fmu", stem);
    ok = ok && (bundle.fmi ? fmu_save(bundle, path, err) : save_sources(&arena, bundle, stem, err));
    arena_free(&arena);
    return ok;
}
