#include "optimize/crew.h"

#include "base/numbers.h"
#include "jobs/share.h"

/* Several for each worker, so that all end at about the same time. */
constexpr int USUAL_PARTS = 2 * MOST_WORKERS;

typedef struct {
    Crew *crew;
    Sweep sweep;
    bool ran[MOST_WORKERS];
} Sweeping;

static Part part_of(const Sweeping *self, int worker, size_t number) {
    Crew *crew = self->crew;
    size_t first = number * self->sweep.items;
    return (Part){number,
                  first,
                  min_size(first + self->sweep.items, crew->objective->items),
                  worker,
                  worker ? crew->twins[worker] : crew->objective,
                  crew->arenas + worker};
}

static void run_part(void *subject, int worker, size_t number) {
    Sweeping *self = subject;
    Part part = part_of(self, worker, number);
    self->ran[worker] = !number || monitor_continues(part.objective->monitor);
    if (self->ran[worker]) self->sweep.run(self->sweep.subject, &part);
}

static void collect_part(void *subject, int worker, size_t number) {
    const Sweeping *self = subject;
    Part part = part_of(self, worker, number);
    if (self->ran[worker] && !part.arena->failed) self->sweep.collect(self->sweep.subject, &part);
}

/* Returns how many of them have an objective. */
static int enlist(Crew *crew, int workers) {
    for (int worker = 1; worker < workers; worker++) {
        if (!crew->twins[worker] && crew->objective->twin)
            crew->twins[worker] = crew->objective->twin(crew->objective, crew->arenas + worker);
        if (!crew->twins[worker]) return worker;
    }
    return workers;
}

void crew_sweep(Crew *crew, Sweep sweep) {
    size_t items = crew->objective->items, lanes = (size_t)crew->objective->lanes;
    if (!sweep.items) sweep.items = lanes * ceil_div(ceil_div(items, lanes), USUAL_PARTS);
    SharedWork work = {ceil_div(items, sweep.items), &(Sweeping){crew, sweep}, run_part,
                       sweep.collect ? collect_part : nullptr};
    share(&work, enlist(crew, share_workers(min_size(work.parts, MOST_WORKERS))));
}

bool crew_ok(const Crew *crew, Error *err) {
    for (int worker = 0; worker < MOST_WORKERS; worker++)
        if (!arena_ok(crew->arenas + worker, err)) return false;
    return true;
}

void crew_free(Crew *crew) {
    for (int worker = 0; worker < MOST_WORKERS; worker++)
        arena_free(crew->arenas + worker);
}

Group part_group(const Part *part, size_t first, const double *theta, const double *locals,
                 uint32_t items[MAX_LANES]) {
    Group group = group_from(part->objective, first, theta, locals, items);
    group.lanes = (int)min_size((size_t)group.lanes, part->end - first);
    return group;
}
