#include "select/problem.h"

static const Budget BUDGETS[] = {[EFFORT_QUICK] = {.search_rows = 2500,
                                                   .final_rows = 5000,
                                                   .fold_rows = 600,
                                                   .most_folds = 2,
                                                   .tries = 1,
                                                   .members = 2,
                                                   .most_hidden = 3,
                                                   .most_deep_hidden = 1,
                                                   .adam_steps = 1000,
                                                   .lm_steps = 20,
                                                   .lm_work = 2e9,
                                                   .width = 10,
                                                   .shallow_width = 8},
                                 [EFFORT_NORMAL] = {.search_rows = 8500,
                                                    .final_rows = 20000,
                                                    .fold_rows = 4200,
                                                    .most_folds = 4,
                                                    .tries = 2,
                                                    .members = 5,
                                                    .most_hidden = 7,
                                                    .most_deep_hidden = 3,
                                                    .adam_steps = 3000,
                                                    .lm_steps = 50,
                                                    .most_patience = 2,
                                                    .lm_work = 6e9,
                                                    .width = 14,
                                                    .shallow_width = 12},
                                 [EFFORT_THOROUGH] = {.search_rows = 20000,
                                                      .final_rows = 80000,
                                                      .fold_rows = 10000,
                                                      .most_folds = 4,
                                                      .tries = 4,
                                                      .members = 9,
                                                      .most_hidden = MOST_HIDDEN,
                                                      .most_deep_hidden = 6,
                                                      .adam_steps = 6000,
                                                      .lm_steps = 120,
                                                      .most_patience = 3,
                                                      .lm_work = 6e10,
                                                      .width = 18,
                                                      .shallow_width = 16}};

Settings settings_unset(void) {
    return (Settings){UNSET, UNSET, UNSET, UNSET, UNSET, UNSET, UNSET,           UNSET,
                      UNSET, UNSET, UNSET, UNSET, UNSET, 0,     {.depth = UNSET}};
}

const Budget *budget_of(const Problem *problem) {
    return BUDGETS + (problem->settings.effort == UNSET ? EFFORT_NORMAL : problem->settings.effort);
}

bool training_is_given(const Settings *settings) {
    return settings->recipe != UNSET ||
           (settings->method != UNSET && settings->optimizer != UNSET && settings->steps != UNSET);
}

bool wants_network(const Problem *problem) {
    const Settings *settings = &problem->settings;
    for (int i = 0; i < problem->system->term_count; i++)
        if (problem->system->terms[i].layer != LAYER_OPEN) return true;
    return settings->layers.depth != UNSET || settings->activation != UNSET;
}

bool knows_no_physics(const Problem *problem) {
    const System *system = problem->system;
    return system->open_count == system->state_count && system_is_blank(system) &&
           !system->effect_count &&
           system->state_count == system->output_count + max_int(problem->settings.hidden, 0);
}

bool is_anchored(const Problem *problem) {
    const System *system = problem->system;
    int started = 0;
    for (int i = 0; i < system->state_count; i++)
        started += system->states[i].start != NO_NODE && system->states[i].output == NONE;
    return !system_is_continuous(system) || started > USUAL_WARMUP * system->output_count;
}
