#include "integrate/simulate.h"

#include "integrate/rollout.h"

#include <float.h>

constexpr double MOST_STEPS = 2e7;
/* A state that stays under this share of the size that it borrowed is solved again at its own. */
constexpr double DWARFED = 1e-4;
constexpr double SMALLEST_OWN_SIZE = 1e-30; /* over the largest state's */

int simulation_width(const Model *model) {
    return 1 + system_report_count(&model->system) + model->system.state_count +
           model->system.input_count + model->system.output_count;
}

double decimal_time(double time, double largest, double step) {
    double grain = pow(10, 14 - ceil(log10(largest + step)));
    return grain >= 1 && grain <= 1e22 && step * grain > 1e6 ? round(time * grain) / grain : time;
}

/* One that is a row's but for rounding is that row's, so its inputs and doses hold. */
double simulation_time(const Simulation *simulation, size_t index, size_t *row) {
    const Series *inputs = simulation->inputs;
    double elapsed = (double)index * simulation->step,
           decimal = decimal_time(elapsed, elapsed, simulation->step);
    if (fabs(decimal - elapsed) <= 4 * DBL_EPSILON * elapsed) elapsed = decimal;
    double time = inputs->time[0] + elapsed;
    double slack = 1e-12 * (fabs(inputs->time[0]) + elapsed);
    while (*row + 1 < inputs->rows && inputs->time[*row + 1] <= time + slack)
        ++*row;
    return fmax(time, inputs->time[*row]);
}

[[nodiscard]] static bool run(Rollout *rollout, const Simulation *simulation, double *table,
                              size_t *reached) {
    const System *system = &rollout->flow.model->system;
    const Series *inputs = simulation->inputs;
    double until = simulation_time(simulation, simulation->rows - 1, &(size_t){});
    size_t row = *reached = 0;
    if (!rollout_begin(rollout, simulation->theta, (Span){0, 0, inputs->rows}, until,
                       simulation->start, false))
        return false;
    for (; *reached < simulation->rows; ++*reached) {
        double time = simulation_time(simulation, *reached, &row);
        if (!rollout_to_time(rollout, time)) return false;
        *table++ = inputs->epoch + time;
        table = mempcpy(table, rollout->y, (size_t)system->state_count * sizeof *table);
        table = mempcpy(table, rollout->flow.inputs, (size_t)system->input_count * sizeof *table);
        table = mempcpy(table, rollout->outputs, (size_t)system->output_count * sizeof *table);
        if (rollout->flow.reports.count) mapping_values(&rollout->flow.reports, table);
        table += rollout->flow.reports.count;
    }
    return true;
}

/* Returns whether any size that a state borrowed was far off. */
static bool learn_sizes(Stepper *stepper) {
    double largest = 0;
    bool dwarfed = false;
    for (int i = 0; i < stepper->n; i++)
        largest = fmax(largest, stepper->largest[i]);
    for (int i = 0; i < stepper->n; i++) {
        dwarfed |= isnan(stepper->floors[i]) && stepper->largest[i] > 0 &&
                   stepper->largest[i] < DWARFED * largest;
        stepper->assumed[i] = fmax(stepper->largest[i], SMALLEST_OWN_SIZE * largest);
    }
    return dwarfed;
}

bool simulate(const Model *model, const Simulation *simulation, double *table, size_t *reached,
              Error *err) {
    Arena arena = {};
    Rollout *rollout = rollout_new(&arena, model, simulation->inputs, 0, nullptr, 0);
    bool ok = arena_ok(&arena, err);
    *reached = 0;
    if (ok) {
        Stepper *stepper = &rollout->stepper;
        rollout->monitor = simulation->monitor;
        rollout->most_steps = MOST_STEPS;
        rollout->given = simulation->given;
        stepper->tolerance = simulation->tolerance;
        stepper->tableau = tableau_named(simulation->solver);
        if (simulation->solver != SOLVER_DOPRI)
            stepper->fixed_step = simulation->step / simulation->substeps;
        ok = run(rollout, simulation, table, reached);
        if (ok && stepper->fixed_step == 0 && learn_sizes(stepper))
            ok = run(rollout, simulation, table, reached);
        ok = ok || rollout_explain(rollout, err);
    }
    arena_free(&arena);
    return ok;
}
