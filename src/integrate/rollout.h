/* One path of a system through a timeline of rows, input knots, doses and switches, with its
 * sensitivities. The stepper only advances between them. Every command and training use this. */
#pragma once

#include "integrate/stepper.h"

typedef enum : int {
    ROLLOUT_OK,
    ROLLOUT_BLOWS_UP,
    ROLLOUT_STALLS,   /* it has had all its steps */
    ROLLOUT_CHATTERS, /* its events pile up */
    ROLLOUT_NEVER_RESTS,
    ROLLOUT_STARTS_LATE, /* the stated start is after the first row */
    ROLLOUT_CANCELLED
} RolloutStatus;

/* Part of a dose that is still to come. */
typedef struct {
    double time, amount; /* of an infusion, the change in its rate */
    int dose;
    int infusions; /* 1 if one starts, -1 if one ends, and 0 for a bolus */
} Delivery;

typedef struct {
    Flow flow;
    Stepper stepper;
    const Series *series;
    /* The stepper only has the directions that move the path. The others only reach the outputs. */
    Directions all;                    /* its columns are of [theta | effects | states] */
    int *stepped;                      /* the stepper's direction for each of those, or NONE */
    int stepped_count, stepped_thetas; /* all of them, and those before the first state's */
    int *origins;  /* for each of the stepper's directions, which of all it is */
    double *theta; /* [theta | effects], where there are effects */

    /* The caller may set these, and the stepper's own. */
    Monitor *monitor;
    double most_steps, steps_per_row; /* that a path may take: the first, and more as it goes */
    double *units;                    /* (directions): a large step of each; at first 1 */
    const bool *given; /* (states): those that no `start` line replaces; or nullptr */

    /* Where it has been brought to. */
    int directions;  /* all, or 0 if it is not sensitive */
    size_t row;      /* the last that has taken effect */
    double *y;       /* [x | S] */
    double *outputs; /* [outputs | their tangents] */
    RolloutStatus status;
    int culprit; /* the switch that chatters, or NONE */

    /* The timeline. */
    size_t end, knot; /* of the window; the next row at which something changes, or `end` */
    double origin, until, steps, allowed_steps;
    Delivery *deliveries;
    double *delivery_tangents; /* (deliveries, [time | amount], directions) */
    int delivery_count, *infusions;
    double *rest; /* runs often begin alike, so the last rest is kept: [its key | y | scratch] */

    double *between; /* the stepper's y, within its last step */

    /* The switches. */
    bool crossed; /* the last step was cut short where a guard left its mode */
    double *offsets, *guards, *samples, *kept_modes, *truths, *work, *delay;
    int *leaders, hasty_events, distrusted_steps;
    double last_event, aim; /* a corner that the next step should end at */
} Rollout;

/* The sensitivities are to the first `thetas` entries of theta and then to these latent variables.
 * nullptr if memory ran out; a later failure of the arena makes the path blow up. */
Rollout *rollout_new(Arena *arena, const Model *model, const Series *series, int thetas,
                     const int *latents, int latent_count);

/* The same, to the params alone. The stepper carries them all, for a caller that moves its path. */
Rollout *rollout_by_params(Arena *arena, const Model *model, const Series *series);

/* Goes to the window's first row, from these latent variables; no step passes `until`. A system
 * that is not continuous must begin at its run's first row. */
[[nodiscard]] bool rollout_begin(Rollout *self, const double *theta, Span window, double until,
                                 const double *latents, bool sensitive);

/* These go forward: to a row, and to a time with every row up to it. */
[[nodiscard]] bool rollout_to_row(Rollout *self, size_t row);
[[nodiscard]] bool rollout_to_time(Rollout *self, double time);

/* The outputs again at a copy of the flow's point, under a theta that gives the same path. The
 * tangents are then along these directions, which must not move it. */
void rollout_rebind(Rollout *self, const double *theta);
void rollout_observe_again(Rollout *self, const double *point, Directions directions);

/* Gives `y` and the outputs again, after the stepper has been changed where it stands. */
void rollout_observe(Rollout *self);

static inline const double *rollout_tangent(const Rollout *rollout, int output) {
    return rollout->outputs + rollout->flow.plain->outputs.count + output * rollout->directions;
}

/* Says why it stopped. Always false. */
[[nodiscard]] bool rollout_explain(const Rollout *self, Error *err);
