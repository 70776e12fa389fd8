#include "jobs/jobs.h"

#include "base/linear.h"
#include "base/numbers.h"
#include "base/random.h"
#include "base/text.h"
#include "jobs/denormals.h"
#include "jobs/share.h"

#include <omp.h>
#include <pthread.h>
#include <stdckdint.h>
#include <string.h>

constexpr double SMALLEST_REPORTED_STEP = 0.002;
/* Address space for a thread's stack, its heap, and its buffer in OpenBLAS. */
constexpr size_t THREAD_BYTES = (size_t)256 << 20;

/* As bits, which a team merges. */
typedef enum : int { NOT_RUN = 0, FINISHED = 1, RESUMED = 2 } Fate;

typedef struct Progress {
    const Executor *executor;
    const JobList *list;
    const odefit_team *team;
    Journal *journal;
    uint64_t id; /* of the first job; the others follow */
    double done; /* in jobs */
    atomic_size_t next, first_failure;
    atomic_int idle; /* threads */
    uint64_t *fates; /* with a team: one for each job, and then the results */
} Progress;

/* OpenMP ends the process if it cannot start a thread, so under `ulimit -v` we ask for fewer. */
static int thread_count(const Executor *executor, const JobList *list) {
    size_t threads = executor->threads ? executor->threads : omp_get_max_threads();
    if (!list->divisible) threads = min_size(threads, list->count);
    while (threads > 1 && !address_space_holds(threads, THREAD_BYTES))
        threads--;
    return (int)threads;
}

/* A forked child has none of OpenMP's idle threads, and would wait for them for ever. */
static void end_idle_threads(void) {
    omp_pause_resource_all(omp_pause_soft);
}

[[gnu::constructor]] static void prepare_for_forks(void) {
    pthread_atfork(end_idle_threads, nullptr, nullptr);
}

bool job_progress(Job *job, double fraction) {
    Progress *progress = job->progress;
    double gain = fraction - job->done;
    if (progress && (gain > SMALLEST_REPORTED_STEP || (gain > 0 && fraction == 1))) {
        double done;
        job->done = fraction;
#pragma omp atomic capture
        done = progress->done += gain * (progress->team ? progress->team->size : 1);
        done = fmin(done / (double)progress->list->count, 1);
        if (progress->list->stage)
            monitor_progress(job->monitor, progress->list->stage, done);
        else
            monitor_advance(job->monitor, done);
    }
    return monitor_check(job->monitor, job->err);
}

static Fate run_one(Progress *progress, size_t index, Error *err) {
    const JobList *list = progress->list;
    Journal *journal = progress->journal;
    Job job = {index, .err = err, .monitor = progress->executor->monitor, .progress = progress};
    locale_t locale = c_locale_enter();
    FloatMode mode = denormals_flush();
    bool resumed = journal && journal_find(journal, progress->id + index, list->results[index]);
    /* A job that was cancelled may have cut its work short, so the last check comes
     * before saving. */
    bool ok = job_progress(&job, 0) && (resumed || list->run(&job, list->context)) &&
              arena_ok(&job.arena, err) && job_progress(&job, 1);
    if (ok && journal && !resumed && team_leads(progress->team))
        journal_add(journal, progress->id + index, list->results[index]);
    denormals_restore(mode);
    c_locale_leave(locale);
    arena_free(&job.arena);
    return !ok ? NOT_RUN : resumed ? RESUMED : FINISHED;
}

static size_t claim(Progress *progress) {
    if (!progress->team) return progress->next++;
    size_t index;
#pragma omp critical(team)
    index = progress->team->claim(progress->team->user);
    return index;
}

static void run_claimed(Progress *progress, Error *err) {
    atomic_int *outer = share_idle_threads(&progress->idle);
    for (size_t index; (index = claim(progress)) < progress->first_failure;) {
        Error own = {};
        Fate fate = run_one(progress, index, &own);
        if (progress->fates) progress->fates[index] = fate;
        if (fate != NOT_RUN) continue;
#pragma omp critical(failure)
        if (index < progress->first_failure) {
            progress->first_failure = index;
            *err = own;
        }
    }
    progress->idle++;
    share_idle_threads(outer);
}

/* Every process gets every result. A job that failed is then run by all, so that all fail alike. */
[[nodiscard]] static bool merge_results(Progress *progress, size_t words, Error *err) {
    const JobList *list = progress->list;
    Monitor *monitor = progress->executor->monitor;
    uint64_t *own = progress->fates + words, *word = progress->fates + list->count;
    memcpy(own, progress->fates, list->count * sizeof *own);
    for (size_t i = 0; i < list->count; word += list->results[i++].count)
        if (own[i]) memcpy(word, list->results[i].at, list->results[i].count * sizeof *word);
    *word = monitor->cancelled;
    progress->team->merge(progress->team->user, progress->fates, words);
    if (*word) monitor->cancelled = true;
    word = progress->fates + list->count;
    for (size_t i = 0; i < list->count; word += list->results[i++].count) {
        if (!progress->fates[i] && !run_one(progress, i, err)) return false;
        if (own[i] || !progress->fates[i]) continue;
        memcpy(list->results[i].at, word, list->results[i].count * sizeof *word);
        if (progress->journal && progress->fates[i] == FINISHED && team_leads(progress->team))
            journal_add(progress->journal, progress->id + i, list->results[i]);
    }
    return true;
}

bool jobs_run(const Executor *executor, const JobList *list, Error *err) {
    if (!list->count) return true;
    int threads = thread_count(executor, list);
    if (!linear_reserve(threads)) return fail_memory(err);
    Arena arena = {};
    Error failure = {};
    Progress progress = {executor, list, list->results ? executor->team : nullptr,
                         list->results ? executor->journal : nullptr, .first_failure = list->count};
    size_t words = list->count + 1;
    for (size_t i = 0; progress.team && i < list->count; i++)
        if (ckd_add(&words, words, list->results[i].count)) return fail_memory(err);
    if (progress.team && !(progress.fates = NEW(&arena, uint64_t, words + list->count)))
        return fail_memory(err);
    if (progress.journal)
        progress.id = *executor->work = hash_bytes(*executor->work, &list->count, sizeof(size_t));
    if (list->stage) monitor_progress(executor->monitor, list->stage, 0);
    monitor_advance(executor->monitor, 0);
#pragma omp parallel num_threads(threads)
    run_claimed(&progress, &failure);
    bool ok = progress.team ? merge_results(&progress, words, &failure)
                            : progress.first_failure == list->count;
    arena_free(&arena);
    if (!ok) *err = failure;
    return ok;
}
