/* A sum of squared residuals, as the optimisers see it.
 *
 * It is made of items (samples or windows), taken a group at a time, one to a lane. A group's
 * residuals come in blocks of `width` rows. An item may have `locals` of its own: its start. */
#pragma once

#include "backend/kernels.h"
#include "jobs/monitor.h"

typedef enum : int {
    PASS_VALUES,
    PASS_REVERSE, /* so that `reverse` may follow the last block */
    PASS_JACOBIAN /* so that `jacobian` may be called at each block */
} Pass;

typedef struct {
    const void *theta;
    const uint32_t *items;
    int lanes;
    const double *locals; /* (lanes, locals), or nullptr to let the model find them */
} Group;

typedef struct Objective Objective;
struct Objective {
    const Kernels *kernels;
    Monitor *monitor; /* once it is cancelled, sums end early; or nullptr */
    size_t items;
    int lanes; /* the most items in a group */
    int width, locals;
    int size;     /* the leading entries of theta that Jacobians cover */
    size_t cells; /* the residuals so far in this group, leaving out those of empty cells */

    const Row *(*first)(Objective *self, Group group, Pass pass);
    const Row *(*next)(Objective *self); /* nullptr after the last block */
    /* Starts fetching items that will be wanted soon; may be nullptr. */
    void (*expect)(const Objective *self, const uint32_t *items, size_t count);
    /* One residual's derivatives: (size + locals) rows. */
    void (*jacobian)(Objective *self, int residual, Row *rows);
    /* Adds J' seeds to `gradient`, and sets `local_gradient` unless it is nullptr. The seeds are
     * (blocks, width), or nullptr for the residuals. */
    void (*reverse)(Objective *self, const Row *seeds, void *gradient, Row *local_gradient);
    /* The same objective with a workspace of its own, for another thread; nullptr on failure. */
    Objective *(*twin)(const Objective *self, Arena *arena);
};

typedef struct {
    double squares, cells;
} Loss;

static inline double mean_loss(Loss loss) {
    return loss.cells ? loss.squares / loss.cells : 0;
}

/* The loss of some items. Unless `gradient` is nullptr, it gains half the gradient of the squares.
 * `following` more items lie after these, and will be asked for next. */
Loss objective_loss(Objective *objective, const void *theta, const uint32_t *items, size_t count,
                    size_t following, void *gradient);

/* The squares of each lane. */
Row objective_lane_squares(Objective *objective, Group group);

/* 0, 1, ..., count - 1. */
uint32_t *all_items(Arena *arena, size_t count);

/* The group of the objective's items from `first` on; `items` is its storage. */
Group group_from(const Objective *objective, size_t first, const double *theta,
                 const double *locals, uint32_t items[MAX_LANES]);
