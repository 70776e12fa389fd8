/* A system of equations: its states, params, rates, outputs, starts and events, as nodes of one
 * graph that keeps them as they were written. */
#pragma once

#include "base/numbers.h"
#include "base/text.h"
#include "graph/graph.h"
#include "system/noise.h"
#include "system/prior.h"

constexpr int NONE = -1;
constexpr int MAX_STATES = 2000; /* and as many inputs, and measured columns */

constexpr int MAX_DELAYS = 200;
constexpr int MAX_FILTERED = 60; /* whose covariance is carried: each of its entries is a state */

typedef struct {
    const char *name;
    bool hidden;
    Bounds bounds;
    int rate;
    int start;    /* or NO_NODE */
    int output;   /* the output that is exactly this state, or NONE */
    int position; /* for x', the state x; otherwise NONE */
    bool open;    /* it had no equation, and was given a net */
} State;

typedef enum : int { INPUT_HELD, INPUT_LINEAR, INPUT_SMOOTH } Interpolation;

#define INTERPOLATION_NAMES "held|linear|smooth"

typedef struct {
    const char *name;
    Interpolation interpolation;
} Input;

/* Its entry of theta is free, and 0 at the initial value. */
typedef struct {
    const char *name;
    double initial;
    Bounds bounds;
    int effect;   /* the random effect that each run adds to that entry, or NONE */
    bool guessed; /* the user gave the initial value */
    Prior prior;
    const char *group; /* the column whose labels share that effect; nullptr for each run its own */
    bool unshrunk;     /* the effect has no distribution */
} Param;

typedef struct {
    const NoiseLaw *law; /* nullptr if it is not stated */
    int arguments[NOISE_ARGUMENTS];
} Noise;

/* A data column that the model predicts. */
typedef struct {
    const char *name;
    int value;
    int state; /* the state that it is, or NONE */
    Noise noise;
} Output;

/* A `const` or a `let`. */
typedef struct {
    const char *name;
    int value;
    bool constant;
    bool reported; /* a simulation writes it too */
} Definition;

/* Where a term joins, beside a hidden layer's number. Direct is straight to the output layer. */
constexpr int LAYER_OPEN = 0;
constexpr int LAYER_DIRECT = -1;
constexpr int LAYER_ALL = -2;

typedef struct {
    int value;
    int layer;
    const char *origin; /* how a message names it */
} Term;

typedef struct {
    int state, value;
} Reset;

/* Each time the condition turns true, all its resets happen at once. */
typedef struct {
    int condition;
    Reset *resets;
    int reset_count;
    bool from_start; /* the condition counts as false before a run starts */
    bool joins;      /* if it fires with the event before it, both read the same states */
    bool undoable;   /* it is dropped if earlier events of that instant make its condition false */
} Event;

/* Given at each row where a column of its amount is not 0. */
typedef struct {
    int state, amount;
    int lag, duration; /* or NO_NODE */
} Dose;

/* Noise that drives a state's rate, or that adds to a column. It is white, of intensity `size`; or
 * with a `time`, it drifts: an Ornstein-Uhlenbeck process with that standard deviation. */
typedef struct {
    int target; /* a state, or an output */
    bool measured;
    int size, time; /* `time` may be NO_NODE */
} Disturbance;

typedef enum : int {
    STATEMENT_LET,
    STATEMENT_RATE,
    STATEMENT_START,
    STATEMENT_OBSERVE,
    STATEMENT_WHEN,
    STATEMENT_DOSE
} StatementKind;

typedef struct {
    StatementKind kind;
    int index; /* of the definition, state, output, event or dose */
} Statement;

typedef struct {
    int *arguments, argument_count;
    int *terms, term_count; /* indices of System.terms */
    int outputs;
} Net;

/* One `net(...)` in the equations. */
typedef struct {
    int net, output;
} NetCall;

typedef struct {
    Graph graph;
    State *states;
    Input *inputs;
    Param *params;
    Output *outputs;
    Definition *definitions;
    Lookup *tables; /* once complete, followed by a table of the place within each */
    Term *terms;
    Event *events;
    Dose *doses;
    Disturbance *disturbances;
    Statement *statements; /* in the order that they are written in */
    int state_count, input_count, param_count, output_count, definition_count, table_count;
    int term_count, event_count, dose_count, disturbance_count, statement_count, effect_count;
    Names dose_columns;
    double start_time; /* of x(t) = ...; NaN if runs start at their first rows */
    bool steady;       /* the states that have no start of their own start at rest */
    int rests;         /* the condition of `steady where`, or NO_NODE */

    /* Found by system_complete: */
    Net *nets;
    NetCall *calls;
    /* The nodes that can jump or turn a corner between rows, and that a rate or an event reads. */
    int *switches;
    int *delays, delay_count; /* the nodes of `delay` */
    bool jumps;               /* whether any of them does jump */
    int net_count, call_count, switch_count, open_count;
} System;

/* ---- Editing. Failure shows in the arena, and an index that is returned is then 0. ---- */

System system_new(Arena *arena);
/* A copy that shares nothing, and that can be edited: its open states have no rates again. */
System system_draft(Arena *arena, const System *system);

int system_add_state(System *system, const char *name, bool hidden);
/* The hidden state that is the rate of `position`. */
int system_add_velocity(System *system, int position);
int system_add_param(System *system, const char *name, double initial, Bounds bounds);
/* A state's own column is added in the same way, with no statement. */
void system_add_output(System *system, const char *name, int value);
void system_add_statement(System *system, StatementKind kind, int index);
void system_add_term(System *system, int value, int layer, const char *origin);
void system_set_rate(System *system, int state, int rate);

/* These return nodes. */
int system_define(System *system, const char *name, int value, bool constant);
int system_call_net(System *system, const int *arguments, int count);
/* A net of all states and inputs. */
int system_call_open_net(System *system);

/* Whether `name` is `stem` and then a digit. */
bool name_is_numbered(const char *name, const char *stem);
/* `stem`, with underscores added until no name in the system is numbered from it. */
const char *system_unused_stem(const System *system, Arena *arena, const char *stem);
/* Named h1, h2, ... */
void system_add_hidden(System *system, int count);

/* Gives each state with no rate a net, and finds the nets and the switches. */
[[nodiscard]] bool system_complete(System *system, Error *err);

/* ---- Reading ---- */

/* A point is [states | random effects | t | inputs]. The first two are its latent variables: what
 * the data do not give directly, and what each window has its own values of. */
static inline int latent_count(const System *system) {
    return system->state_count + system->effect_count;
}
static inline int point_size(const System *system) {
    return latent_count(system) + 1 + system->input_count;
}
static inline Bounds latent_bounds(const System *system, int latent) {
    return latent < system->state_count ? system->states[latent].bounds : UNBOUNDED;
}
static inline int latent_output(const System *system, int latent) {
    return latent < system->state_count ? system->states[latent].output : NONE;
}

/* The node without the names that it goes by. */
const Node *system_node(const System *system, int node);

/* The node of a net's feature: its arguments come first, and then its terms. */
static inline int net_feature(const System *system, const Net *net, int feature) {
    return feature < net->argument_count
               ? net->arguments[feature]
               : system->terms[net->terms[feature - net->argument_count]].value;
}

/* Sets `read[index]` for each leaf of this kind that the node reaches. False if memory ran out. */
bool system_mark_leaves(const System *system, int node, Op leaf, bool *read);

/* The same for the params that only size the noise or the disturbances. */
bool system_mark_noise_params(const System *system, bool *read);

/* NONE if there is no such column. */
int find_output(const System *system, const char *name);
int system_report_count(const System *system);
bool system_uses_time(const System *system);
bool system_states_noise(const System *system);
/* Whether it gives every start and every noise law, so that its params alone fix the likelihood. */
bool system_is_determined(const System *system);

/* Whether it says nothing of how the states move, start or are seen. */
static inline bool system_is_blank(const System *system) {
    return system->statement_count == system->open_count && !system->steady &&
           system->rests == NO_NODE;
}

/* Whether a run is a plain integration from its first row: no event, dose or lead-in moves it, and
 * it has no memory. */
static inline bool system_is_continuous(const System *system) {
    return !system->event_count && !system->dose_count && !system->delay_count && !system->steady &&
           system->rests == NO_NODE && isnan(system->start_time);
}
