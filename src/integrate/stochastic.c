#include "integrate/stochastic.h"

#include "integrate/filter.h"

/* Each state in turn is drawn, and the rest are conditioned on it; so P may be singular. */
[[nodiscard]] static bool draw_states(Filter *filter, Random *random) {
    double *y = filter->rollout->stepper.y, column[filter->n];
    int n = filter->n;
    for (int i = 0; i < n; i++) {
        double variance = y[covariance_at(n, i, i)], z = random_normal(random);
        for (int k = i; k < n; k++)
            column[k] = variance > 0 ? y[covariance_at(n, k, i)] / sqrt(variance) : 0;
        for (int k = i; k < n; k++) {
            y[k] += z * column[k];
            for (int l = i; l <= k; l++)
                y[covariance_at(n, k, l)] -= column[k] * column[l];
        }
    }
    fill(y + n, (size_t)filter->rollout->flow.n - n, 0);
    return filter_resume(filter);
}

static void write_row(const Filter *filter, Flow *plain, double time, Random *random, double *row) {
    const System *system = &filter->model->system;
    const Rollout *rollout = filter->rollout;
    double *states = row + 1,
           *outputs =
               mempcpy(mempcpy(states, rollout->y, (size_t)system->state_count * sizeof *row),
                       rollout->flow.inputs, (size_t)system->input_count * sizeof *row);
    row[0] = rollout->series->epoch + time;
    memcpy(plain->inputs, rollout->flow.inputs, (size_t)system->input_count * sizeof *row);
    flow_place(plain, time, states);
    if (plain->reports.count) mapping_values(&plain->reports, outputs + system->output_count);
    for (int j = 0; j < system->output_count; j++) {
        const NoiseLaw *law = system->outputs[j].noise.law;
        outputs[j] = law ? law->draw(random, filter_reading(filter, j))
                         : filter_reading(filter, j)[READING_VALUE];
        int state = system->outputs[j].state;
        if (state != NONE && !system->states[state].hidden) states[state] = outputs[j];
    }
}

[[nodiscard]] static bool run(Filter *filter, Flow *plain, const Simulation *simulation,
                              Belief start, Random *random, double *table, size_t *reached) {
    Rollout *rollout = filter->rollout;
    if (!filter_begin(filter, simulation->theta, (Span){0, 0, simulation->inputs->rows}, start,
                      false))
        return false;
    double before = rollout->stepper.time;
    for (size_t row = 0; *reached < simulation->rows;
         ++*reached, table += simulation_width(filter->model)) {
        double time = simulation_time(simulation, *reached, &row);
        for (int left = *reached ? simulation->substeps : 1; left--;) {
            rollout->until = time - (time - before) * left / simulation->substeps;
            if (!simulation_reach(rollout, simulation, *reached, rollout->until) ||
                !draw_states(filter, random))
                return false;
        }
        write_row(filter, plain, before = time, random, table);
    }
    return true;
}

bool simulate_stochastic(const Model *model, const Simulation *simulation, Random *random,
                         double *table, size_t *reached, Error *err) {
    Arena arena = {};
    Flow plain;
    size_t effects = (size_t)model->system.effect_count;
    double *theta = NEW(&arena, double, model->theta_size + effects),
           *spreads = NEW(&arena, double, latent_count(&model->system));
    flow_init(&plain, &arena, model);
    Filter *filter =
        filter_new(&arena, model, simulation->inputs, nullptr, false, FOLLOW_NOTHING, err);
    bool *given = filter ? NEW(&arena, bool, filter->rollout->flow.n) : nullptr,
         ok = filter && arena_ok(&arena, err);
    *reached = 0;
    if (ok) {
        plain.evaluator.theta =
            memcpy(theta, simulation->theta, (size_t)model->theta_size * sizeof *theta);
        plain.epoch = simulation->inputs->epoch;
        filter->rollout->given =
            memcpy(given, simulation->given, (size_t)model->system.state_count);
        filter->rollout->monitor = simulation->monitor;
        filter->rollout->stepper.tolerance = simulation->tolerance;
        ok = run(filter, &plain, simulation, (Belief){simulation->start, spreads}, random, table,
                 reached) ||
             rollout_explain(filter->rollout, err);
    }
    arena_free(&arena);
    return ok;
}
