#include "jobs/jobs.h"

#include "fixtures.h"
#include "jobs/share.h"

#include <omp.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int COUNT = 20;

static double values[COUNT];
static Numbers results[COUNT];
static atomic_int calls;
static uint64_t work;

/* Fails from the index that the context gives. */
static bool square_index(Job *job, const void *context) {
    calls++;
    values[job->index] = square((double)job->index);
    error_set(job->err, ODEFIT_BAD_DATA, "job %zu", job->index);
    return job->index < *(const size_t *)context;
}

static bool run(Executor executor, size_t failing) {
    for (int i = 0; i < COUNT; i++)
        results[i] = (Numbers){values + i, 1};
    fill(values, COUNT, 0);
    calls = 0;
    executor.work = &(uint64_t){work};
    return jobs_run(&executor, &(JobList){"squaring", COUNT, square_index, &failing, results},
                    &err);
}

TEST(the_first_failure_is_reported_and_the_float_mode_restored) {
    volatile double tiny = 1e-310;
    assert_false(run((Executor){.threads = 4, .monitor = &silence}, 7));
    assert_string_equal(err.message, "job 7");
    assert_true(tiny * 0.5 > 0);
}

static bool run_with_journal(const char *path, size_t failing) {
    Journal journal;
    assert_ok(journal_open(&journal, path, true, &silence, &err));
    journal.opened -= 10; /* as if the work were long */
    bool ok = run((Executor){.threads = 1, .monitor = &silence, .journal = &journal}, failing);
    journal_close(&journal);
    return ok;
}

TEST(finished_jobs_are_resumed_but_not_torn_ones_or_other_work) {
    const char *path = file_of("");
    assert_false(run_with_journal(path, 7));
    assert_int_equal(truncate(path, 7 * 4 * sizeof(double) - 3), 0);
    assert_ok(run_with_journal(path, COUNT));
    assert_int_equal(calls, COUNT - 6);
    assert_ok(run_with_journal(path, COUNT));
    assert_int_equal(calls, 0);
    assert_close(values[6], 36, 0);
    work++;
    assert_ok(run_with_journal(path, COUNT));
    assert_int_equal(calls, COUNT);
}

static int cancel_halfway(void *user, odefit_event event, const char *text, double fraction) {
    (void)user;
    (void)text;
    return event == ODEFIT_PROGRESS && fraction > 0.49;
}

TEST(a_listener_can_cancel) {
    Monitor monitor = {.listener = cancel_halfway};
    assert_false(run((Executor){.threads = 1, .monitor = &monitor}, COUNT));
    assert_int_equal(err.status, ODEFIT_CANCELLED);
    assert_int_equal(calls, COUNT / 2);
}

static bool count_team(Job *job, [[maybe_unused]] const void *context) {
    values[job->index] = omp_get_num_threads();
    return true;
}

/* 0 if the jobs failed. */
static int team_size(int threads) {
    const Executor executor = {.threads = threads, .monitor = &silence};
    return jobs_run(&executor, &(JobList){.count = COUNT, .run = count_team}, &err) ? (int)*values
                                                                                    : 0;
}

/* The build sets OMP_NUM_THREADS for this program. */
TEST(omp_num_threads_counts_unless_the_option_is_given) {
    const char *asked = getenv("OMP_NUM_THREADS");
    assert_int_equal(team_size(0), asked ? strtol(asked, nullptr, 10) : omp_get_num_procs());
    assert_int_equal(team_size(3), 3);
}

TEST(a_child_forked_after_threads_ran_has_threads_of_its_own) {
    assert_int_equal(team_size(3), 3);
    pid_t child = fork();
    if (!child) {
        alarm(60); /* ends a hang */
        _exit(team_size(3));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 3);
    assert_int_equal(team_size(3), 3);
}

typedef struct {
    double parts[4], sum;
    atomic_int helped;
} Summing;

/* The first part waits for a helper, so that later ones end before it. */
static void take_part(void *subject, int worker, size_t part) {
    Summing *self = subject;
    self->helped += worker > 0;
    while (!part && !self->helped)
        sched_yield();
    self->parts[worker] = (double)part;
}

static void collect_part(void *subject, int worker, size_t) {
    Summing *self = subject;
    self->sum = 10 * self->sum + self->parts[worker];
}

static bool sum_in_parts(Job *, const void *) {
    Summing summing = {};
    while (share_workers(8) < 4)
        sched_yield();
    share(&(SharedWork){8, &summing, take_part, collect_part}, 4);
    *values = summing.sum;
    return true;
}

TEST(idle_threads_share_a_job_and_its_parts_are_collected_in_order) {
    JobList list = {.count = 1, .run = sum_in_parts, .divisible = true};
    assert_int_equal(share_workers(8), 1);
    assert_ok(jobs_run(&(Executor){.threads = 4, .monitor = &silence}, &list, &err));
    assert_close(*values, 1234567, 0);
}

TEST(work_with_no_stage_tells_the_monitor_how_far_it_is) {
    Monitor monitor = {};
    JobList list = {.count = COUNT, .run = square_index, .context = &(size_t){COUNT / 2}};
    assert_false(jobs_run(&(Executor){.threads = 1, .monitor = &monitor}, &list, &err));
    assert_close(monitor.fraction, 0.5, 0);
}

RUN_TESTS(CASE(idle_threads_share_a_job_and_its_parts_are_collected_in_order),
          CASE(work_with_no_stage_tells_the_monitor_how_far_it_is),
          CASE(the_first_failure_is_reported_and_the_float_mode_restored),
          CASE(finished_jobs_are_resumed_but_not_torn_ones_or_other_work),
          CASE(a_listener_can_cancel), CASE(omp_num_threads_counts_unless_the_option_is_given),
          CASE(a_child_forked_after_threads_ran_has_threads_of_its_own))
