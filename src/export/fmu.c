/* An FMI archive: the exported C, a wrapper, and a binary that the host's compiler builds. */
#include "backend/c_syntax.h"
#include "base/files.h"
#include "base/random.h"
#include "export/description.h"
#include "export/templates.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <minizip/zip.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* One date for every entry, so that the same model gives the same archive. */
static const zip_fileinfo ENTRY = {.tmz_date = {.tm_mday = 1, .tm_year = 2000}};
constexpr size_t LARGEST_PART = INT32_MAX;

enum : int { HEADER, SOURCE, WRAPPER, TYPES, XML, BUILD, BINARY, LOG, ARCHIVE, PARTS };

/* A file in the scratch directory. */
typedef struct {
    const char *name;
    const char *folder; /* within the archive; nullptr if it stays out */
    const char *text;   /* nullptr if something else makes it */
    const char *path;
} Part;

[[nodiscard]] static bool describe_parts(Arena *arena, Bundle bundle, Part parts[PARTS],
                                         Error *err) {
    const char *header = text_format(arena, "%s.h", bundle.name);
    Text wrapper = {.arena = arena};
    Sources sources;
    Description description;
    if (!sources_write(arena, bundle, header, &sources, err)) return false;
    const char *guid = text_format(arena, "{%016" PRIx64 "}",
                                   hash_bytes(0, sources.source, strlen(sources.source)));
    if (!fmu_describe(arena, bundle, guid, sources.switches, &description, err)) return false;
    c_add_template(&wrapper, FMU_SOURCE, bundle.name, description.constants);
    c_add_template(&wrapper, bundle.fmi == 3 ? FMI3_SOURCE : FMI2_SOURCE, bundle.name, "");
    parts[HEADER] = (Part){header, "sources/", .text = sources.header};
    parts[SOURCE] =
        (Part){text_format(arena, "%s.c", bundle.name), "sources/", .text = sources.source};
    parts[WRAPPER] = (Part){text_format(arena, "%s_fmu.c", bundle.name), "sources/",
                            .text = text_string(&wrapper)};
    parts[TYPES] = (Part){text_format(arena, "fmi%dFunctions.h", bundle.fmi),
                          .text = bundle.fmi == 3 ? FMI3_HEADER : FMI2_HEADER};
    parts[XML] = (Part){"modelDescription.xml", "", .text = description.xml};
    parts[BUILD] = (Part){"buildDescription.xml", bundle.fmi == 3 ? "sources/" : nullptr,
                          .text = description.build};
    parts[BINARY] = (Part){.name = text_format(arena, "%s.so", bundle.name)};
    parts[LOG] = (Part){.name = "compiler.log"};
    parts[ARCHIVE] = (Part){.name = "archive.zip"};
    return arena_ok(arena, err);
}

/* The shell splits CC and CFLAGS into words, as make does. The paths are arguments, and are never
 * parsed. */
[[nodiscard]] static bool compile(Arena *arena, const Part *parts, Error *err) {
    static const char COMMAND[] =
        "${CC:-cc} -std=c99 -O3 -shared -fPIC -Wl,-Bsymbolic -DDISABLE_PREFIX $CFLAGS "
        "\"$1\" -o \"$2\" -lm >\"$3\" 2>&1";
    const char *const words[] = {
        "sh",   "-c", COMMAND, "sh", parts[WRAPPER].path, parts[BINARY].path, parts[LOG].path,
        nullptr};
    pid_t child;
    int status = -1;
    if (!posix_spawn(&child, "/bin/sh", nullptr, nullptr, (char *const *)words, environ))
        while (waitpid(child, &status, 0) < 0 && errno == EINTR)
            ;
    if (status <= 0 && !access(parts[BINARY].path, F_OK)) return true;
    Bytes said = {.at = ""};
    (void)file_read(arena, parts[LOG].path, 1 << 20, &said, &(Error){});
    return fail(
        err, ODEFIT_BAD_FILE,
        "an FMU's binary needs a C compiler: install gcc, or name another in CC. It said: %.600s",
        said.at ? said.at : "");
}

/* CC may be a cross-compiler, so the binary itself says what it runs on. FMI 2.0 has names only for
 * x86; for the rest, importers use those of 3.0. */
[[nodiscard]] static bool place_binary(Arena *arena, int fmi, Part *binary, Error *err) {
    Bytes bytes;
    Elf64_Ehdr header = {};
    if (!file_read(arena, binary->path, LARGEST_PART, &bytes, err)) return false;
    memcpy(&header, bytes.at, min_size(sizeof header, bytes.length));
    switch (memcmp(header.e_ident, ELFMAG, SELFMAG) ? EM_NONE : header.e_machine) {
    case EM_X86_64:
        binary->folder = fmi == 3 ? "binaries/x86_64-linux/" : "binaries/linux64/";
        break;
    case EM_386: binary->folder = fmi == 3 ? "binaries/x86-linux/" : "binaries/linux32/"; break;
    case EM_AARCH64: binary->folder = "binaries/aarch64-linux/"; break;
    case EM_ARM: binary->folder = "binaries/aarch32-linux/"; break;
    default: return fail(err, ODEFIT_BAD_USAGE, "CC must build for Linux on x86 or Arm");
    }
    return true;
}

[[nodiscard]] static bool fail_archive(const Part *part, Error *err) {
    return fail(err, ODEFIT_BAD_FILE, "%s: cannot write the archive: %m", part->path);
}

[[nodiscard]] static bool archive_part(Arena *arena, zipFile zip, const Part *part, Error *err) {
    const char *name = text_format(arena, "%s%s", part->folder, part->name);
    Bytes bytes;
    if (!file_read(arena, part->path, LARGEST_PART, &bytes, err)) return false;
    return (zipOpenNewFileInZip(zip, name, &ENTRY, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED,
                                Z_DEFAULT_COMPRESSION) == ZIP_OK &&
            zipWriteInFileInZip(zip, bytes.at, (unsigned)bytes.length) == ZIP_OK &&
            zipCloseFileInZip(zip) == ZIP_OK) ||
           fail_archive(part, err);
}

[[nodiscard]] static bool archive(Arena *arena, const Part *parts, Error *err) {
    zipFile zip = zipOpen(parts[ARCHIVE].path, APPEND_STATUS_CREATE);
    if (!zip) return fail_archive(parts + ARCHIVE, err);
    bool ok = true;
    for (const Part *part = parts; ok && part != parts + PARTS; part++)
        ok = !part->folder || archive_part(arena, zip, part, err);
    return zipClose(zip, nullptr) == ZIP_OK ? ok : ok && fail_archive(parts + ARCHIVE, err);
}

[[nodiscard]] static bool write_bytes(FILE *stream, const void *subject, Error *err) {
    const Bytes *bytes = subject;
    (void)err;
    fwrite(bytes->at, 1, bytes->length, stream);
    return true;
}

[[nodiscard]] static bool build_in(Arena *arena, char *directory, int fmi, Part *parts, Bytes *fmu,
                                   Error *err) {
    if (!mkdtemp(directory))
        return fail(err, ODEFIT_BAD_FILE, "%s: cannot make this directory: %m", directory);
    for (int p = 0; p < PARTS; p++)
        parts[p].path = text_format(arena, "%s/%s", directory, parts[p].name);
    bool ok = arena_ok(arena, err);
    for (int p = 0; ok && p < PARTS; p++)
        ok = !parts[p].text || file_write_text(parts[p].path, parts[p].text, err);
    ok = ok && compile(arena, parts, err) && place_binary(arena, fmi, parts + BINARY, err) &&
         archive(arena, parts, err) &&
         file_read(arena, parts[ARCHIVE].path, SIZE_MAX / 4, fmu, err);
    for (int p = 0; p < PARTS; p++)
        unlink(parts[p].path);
    rmdir(directory);
    return ok;
}

[[nodiscard]] static bool save_version(Arena *arena, Bundle bundle, int version, const char *path,
                                       Error *err) {
    Text directory = {.arena = arena};
    Part parts[PARTS];
    Bytes fmu;
    const char *temporary = getenv("TMPDIR");
    bundle.fmi = version;
    if (strlen(bundle.stem) > strlen(path)) path = text_format(arena, "%s.fmu", bundle.stem);
    text_add(&directory, "%s/odefit-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    return describe_parts(arena, bundle, parts, err) &&
           build_in(arena, directory.bytes, version, parts, &fmu, err) &&
           file_write(path, write_bytes, &fmu, err);
}

bool save_fmu(Arena *arena, Bundle bundle, const char *path, Error *err) {
    return save_version(arena, bundle, 2, path, err);
}

bool save_fmu3(Arena *arena, Bundle bundle, const char *path, Error *err) {
    return save_version(arena, bundle, 3, path, err);
}
