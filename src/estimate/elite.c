#include "estimate/elite.h"

#include "base/numbers.h"

#include <string.h>

constexpr int MOST_MEMBERS = 10;
/* Minima whose costs are closer than this are taken to lie in one valley. */
constexpr double DISTINCT = 1;

Elite elite_new(Arena *arena, int size) {
    return (Elite){size, 0, NEW(arena, double, MOST_MEMBERS * (1 + (size_t)size))};
}

void elite_offer(Elite *self, double cost, const double *x) {
    size_t width = 1 + (size_t)self->size;
    int at = 0;
    while (at < self->count && self->members[at * width] < cost - DISTINCT)
        at++;
    double *own = self->members + at * width;
    if (at == MOST_MEMBERS || (at < self->count && *own < cost)) return;
    if (at == self->count || *own > cost + DISTINCT) {
        self->count = min_int(self->count + 1, MOST_MEMBERS);
        memmove(own + width, own, (size_t)(self->count - at - 1) * width * sizeof *own);
    }
    *own = cost;
    memcpy(own + 1, x, (size_t)self->size * sizeof *x);
}

const double *elite_pick(const Elite *self, Random *random) {
    return self->members +
           (size_t)(square(random_between(random, 0, 1)) * self->count) * (1 + self->size) + 1;
}
