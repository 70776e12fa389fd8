/* A model: equations, the networks that stand for what they leave unknown, and trained members. */
#pragma once

#include "data/clock.h"
#include "data/profile.h"
#include "jobs/jobs.h"
#include "kernels/kernels.h"
#include "language/equations.h"

constexpr int MAX_DEPTH = 16;
constexpr int MAX_WEIGHTS = 1 << 24;
constexpr int MAX_MEMBERS = 1000;
constexpr int MAX_ALLIES = 15;
constexpr int MAX_ENCODER_ROWS = 256;
constexpr int CURVE_POINTS = 100;
constexpr int BAND_KNOTS = 8;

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
    bool encoder_corrects;   /* it adjusts measured states too */
    uint64_t given_at_start; /* the outputs that only first rows hold */
} Architecture;

/* value = shift + scale * standardised */
typedef struct {
    double shift, scale;
} Affine;

typedef struct {
    Affine *states, *rates, *inputs, *outputs;
    Affine *nets; /* net after net: its arguments, its terms, its outputs */
    int net_count;
} Scaling;

/* How a forecast finds its start. */
typedef struct {
    int warmup;  /* the rows that the model was trained to start from */
    int rows;    /* the most that one estimate looks at */
    bool refine; /* by Gauss-Newton, after the encoder */
} Starting;

typedef struct {
    double step; /* the solver's longest */
    double train_loss, validation_loss;
    double correlation;    /* how many residuals count as one independent one */
    double start_variance; /* of the rows that a start is estimated from, in noise variances */
    double curve_points;
} MemberFacts;

/* One trained set of weights. All of it lies in `numbers`, which is a job's result. */
typedef struct {
    Numbers numbers;
    MemberFacts *facts;
    double *theta;           /* [nets | params | encoder] */
    double *anchors;         /* (nets' weights): the centres of their prior; not saved */
    double *centre, *spread; /* (states): of the training states */
    double *noise;           /* (outputs): the residuals' standard deviation */
    double *param_error;     /* (params): standard errors in theta; NaN if unknown */
    double *net_shares;      /* (states): the nets' part in each rate's variance */
    double *train_curve, *validation_curve; /* (CURVE_POINTS) */
} Member;

/* The error variance that held-out forecasts had beyond noise and start, against the horizon. */
typedef struct {
    int knots;
    double horizons[BAND_KNOTS];
    double *excess; /* (outputs, BAND_KNOTS) */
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
    double *run_states; /* (runs, states) */
} Findings;

/* What the model remembers of the training data. */
typedef struct {
    Clock clock;
    const char *run_column, *variable_column;
    double step; /* the usual time between rows */
    Bounds *output_ranges, *input_ranges;
    uint64_t covariates;               /* the inputs that were constant within runs */
    const char **units, **input_units; /* (outputs), (inputs); "" where none was stated */
} Roles;

typedef struct odefit_model {
    Arena arena;
    const char *text;
    Equations equations;
    Architecture architecture;
    KernelSet kernels;

    Network *networks, encoder;
    int params_at, field_size, theta_size; /* where the parts of theta begin and end */

    Scaling scaling;
    Starting starting;
    Roles roles;
    Member *members;
    int member_count, best;
    Calibration calibration;
    Findings findings;

    /* Models of the same columns in other forms, whose members join the forecast. */
    struct odefit_model *allies[MAX_ALLIES];
    int ally_count;
} Model;

/* A member with the model that it belongs to: the `number`th, from 1, `of` all. */
typedef struct {
    const Model *model;
    const Member *member;
    int number, of;
} Fitted;

/* An unscaled model with no members. Terms that name no layer join at `open_layer`. */
[[nodiscard]] Model *model_new(const Source *sources, int count, Architecture architecture,
                               int open_layer, Error *err);
void model_free(Model *model);

/* Sets the scaling from the data. A net's output of 1 then moves a rate by `net_size` of
 * its own. */
[[nodiscard]] bool model_scale(Model *model, const Series *series, const Profile *profile,
                               double net_size, Error *err);

Member member_new(Arena *arena, const Model *model);
void member_copy(Member *to, const Member *from);
[[nodiscard]] bool model_add_members(Model *model, int count, Error *err);

/* The model takes the ally over, and lends it what it knows of the data. */
void model_add_ally(Model *model, Model *ally);
/* These count the model's own members, and then its allies'. */
int ensemble_size(const Model *model);
Fitted ensemble_member(const Model *model, int index);

/* Whether the encoder sets this state. */
bool model_encodes(const Model *model, int state);
/* Whether the encoder reads this output. */
bool model_encoder_reads(const Model *model, int output);

/* Whether every state is a column, so that one row is a whole start. */
bool model_fully_measured(const Model *model);
int model_count_states(const Model *model, StateKind kind);

/* The states before those of `per run` params. */
static inline int moving_states(const Model *model) {
    return model->equations.state_count - model_count_states(model, STATE_PER_RUN);
}

/* False for plain equations, which have seen no data. */
static inline bool model_is_fitted(const Model *model) {
    return model->roles.step > 0;
}

/* The value of each param for these entries of theta and these states (nullptr for zeros). */
[[nodiscard]] bool model_param_values(const Model *model, const double *params,
                                      const double *states, double *values, Error *err);
