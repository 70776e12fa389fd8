/* Every option. One table drives their defaults, their validation and their help. */
#pragma once

#include "select/problem.h"

constexpr int MOST_OPTIONS = 72;
constexpr int EVERY_MEMBER = UNSET;

typedef struct odefit_options {
    Arena arena;
    Names given[MOST_OPTIONS]; /* each option's values, as they were set */
    odefit_listener listener;
    void *user;
    const odefit_team *team;

    ReadSettings read;
    const char *time, *time_unit, *time_zone, *run, *variable;
    double step;
    int date_order, clock_fields;
    Names inputs, measured;
    bool keep_outliers;

    const char *equations, *equations_text;
    Names injections;
    Settings settings;

    double time_limit;
    const char *checkpoint;
    bool resume;

    const char *until, *plot, *input_file, *system;
    Names from, at;
    double level, noise, tolerance;
    int ahead, member, solver, target, pade;
    bool json, likelihood, states, stochastic, single, filter;
} Options;

Options options_defaults(void);
[[nodiscard]] bool options_set(Options *options, const char *name, const char *value, Error *err);

/* The last value that an option was set to, "" for a switch that is on, or nullptr. */
const char *options_get(const Options *options, const char *name);

/* The options that were set, as a shell would take them; but not those of checkpoints. */
const char *options_as_words(Arena *arena, const Options *options);
const char *shell_word(Arena *arena, const char *text);

Monitor options_monitor(const Options *options);
Executor options_executor(const Options *options, Monitor *monitor);
