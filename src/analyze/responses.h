/* Each output's response to each input: one member's, beside the spread and the range of all. */
#pragma once

#include "analyze/channel.h"
#include "analyze/dynamics.h"

constexpr int STEP_POINTS = 401;
constexpr int FREQUENCY_POINTS = 200;

/* `low` and `high` are the least and the most of any member. */
typedef struct {
    double *value, *low, *high;
} Curve;

typedef struct {
    int input, output;
    int paths;      /* the lags at which the input acts */
    bool has_zeros; /* with several of those, or a delayed state, no list could hold them */
    Quantity traits[TRAITS];
    Quantity *zeros; /* (zero_count, [real | imaginary]) */
    int zero_count;
    double *times, *frequencies;
    Curve step, magnitude, phase;
} Response;

typedef struct {
    Response *at; /* (inputs, outputs) */
    int count;
} Responses;

typedef struct {
    const Dynamics *dynamics;
    const double *point;
} MemberPoint;

/* False with no input, or if they would take too long. */
bool has_responses(const Model *model);

/* The first member is the chosen one. */
[[nodiscard]] bool find_responses(Arena *arena, const MemberPoint *members, int count,
                                  Monitor *monitor, Responses *responses, Error *err);
