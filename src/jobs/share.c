/* An idle thread waits at the end of its list's parallel region, where OpenMP hands it tasks. */
#include "jobs/share.h"

#include "base/numbers.h"
#include "jobs/denormals.h"

#include <sched.h>

static thread_local atomic_int *idle_threads;

typedef struct {
    const SharedWork *work;
    atomic_size_t next, collected;
} Sharing;

atomic_int *share_idle_threads(atomic_int *idle) {
    atomic_int *before = idle_threads;
    idle_threads = idle;
    return before;
}

int share_workers(size_t parts) {
    return idle_threads && parts > 1 ? (int)min_size(parts, 1 + (size_t)max_int(*idle_threads, 0))
                                     : 1;
}

static void take_parts(Sharing *sharing, int worker) {
    const SharedWork *work = sharing->work;
    for (size_t part; (part = sharing->next++) < work->parts;) {
        work->run(work->subject, worker, part);
        if (!work->collect) continue;
        while (sharing->collected != part)
            sched_yield();
        work->collect(work->subject, worker, part);
        sharing->collected++;
    }
}

static void help(Sharing *sharing, int worker, FloatMode mode) {
    FloatMode own = float_mode();
    atomic_int *idle = share_idle_threads(nullptr);
    denormals_restore(mode);
    take_parts(sharing, worker);
    denormals_restore(own);
    share_idle_threads(idle);
}

void share(const SharedWork *work, int workers) {
    Sharing sharing = {work};
    FloatMode mode = float_mode();
    if (workers > 1) *idle_threads -= workers - 1;
    for (int worker = 1; worker < workers; worker++) {
#pragma omp task shared(sharing)
        help(&sharing, worker, mode);
    }
    take_parts(&sharing, 0);
    if (workers == 1) return;
#pragma omp taskwait
    *idle_threads += workers - 1;
}
