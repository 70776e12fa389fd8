#include "jobs/journal.h"

#include "base/files.h"
#include "base/numbers.h"
#include "base/random.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr double SHORT_WORK = 1; /* seconds */

static const char SIGNATURE[2 * sizeof(uint64_t)] = "odefit journal\n";

enum { ID, COUNT, NUMBERS, FRAME_WORDS };

static uint64_t checksum(uint64_t id, const void *numbers, size_t count) {
    return hash_bytes(id, numbers, count * sizeof(double));
}

static size_t whole_words(const uint64_t *words, size_t count) {
    size_t at = 0;
    for (const uint64_t *record = words; count - at >= FRAME_WORDS; record = words + at) {
        if (record[COUNT] > count - at - FRAME_WORDS ||
            record[NUMBERS + record[COUNT]] !=
                checksum(record[ID], record + NUMBERS, record[COUNT]))
            break;
        at += FRAME_WORDS + record[COUNT];
    }
    return at;
}

bool journal_open(Journal *journal, const char *path, bool resume, Monitor *monitor, Error *err) {
    *journal = (Journal){.path = path, .monitor = monitor, .opened = seconds_now()};
    struct stat status;
    if (!path || stat(path, &status)) return true;
    Bytes bytes;
    if (S_ISREG(status.st_mode) && !file_read(&journal->arena, path, SIZE_MAX / 4, &bytes, err))
        return false;
    if (!S_ISREG(status.st_mode) ||
        memcmp(bytes.at, SIGNATURE, min_size(bytes.length, sizeof SIGNATURE)) != 0)
        return fail(err, ODEFIT_BAD_USAGE,
                    "%s is no checkpoint, and would be lost; move it, or name another file", path);
    if (!resume || bytes.length < sizeof SIGNATURE) return true;
    journal->words = (const uint64_t *)(bytes.at + sizeof SIGNATURE);
    journal->word_count =
        whole_words(journal->words, (bytes.length - sizeof SIGNATURE) / sizeof(uint64_t));
    return true;
}

void journal_close(Journal *journal) {
    if (journal->stream) fclose(journal->stream);
    arena_free(&journal->arena);
}

bool journal_find(Journal *journal, uint64_t id, Numbers result) {
    for (size_t at = 0; at < journal->word_count; at += FRAME_WORDS + journal->words[at + COUNT]) {
        const uint64_t *record = journal->words + at;
        if (record[ID] != id || record[COUNT] != result.count) continue;
        memcpy(result.at, record + NUMBERS, result.count * sizeof(double));
#pragma omp atomic
        journal->found++;
        return true;
    }
    return false;
}

/* Keeps the whole records that were read, and nothing after them. */
static bool begin_writing(Journal *journal) {
    size_t kept =
        journal->word_count ? sizeof SIGNATURE + journal->word_count * sizeof(uint64_t) : 0;
    journal->stream = fopen(journal->path, "abe");
    return journal->stream && !ftruncate(fileno(journal->stream), (off_t)kept) &&
           (kept || fwrite(SIGNATURE, sizeof SIGNATURE, 1, journal->stream));
}

static bool append(Journal *journal, uint64_t id, Numbers result) {
    const uint64_t head[] = {id, result.count}, tail = checksum(id, result.at, result.count);
    if (!journal->stream && !begin_writing(journal)) return false;
    fwrite(head, sizeof head, 1, journal->stream);
    fwrite(result.at, sizeof *result.at, result.count, journal->stream);
    fwrite(&tail, sizeof tail, 1, journal->stream);
    return !fflush(journal->stream) && !ferror(journal->stream);
}

void journal_add(Journal *journal, uint64_t id, Numbers result) {
    if (seconds_now() - journal->opened < SHORT_WORK) return;
#pragma omp critical(journal)
    if (journal->path && !append(journal, id, result)) {
        notice(journal->monitor, "Cannot write %s: %m. Going on without checkpoints.",
               journal->path);
        journal->path = nullptr;
    }
}
