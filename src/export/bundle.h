/* What is exported, and the targets that it can go to. */
#pragma once

#include "model/model.h"

/* How exported C computes. */
typedef struct {
    SolverName solver;
    double longest_step; /* unless the solver is SOLVER_DOPRI */
    bool single;         /* float, and not double */
    bool filter;
} CodeSettings;

/* The members' latent variables are stacked in this order, as the exported states. */
typedef struct {
    const Model *model; /* which has the columns */
    const Fitted *members;
    int count;
    const Fitted *best; /* among them */
    CodeSettings code;
    const char *name; /* an identifier: it begins the public names */
    const char *stem; /* the path without its ending */
    int fmi;          /* the version of FMI that they are for, or 0 */
} Bundle;

/* A target is a word here, and the function save_WORD in a file of its own. */
#define EXPORT_TARGETS(first, next) first(c) next(fmu) next(fmu3) next(json)

typedef bool Target(Arena *arena, Bundle bundle, const char *path, Error *err);
#define DECLARE_TARGET(word) [[nodiscard]] Target save_##word;
EXPORT_TARGETS(DECLARE_TARGET, DECLARE_TARGET)

/* `name`, after the member's number if there are several. */
const char *member_name(Arena *arena, Bundle bundle, const Fitted *fitted, const char *name);
/* The user's name for a member's latent variable, in that form. */
const char *stacked_name(Arena *arena, Bundle bundle, const Fitted *fitted, int latent);
int stacked_states(Bundle bundle);
