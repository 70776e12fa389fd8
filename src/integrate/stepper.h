/* Advances a flow by one step, and interpolates within it. It holds the error to a tolerance, and
 * changes by itself between explicit pairs of orders 5 and 8, and an implicit method. */
#pragma once

#include "integrate/flow.h"
#include "integrate/tableau.h"

constexpr int RADAU_STAGES = 3;
/* Errors count against the state, or against this share of the largest that it has been. */
constexpr double SMALLEST_SHARE = 1e-4;

typedef struct {
    double *stages[RADAU_STAGES];  /* [x | S], less the step's start */
    double *earlier[RADAU_STAGES]; /* those of the step before, from which Newton sets out */
    Quad *points, *rates;          /* (n): the states there and at the start, and their rates */
    Quad *jacobian;                /* at those points; with `forcing`, see flow_slopes_at */
    double *forcing;
    Quad *moves, *tangents, *work;          /* (n, stages): Z; the start plus Z; and dW */
    double earlier_length, factored_length; /* 0 if there is none */
    const Regime *regime;                   /* whose Jacobian is in hand; or nullptr */
    bool jacobian_is_fresh;
    double tolerance, allowed; /* the stepper's, and what it allows the error estimate */
    double spectral_radius, contraction;
    double usual_contraction; /* which a step's first iteration counts on */
} Radau;

/* The parts of an explicit step that may be native code. */
typedef enum : int { STAGES_USUAL, STAGES_EIGHTH_ORDER, STAGES_DENSE, STAGE_KINDS } StageKind;

typedef struct {
    double *frame; /* the plain rates', with all of a step's vectors after it */
    NativeCode *code[STAGE_KINDS];
    const Tableau *tableaus[STAGE_KINDS];
    int runs[STAGE_KINDS];
} FusedStages;

typedef struct {
    Flow *flow;
    int n, most_directions, directions;
    size_t size; /* of a vector: n (1 + directions). Each has a quad to spare after it. */

    /* Set by the caller. */
    double tolerance;
    const Tableau *tableau;
    double fixed_step;     /* if not 0, steps are about this long, with no control */
    double *assumed;       /* (n): the size of a state that starts at 0; 0 if it is not known */
    double borrowed_share; /* of the largest state's size, which it then takes; at first 1 */

    double *units; /* (directions): a large step of each entry of theta; at first 1 */

    double time, *y;                /* where it stands */
    double begin, length, *initial; /* the last step */
    double wanted;                  /* the next step's length; 0 if it must be guessed */
    bool has_rates;                 /* the last stage holds those at y */
    bool implicit, was_implicit;    /* the next step, and the last */
    int evidence;                   /* recent steps that spoke for the other method */
    bool eighth_order;              /* the next explicit step */
    int calm_steps;                 /* in a row, that neither a stop nor stability held back */
    const Tableau *used;            /* by the last explicit step */
    bool has_dense_stages;
    struct {
        double tolerance, usual, eighth_order;
    } limits; /* of stiffness */

    double *rates[MAX_STAGES], *error, *rough_error;
    double *weights, *inverse_scales;  /* (n): see weigh_states */
    double *largest, *floors, *scales; /* (n): so far; under which errors are absolute; in hand */
    double *tangent_sizes, *new_tangent_sizes; /* (directions): so far, and with the step in hand */
    Radau radau;
    FusedStages fused;
} Stepper;

/* Failure shows in the arena. */
void stepper_init(Stepper *stepper, Arena *arena, Flow *flow);

/* Once `time` and `y` are set: for a new path, and after a discontinuity. */
void stepper_begin(Stepper *stepper, int directions);
void stepper_restart(Stepper *stepper);

/* Takes one step, which ends at `stop` at the latest. False if the solution blows up. */
[[nodiscard]] bool stepper_advance(Stepper *stepper, double stop);
/* Takes the last step back. */
void stepper_undo(Stepper *stepper);

/* Within the last step: the first `size` entries of y. */
void stepper_interpolate(Stepper *stepper, double time, double *y, size_t size);

/* ---- For the methods ---- */

/* `error` over what the tolerance allows, in a step from `initial` to `end`: of the states, or of
 * the sensitivities. Infinite if anything is not finite. */
double state_error(Stepper *stepper, const double *error, const double *end, double tolerance);
double tangent_error(Stepper *stepper, const double *error, const double *end, double tolerance);

/* Their parts. The first sets `scales`, and `weights` to 1 over each state's allowed error. The
 * next then readies the last, which is for the four directions from `first` on, with states
 * `stride` apart. */
void weigh_states(Stepper *stepper, const double *end, double tolerance);
void weigh_tangents(Stepper *stepper);
double quad_error(Stepper *stepper, int first, const double *error, const double *end,
                  size_t stride, double tolerance);

/* Takes the stages of that kind, with the same bits as the interpreter and with no sensitivities.
 * False if there is no native code for them, or none yet. */
bool fused_stages_run(Stepper *stepper, StageKind kind);

/* Tries the step from `begin`. Returns the error's ratio, or NaN if Newton's method failed. */
double radau_attempt(Stepper *stepper, bool after_rejection);
void radau_accept(Stepper *stepper);
void radau_interpolate(const Stepper *stepper, double fraction, double *y, size_t size);

static inline void combine(const Stepper *stepper, double *out, const double *base,
                           const double *weights, double *const *vectors, int count, size_t size) {
    stepper->flow->evaluator.kernels->combine(out, base, weights, (const double *const *)vectors,
                                              count, size);
}
