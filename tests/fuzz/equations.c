/* From text to a model, its compiled step, a short rollout, and the text that it prints. */
#include "base/encoding.h"
#include "integrate/programs.h"
#include "integrate/rollout.h"
#include "language/parse.h"
#include "language/print.h"

#include "fuzz.h"

constexpr size_t ROWS = 3;
constexpr int MOST_DIRECTIONS = 8;

static Model *model_from(Arena *arena, Source source, Error *err) {
    static const Architecture SMALL = {
        .layers = {{3, 2}, 2}, .skip = true, .encoder_rows = 2, .encoder_step = 1};
    System system;
    return system_parse(arena, &source, 1, (Declarations){}, &system, err)
               ? model_new(&system, SMALL, LAYER_DIRECT, err)
               : nullptr;
}

/* It may fail, if it says why. */
static void roll_out(Arena *arena, const Model *model) {
    const System *system = &model->system;
    Error err = {};
    Series series = {.rows = ROWS,
                     .run_count = 1,
                     .inputs = system->input_count,
                     .doses = system->dose_columns.count};
    require(series_allocate(arena, &series, &err));
    series.runs[0] = (Run){0, ROWS, ""};
    for (size_t row = 0; row < ROWS; row++) {
        series.time[row] = (double)row;
        fill(input_at(&series, row), (size_t)series.inputs, 1 - (double)row);
        fill(doses_at(&series, row), (size_t)series.doses, (double)row);
    }
    double *theta = NEW(arena, double, model->theta_size),
           *latents = NEW(arena, double, latent_count(system));
    Rollout *rollout =
        rollout_new(arena, model, &series,
                    model->theta_size <= MOST_DIRECTIONS ? model->theta_size : 0, (int[]){0}, 1);
    require(rollout);
    fill(latents, (size_t)latent_count(system), 0.5);
    rollout->most_steps = 0;
    require((rollout_begin(rollout, theta, (Span){0, 0, ROWS}, ROWS - 1, latents, true) &&
             rollout_to_row(rollout, ROWS - 1)) ||
            rollout_explain(rollout, &err) || *err.message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {};
    Error err = {};
    Bytes text;
    Model *model = bytes_to_text(&arena, bytes_of(&arena, data, size), "UTF-8", "text", &text, &err)
                       ? model_from(&arena, (Source){"text", text.at, nullptr}, &err)
                       : nullptr;
    require(model || !strncmp(err.message, "text", 4));
    if (model) {
        Text printed = {.arena = &arena};
        compile_step(&arena, model, tableau_named(SOLVER_RK4));
        compile_start(&arena, model, true);
        roll_out(&arena, model);
        print_system(&printed, &model->system, nullptr);
        Model *again = model_from(&arena, (Source){"again", text_string(&printed), nullptr}, &err);
        require(again && again->theta_size == model->theta_size);
        model_free(again);
    }
    model_free(model);
    arena_free(&arena);
    return 0;
}
