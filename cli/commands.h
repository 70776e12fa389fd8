/* The commands, each a few calls of the public API. */
#pragma once

#include "odefit.h"
#include "progress.h"

typedef struct {
    odefit_options *options;
    const char *const *arguments;
    size_t count;
    odefit_error error;
    Progress *progress;
    bool writes; /* false in all but the first of a team's processes */
} Invocation;

typedef struct {
    const char *name;
    odefit_command id;
    const char *arguments, *summary, *example;
    size_t fewest, most; /* arguments */
    odefit_status (*run)(Invocation *call);
} Command;

/* Ends with a nullptr name. */
extern const Command COMMANDS[];

__attribute__((format(printf, 2, 3))) odefit_status bad_usage(Invocation *call, const char *format,
                                                              ...);
