#include "integrate/simulate.h"

#include "integrate/timeline.h"

#include <float.h>
#include <stdlib.h>

constexpr double MOST_STEPS = 2e7;
constexpr size_t ROWS_PER_CHECK = 4096;
/* A state that stays under this share of the size that it borrowed is solved again at its own. */
constexpr double DWARFED = 1e-4;
constexpr double SCOUTING_TOLERANCE = 1e-3;
constexpr double SMALLEST_OWN_SIZE = 1e-30; /* over the largest state's */

int simulation_width(const Model *model) {
    return 1 + system_report_count(&model->system) + model->system.state_count +
           model->system.input_count + model->system.output_count;
}

double decimal_time(double time, double largest, double step) {
    static constexpr double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                        1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                        1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    constexpr int DIGITS = 14;
    int places = DIGITS; /* the most that leave a time no more digits than that */
    while (places >= 0 && (largest + step) * POWERS[places] > POWERS[DIGITS])
        places--;
    while (places >= DIGITS && places + 1 < COUNT_OF(POWERS) &&
           (largest + step) * POWERS[places + 1] <= POWERS[DIGITS])
        places++;
    return places >= 0 && step * POWERS[places] > 1e6 ? rint(time * POWERS[places]) / POWERS[places]
                                                      : time;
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
    return time > inputs->time[*row] ? time : inputs->time[*row];
}

/* Whether any size that a state has borrowed is far off, so far. */
static bool is_dwarfed(const Stepper *stepper, double *largest) {
    bool dwarfed = false;
    *largest = 0;
    for (int i = 0; i < stepper->n; i++)
        *largest = fmax(*largest, stepper->largest[i]);
    for (int i = 0; i < stepper->n; i++)
        dwarfed |= isnan(stepper->floors[i]) && stepper->largest[i] > 0 &&
                   stepper->largest[i] < DWARFED * *largest;
    return dwarfed;
}

/* If so, the next path takes the sizes that this one showed. */
static bool learn_sizes(Stepper *stepper) {
    double largest;
    if (!is_dwarfed(stepper, &largest)) return false;
    for (int i = 0; i < stepper->n; i++)
        stepper->assumed[i] = fmax(stepper->largest[i], SMALLEST_OWN_SIZE * largest);
    return true;
}

[[nodiscard]] static bool begin(Rollout *rollout, const Simulation *simulation) {
    double until = simulation_time(simulation, simulation->rows - 1, &(size_t){});
    return rollout_begin(rollout, simulation->theta, (Span){0, 0, simulation->inputs->rows}, until,
                         simulation->start, false);
}

bool simulation_reach(Rollout *rollout, const Simulation *simulation, size_t index, double time) {
    monitor_advance(simulation->monitor, (double)index / (double)simulation->rows);
    return rollout_to_time(rollout, time) &&
           ((index + 1) % ROWS_PER_CHECK || monitor_continues(simulation->monitor) ||
            halt(rollout, ROLLOUT_CANCELLED));
}

static double *put(double *table, const volatile double *values, int count) {
    for (int i = 0; i < count; i++)
        *table++ = values[i]; /* as narrowly as it was stored */
    return table;
}

[[nodiscard]] static bool run(Rollout *rollout, const Simulation *simulation, double *table,
                              size_t *reached) {
    const System *system = &rollout->flow.model->system;
    size_t row = *reached = 0;
    if (!begin(rollout, simulation)) return false;
    for (; *reached < simulation->rows; ++*reached) {
        double time = simulation_time(simulation, *reached, &row);
        if (!simulation_reach(rollout, simulation, *reached, time)) return false;
        *table++ = simulation->inputs->epoch + time;
        table = put(table, rollout->y, system->state_count);
        table = put(table, rollout->flow.inputs, system->input_count);
        table = put(table, rollout->outputs, system->output_count);
        if (rollout->flow.reports.count) mapping_values(&rollout->flow.reports, table);
        table += rollout->flow.reports.count;
    }
    return true;
}

/* A loose path, with the same absolute errors, goes on for as long as some state stays dwarfed.
 * That spares a second exact one. */
static void scout_sizes(Rollout *rollout, const Simulation *simulation) {
    Stepper *stepper = &rollout->stepper;
    size_t row = 0;
    stepper->tolerance = SCOUTING_TOLERANCE;
    stepper->borrowed_share = simulation->tolerance / SCOUTING_TOLERANCE;
    bool goes_on = begin(rollout, simulation), borrows = false;
    for (int i = 0; goes_on && i < stepper->n; i++)
        borrows |= isnan(stepper->floors[i]);
    for (size_t index = 1; borrows && goes_on && index < simulation->rows; index++)
        goes_on = rollout_to_time(rollout, simulation_time(simulation, index, &row)) &&
                  is_dwarfed(stepper, &(double){});
    if (borrows && goes_on) learn_sizes(stepper);
    stepper->borrowed_share = 1;
}

[[nodiscard]] static bool solve(Rollout *rollout, const Simulation *simulation, double *table,
                                size_t *reached) {
    Stepper *stepper = &rollout->stepper;
    bool adaptive = simulation->solver == SOLVER_DOPRI;
    rollout->series = simulation->inputs;
    rollout->monitor = simulation->monitor;
    rollout->most_steps = MOST_STEPS;
    rollout->given = simulation->given;
    fill(stepper->assumed, (size_t)stepper->n, 0);
    stepper->tableau = tableau_named(simulation->solver);
    stepper->fixed_step = adaptive ? 0 : simulation->step / simulation->substeps;
    if (adaptive && simulation->tolerance < SCOUTING_TOLERANCE / 100 &&
        system_is_continuous(&rollout->flow.model->system))
        scout_sizes(rollout, simulation);
    stepper->tolerance = simulation->tolerance;
    return run(rollout, simulation, table, reached) &&
           (!adaptive || !learn_sizes(stepper) || run(rollout, simulation, table, reached));
}

/* The model keeps the last rollout, with all that was compiled for it, for the next to take. */
bool simulate(const Model *model, const Simulation *simulation, double *table, size_t *reached,
              Error *err) {
    _Atomic(Spare *) *slot = &((Model *)model)->spare;
    Spare *spare = atomic_exchange(slot, nullptr);
    *reached = 0;
    if (!spare && !(spare = calloc(1, sizeof *spare))) return fail_memory(err);
    if (!spare->subject)
        spare->subject = rollout_new(&spare->arena, model, simulation->inputs, 0, nullptr, 0);
    bool ok = arena_ok(&spare->arena, err) &&
              (solve(spare->subject, simulation, table, reached) ||
               rollout_explain(spare->subject, err)) &&
              arena_ok(&spare->arena, err);
    spare_free(ok ? atomic_exchange(slot, spare) : spare);
    return ok;
}
