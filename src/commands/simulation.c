/* The `simulate` command's work: from options to a table. */
#include "commands/use.h"

#include "base/random.h"
#include "commands/point.h"
#include "integrate/stochastic.h"

#include <string.h>

bool choose_member(const Model *model, const Options *options, Fitted *fitted, Error *err) {
    if (options->member == EVERY_MEMBER)
        return fail(err, ODEFIT_BAD_USAGE,
                    "only export takes --member all: members' fields cannot be averaged");
    if (options->member > ensemble_size(model))
        return fail(err, ODEFIT_BAD_USAGE, "--member %d: the model has %s", options->member,
                    counted((size_t)ensemble_size(model), "member").text);
    *fitted = ensemble_member(model, options->member > 0 ? options->member - 1 : model->best);
    return true;
}

static Conversion state_unit(const Dataset *dataset, const State *state) {
    return state->output == NONE ? same_unit("") : dataset->output_units[state->output];
}

/* Takes the point that --from gave into the model's units, and fills it in. */
[[nodiscard]] static bool complete_start(const Model *model, const Member *member,
                                         const Dataset *dataset, double *start, bool *given,
                                         Error *err) {
    const System *system = &model->system;
    fill(start + system->state_count, (size_t)system->effect_count, 0);
    for (int i = 0; i < system->state_count; i++) {
        const State *state = system->states + i;
        start[i] = convert_back(state_unit(dataset, state), start[i]);
        given[i] = !isnan(start[i]);
        if (!given[i] && state->start == NO_NODE && !system->steady &&
            (!state->hidden || !model_is_fitted(model)))
            return fail(err, ODEFIT_BAD_USAGE,
                        "the state '%s' has no start; give it as in --from \"%s=1\"", state->name,
                        state->name);
        if (!given[i]) start[i] = clamp(member->centre[i], state->bounds.low, state->bounds.high);
    }
    return true;
}

/* Without inputs, the series is one row at the start time. */
[[nodiscard]] static bool read_inputs(Arena *arena, const Model *model, Tables inputs,
                                      const Options *options, double start_time, Dataset *dataset,
                                      Error *err) {
    const System *system = &model->system;
    Series *series = &dataset->series;
    if (!inputs.count) {
        *dataset =
            (Dataset){.layout.times = CLONE(arena, TimeColumn, (TimeColumn[]){no_time_column()}, 1),
                      .series = {.rows = 1,
                                 .run_count = 1,
                                 .epoch = !isnan(start_time)          ? start_time
                                          : isnan(system->start_time) ? 0
                                                                      : system->start_time},
                      .output_units = NEW(arena, Conversion, system->output_count)};
        for (int j = 0; dataset->output_units && j < system->output_count; j++)
            dataset->output_units[j] = same_unit("");
        if (system->input_count)
            return fail(err, ODEFIT_BAD_USAGE, "'%s' is an input; give its values with --inputs",
                        system->inputs->name);
        if (system->dose_count)
            return fail(err, ODEFIT_BAD_USAGE, "doses read the column '%s'; give it with --inputs",
                        system->dose_columns.at[0]);
        return series_allocate(arena, series, err);
    }
    Monitor monitor = options_monitor(options);
    if (!dataset_for_model(arena, inputs, model, options, true, &monitor, dataset, err))
        return false;
    if (series->run_count > 1)
        return fail(err, ODEFIT_BAD_DATA, "%s: a second run starts here, but simulate takes one",
                    layout_place(&dataset->layout, series->runs[1].begin).text);
    double first = convert(dataset->layout.times->numbers, series->epoch + series->time[0]);
    return isnan(start_time) || fabs(start_time - first) <= 1e-15 * fabs(first) ||
           fail(err, ODEFIT_BAD_USAGE,
                "--from: with --inputs, the simulation starts at their first row");
}

/* --until, --step and --from are in the units of the inputs' table, as the result is. */
[[nodiscard]] static bool count_rows(const Model *model, const Dataset *dataset,
                                     const Options *options, Simulation *simulation, Error *err) {
    const Series *series = &dataset->series;
    simulation->step = options->step / dataset->layout.times->numbers.factor;
    long double until;
    if (!options->until || options->step == 0)
        return fail(err, ODEFIT_BAD_USAGE, "simulate needs --until and --step");
    if (!time_from_text(dataset->layout.times, options->until, &until))
        return fail(err, ODEFIT_BAD_USAGE, "--until takes a time, not '%s'", options->until);
    double span =
        (double)(time_to_model(&dataset->clock, dataset->layout.times, until) - series->epoch) -
        series->time[0];
    double steps = floor(span / simulation->step + 1e-9);
    if (steps < 0)
        return fail(err, ODEFIT_BAD_USAGE, "--until %s is before the start", options->until);
    if (steps >= MAX_ROWS)
        return fail(err, ODEFIT_BAD_USAGE, "--until and --step would pass the limit of %d rows",
                    MAX_ROWS);
    simulation->rows = (size_t)steps + 1;
    for (int i = 0; i < series->inputs; i++)
        if (!model->roles.covariates[i] && series->rows > 1 &&
            steps * simulation->step >
                (series->time[series->rows - 1] - series->time[0]) * (1 + 1e-9))
            return fail(err, ODEFIT_BAD_DATA, "%s: the input '%s' stops here, before --until",
                        layout_place(&dataset->layout, series->rows - 1).text,
                        model->system.inputs[i].name);
    return true;
}

static void add_column(Result *result, const char *name, const double *table, size_t width,
                       Conversion unit, double noise, Random *random) {
    double *cells = result_add_numbers(result, name);
    Moments values = {};
    for (size_t row = 0; cells && row < result->rows; row++)
        cells[row] = convert(unit, table[row * width]);
    for (size_t row = 0; cells && noise > 0 && row < result->rows; row++)
        moments_add(&values, cells[row]);
    for (size_t row = 0; cells && noise > 0 && row < result->rows; row++)
        cells[row] += noise * moments_deviation(&values) * random_normal(random);
}

static Result *tabulate(const Model *model, const Dataset *dataset, const Options *options,
                        double *table, size_t rows) {
    const System *system = &model->system;
    size_t width = (size_t)simulation_width(model);
    Random random = random_stream((uint64_t)options->settings.seed, 0);
    Result *result = result_new(rows);
    if (!result) return nullptr;
    for (size_t row = 0; row < rows; row++)
        table[row * width] = convert(dataset->layout.times->numbers, table[row * width]);
    double span = fmax(fabs(table[0]), fabs(table[(rows - 1) * width]));
    for (size_t row = 0; row < rows; row++)
        table[row * width] = decimal_time(table[row * width], span, options->step);
    const double *outputs = table + 1 + system->state_count + system->input_count,
                 *reported = outputs + system->output_count;
    add_column(result, "t", table, width, same_unit(""), 0, &random);
    for (int i = 0; i < system->state_count; i++)
        add_column(result, system->states[i].name, table + 1 + i, width,
                   state_unit(dataset, system->states + i),
                   system->states[i].hidden ? 0 : options->noise, &random);
    for (int j = 0; j < system->output_count; j++)
        if (system->outputs[j].state == NONE ||
            strcmp(system->states[system->outputs[j].state].name, system->outputs[j].name) != 0)
            add_column(result, system->outputs[j].name, outputs + j, width,
                       dataset->output_units[j], options->noise, &random);
    for (int i = 0; i < system->input_count; i++)
        add_column(result, system->inputs[i].name, table + 1 + system->state_count + i, width,
                   dataset->input_units[i], 0, &random);
    for (const Definition *own = system->definitions;
         own != system->definitions + system->definition_count; reported += own++->reported)
        if (own->reported && find_output(system, own->name) == NONE)
            add_column(result, own->name, reported, width, same_unit(""), 0, &random);
    return result;
}

Result *simulation_result(const Model *model, Tables inputs, const Options *options, Error *err) {
    Arena arena = {};
    Dataset dataset;

    Fitted fitted;
    if (!choose_member(model, options, &fitted, err)) return nullptr;
    const Member *member = fitted.member;
    model = fitted.model;
    double start[point_size(&model->system)];
    bool given[model->system.state_count];
    Monitor monitor = options_monitor(options);
    Simulation simulation = {.solver = (SolverName)options->solver,
                             .tolerance = options->tolerance,
                             .substeps = max_int(options->settings.substeps, 1),
                             .start = start,
                             .given = given,
                             .inputs = &dataset.series,
                             .monitor = &monitor};
    Result *result = nullptr;
    Table table;
    if (options->input_file) inputs = (Tables){&table, 1};
    if ((!options->input_file ||
         table_read(&arena, options->input_file, options->read, &table, err)) &&
        read_point(model, "from", options->from, start, err) &&
        read_inputs(&arena, model, inputs, options, start[latent_count(&model->system)], &dataset,
                    err) &&
        complete_start(model, member, &dataset, start, given, err) &&
        count_rows(model, &dataset, options, &simulation, err)) {
        double *cells = NEW(&arena, double, (simulation.rows * simulation_width(model)));
        size_t reached = 0;
        Random random = random_stream((uint64_t)options->settings.seed, 1);
        simulation.theta = member->theta;
        if (arena_ok(&arena, err) &&
            ((options->stochastic
                  ? simulate_stochastic(model, &simulation, &random, cells, &reached, err)
                  : simulate(model, &simulation, cells, &reached, err)) ||
             (err->status == ODEFIT_DIVERGED && reached)))
            result = result_checked(tabulate(model, &dataset, options, cells, reached), err);
    }
    arena_free(&arena);
    return result;
}
