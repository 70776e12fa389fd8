/* A model: equations, the networks that stand for what they leave unknown, and trained members. */
#pragma once

#include "backend/kernels.h"
#include "data/clock.h"
#include "data/summary.h"
#include "jobs/jobs.h"
#include "model/inference.h"
#include "model/structure.h"
#include "system/system.h"

constexpr int MAX_DEPTH = 16;
constexpr int MAX_WEIGHTS = 1 << 24;
constexpr int MAX_MEMBERS = 1000;
constexpr int MAX_COMPONENTS = 15;
constexpr int MAX_ENCODER_ROWS = 256;
constexpr int CURVE_POINTS = 100;
constexpr int BAND_KNOTS = 8;
constexpr int AHEAD_KNOTS = 4;

typedef struct {
    int widths[MAX_DEPTH], depth;
} Widths;

typedef enum : int { SOLVER_RK4, SOLVER_EULER, SOLVER_DOPRI } SolverName;

#define ACTIVATION_NAMES "swish|tanh|relu"
#define SOLVER_NAMES "rk4|euler|dopri"

/* Everything, beside the equations, that fixes what the weights mean. */
typedef struct {
    Widths layers;
    Activation activation;
    bool skip; /* a net's arguments also feed its output layer */
    SolverName solver;

    /* The encoder reads the columns at `encoder_rows` times, `encoder_step` apart. */
    int encoder_rows; /* 0 if there is no encoder */
    double encoder_step;
    Widths encoder_layers;
    bool encoder_corrects; /* it adjusts measured states too */
    bool *given_at_start;  /* (outputs): those that only first rows hold; or nullptr for none */

} Architecture;

typedef struct {
    Affine *states, *rates; /* (latents) */
    Affine *inputs, *outputs;
    Affine *nets; /* net after net: its arguments, its terms, its outputs */
    int net_count;
} Scaling;

/* How a forecast finds its start. */
typedef struct {
    int warmup;          /* the rows that the model was trained to start from */
    int rows;            /* the most that one estimate looks at */
    bool refine;         /* by Gauss-Newton, after the encoder */
    bool every_cell;     /* none of a warm-up is taken for an outlier */
    bool filtered;       /* by the Kalman filter, which then runs on with its covariance */
    bool from_first_row; /* it looks at all of a run, as the equations say how that starts */
} Starting;

/* With a tolerance, steps are error-controlled. Without, they are about `step` long. */
typedef struct {
    double step, tolerance;
} Stepping;

/* For paths whose errors should be lost in noise of this share of the states' sizes. */
static inline double tolerance_for(double noise) {
    return isnan(noise) ? 1e-6 : clamp(1e-3 * noise, 1e-12, 1e-6);
}

typedef struct {
    Stepping stepping; /* in training */
    double train_loss, validation_loss;
    double correlation;    /* how many residuals count as one independent one */
    double start_variance; /* of the rows that a start is estimated from, in noise variances */
    double innovation; /* the residuals' size once whitened, over the columns' scales; not saved */
    double curve_points;
} MemberFacts;

/* One trained set of weights. All of it lies in `numbers`, which is a job's result. */
typedef struct {
    Numbers numbers;
    MemberFacts *facts;
    double *theta;   /* [nets | params | encoder, or in training an observer's gains] */
    double *anchors; /* (nets' weights): the centres of their prior; not saved */
    double *gains;   /* (states, outputs): of the observer that it was trained with; not saved */
    double *centre, *spread;                /* (latents): in training */
    double *noise;                          /* (outputs): the residuals' standard deviation */
    double *param_error;                    /* (params): standard errors in theta; NaN if unknown */
    double *net_shares;                     /* (states): the nets' part in each rate's variance */
    double *train_curve, *validation_curve; /* (CURVE_POINTS) */
} Member;

/* The error variance that held-out forecasts had beyond noise and start, against the horizon. */
typedef struct {
    int knots;
    double horizons[BAND_KNOTS];
    double *excess; /* (outputs, BAND_KNOTS) */
    double *powers; /* (outputs): of the noise's size, that the excess grows with */
    /* (outputs, AHEAD_KNOTS): the factors that a trained model's filter needs on its bands; or
     * nullptr */
    double *widenings;
} Calibration;

/* One line of the evidence for a choice. Scores are held-out errors over standard deviations. */
typedef struct {
    const char *name;
    int size;
    double score;
    bool chosen;
} Verdict;

/* A score above this share of the constant forecast's is no improvement on it. */
#define NO_BETTER_THAN_THE_MEAN 0.9

/* What the fit found out, beside the weights. */
typedef struct {
    const char *method;
    int seed;
    Verdict *candidates;
    int candidate_count;
    double score, constant_score, linear_score, horizon; /* NaN where not measured */
    bool held_out;
    Names runs; /* the runs that have per-run values */
    NameIndex run_index;
    double *run_states; /* (runs, latents) */
    Structure structure;
} Findings;

/* What the model remembers of the training data. */
typedef struct {
    Clock clock;
    const char *run_column, *variable_column;
    double step; /* the usual time between rows */
    Bounds *output_ranges, *input_ranges;
    bool *covariates; /* (inputs): those that were constant within runs */
    const char **units, **input_units, **dose_units; /* "" where none was stated */
} Roles;

/* A workspace that outlives the call that made it. */
typedef struct {
    Arena arena;
    void *subject;
} Spare;

void spare_free(Spare *spare);

typedef struct odefit_model {
    Arena arena;
    System system;
    Architecture architecture;
    KernelSet kernels;

    Network *networks;                               /* the nets', and then the encoder */
    int params_at, gains_at, field_size, theta_size; /* where the parts of theta begin and end */
    double observer_step; /* only in training: the time between the rows that its gains suit */

    Scaling scaling;
    Starting starting;
    Roles roles;
    Member *members;
    int member_count, best;
    Calibration calibration;
    Findings findings;
    Inference inference;
    /* Of a model that was fitted to longer paths: its system again, with the noise and the
     * disturbances that suit the best member from one row to the next; or nullptr. */
    System *tracked;

    /* Models of the same columns in other forms, whose members join the forecast. */
    struct odefit_model *components[MAX_COMPONENTS];
    int component_count;

    _Atomic(Spare *) spare; /* of the last simulation, once the model is finished; or nullptr */
} Model;

/* A member with the model that it belongs to: the `number`th, from 1, `of` all. */
typedef struct {
    const Model *model;
    const Member *member;
    int number, of;
} Fitted;

/* An unscaled model with no members. Terms that name no layer join at `open_layer`. */
[[nodiscard]] Model *model_new(const System *system, Architecture architecture, int open_layer,
                               Error *err);
void model_free(Model *model);

/* Sets the scaling from the data. A net's output of 1 then moves a rate by `net_size` of
 * its own. */
[[nodiscard]] bool model_scale(Model *model, const Series *series, const Summary *summary,
                               double net_size, Error *err);

Member member_new(Arena *arena, const Model *model);
void member_copy(Member *to, const Member *from);
[[nodiscard]] bool model_add_members(Model *model, int count, Error *err);

/* The model takes the component over, and lends it what it knows of the data. */
void model_add_component(Model *model, Model *component);
/* These count the model's own members, and then its components'. */
int ensemble_size(const Model *model);
Fitted ensemble_member(const Model *model, int index);

static inline const Network *model_encoder(const Model *model) {
    return model->networks + model->system.net_count;
}
static inline bool model_has_observer(const Model *model) {
    return model->field_size > model->gains_at;
}
/* The entry of theta that holds a gain, in the state's and the output's scales. */
static inline int model_gain(const Model *model, int state, int output) {
    return model->gains_at + state * model->system.output_count + output;
}
/* Starts are then found from the columns and the usual states alone. */
void model_drop_encoder(Model *model);
/* Whether the encoder sets this latent variable. */
bool model_encodes(const Model *model, int latent);
/* Whether the encoder reads this output. */
bool model_encoder_reads(const Model *model, int output);

/* Whether every state is a column, so that one row is a whole start. */
bool model_fully_measured(const Model *model);
bool model_has_first_only(const Model *model);

static inline Model model_for_filter(const Model *model) {
    Model copy = *model;
    if (model->tracked) copy.system = *model->tracked;
    return copy;
}

/* From one of the roles' lists of units; "" where there is none. */
static inline const char *unit_at(const char **units, int index) {
    return units && index != NONE && units[index] ? units[index] : "";
}
static inline const char *time_unit(const Model *model) {
    return model->roles.clock.unit ? model->roles.clock.unit : "";
}

/* False for plain equations, which have seen no data. */
static inline bool model_is_fitted(const Model *model) {
    return model->roles.step > 0;
}

/* A param's value in a member. `latents` are a run's, or nullptr for the typical value. */
double member_param(const Model *model, const Member *member, int param, const double *latents);

/* The standard deviation of a param's effect: of its logarithm if it has a bound. */
double member_effect_spread(const Model *model, const Member *member, int param);

/* The size of a state in a member's training. */
static inline double member_state_size(const Member *member, int state) {
    return fabs(member->centre[state]) + member->spread[state];
}
