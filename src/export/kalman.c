#include "export/kalman.h"

#include "backend/c_syntax.h"
#include "export/header.h"
#include "infer/filtering.h"

/* The template has its own names for these. */
static_assert(READING_VALUE == 0 && READING_ARGUMENTS == 1 && READING_LOCATION == 4 &&
              READING_VARIANCE == 5 && READING_GAINS == 6);

static Names estimated_names(Arena *arena, Bundle bundle, const Fitted *fitted) {
    const System *system = &fitted->model->system;
    Names names = {};
    bundle.count = 1;
    for (int i = 0; i < latent_count(system); i++)
        names_add(arena, &names, stacked_name(arena, bundle, fitted, i));
    for (int d = 0; d < system->disturbance_count; d++) {
        Disturbance own = system->disturbances[d];
        if (own.time == NO_NODE) continue;
        names_add(arena, &names,
                  own.measured
                      ? text_format(arena, "the drift of %s", system->outputs[own.target].name)
                      : text_format(arena, "the load on %s", system->states[own.target].name));
    }
    return names;
}

static const char *sizes_of(Arena *arena, Bundle bundle, const Fitted *fitted, FormSizes sizes) {
    Text text = {.arena = arena};
    const char *upper = upper_case(arena, bundle.name);
    write_size(&text, bundle, "FILTERED", "x", estimated_names(arena, bundle, fitted));
    text_add(&text, "#define %s_FILTER_SIZE (%d + %d * (5 + 6 * %s_PIECES))\n", upper,
             sizes.latents, sizes.delays, upper);
    return text_string(&text);
}

static void write_laws(Text *text, const Model *model) {
    const System *system = &model->system;
    text_add(text, "enum { NORMAL_LAW, LAPLACE_LAW, STUDENT_LAW };\nstatic const int LAWS[] = {");
    for (int j = 0; j < system->output_count; j++)
        text_add(text, "%s_LAW, ",
                 upper_case(text->arena, location_law(system->outputs[j].noise.law)->name));
    text_add(text, "0};\nstatic const int LOGARITHMIC[] = {");
    for (int j = 0; j < system->output_count; j++)
        text_add(text, "%d, ",
                 system->outputs[j].noise.law && is_logarithmic(system->outputs[j].noise.law));
    text_add(text, "0};\nstatic const double OUTLYING = %s; /* spreads */\n",
             c_number(model->starting.every_cell ? INFINITY : OUTLYING).text);
}

/* A covariance's errors count against the product of its two states' spreads. */
static void write_member(Text *text, const Fitted *fitted, const Widened *widened) {
    const System *system = &fitted->model->system;
    int latents = latent_count(system), n = widened->n, size = widened->system.state_count;
    double *spreads = NEW(text->arena, double, size), *first = NEW(text->arena, double, latents),
           *params = NEW(text->arena, double, system->param_count);
    if (text->arena->failed) return;
    for (int i = 0; i < latents; i++) {
        bool stated =
            i < system->state_count && (system->steady || system->states[i].start != NO_NODE);
        spreads[i] = fitted->member->spread[i];
        first[i] = (stated ? -1 : 1) * start_looseness(system, i) * spreads[i];
    }
    for (int i = 0; i < n; i++)
        for (int k = 0; k <= i; k++)
            spreads[covariance_at(n, i, k)] = spreads[i] * spreads[k];
    for (int p = 0; p < system->param_count; p++)
        params[p] = member_param(fitted->model, fitted->member, p, nullptr);
    c_add_array(text, "filter_params", params, (size_t)system->param_count);
    c_add_array(text, "filter_spread", spreads, (size_t)size);
    text_add(text, "/* Negative where the equations give the start. */\n");
    c_add_array(text, "FIRST_SPREADS", first, (size_t)latents);
    text_add(text,
             "enum { FILTERED_LATENTS = %d };\nstatic const Member FILTER = "
             "{&widened, 0, 0, 0, filter_params, weights%d, centre%d, filter_spread, NULL};\n",
             latents, fitted->number, fitted->number);
}

bool write_kalman(Text *text, CLibrary *library, Bundle bundle, KalmanCode *code, Error *err) {
    Arena *arena = text->arena;
    Model model = model_for_filter(bundle.best->model), wide = model;
    const Fitted fitted = {&model, bundle.best->member, bundle.best->number};
    Widened widened;
    double *noise = NEW(arena, double, model.system.output_count);
    for (int j = 0; noise && j < model.system.output_count; j++)
        noise[j] = start_noise(&model, fitted.member, j);
    if (!arena_ok(arena, err) ||
        !system_widen(arena, &model.system, model.params_at, noise, false, &widened, err))
        return false;
    wide.system = widened.system;
    wide.architecture.encoder_rows = 0;
    bool solves =
        bundle.code.solver == SOLVER_DOPRI || model.system.steady || model.system.rests != NO_NODE;
    code->sizes =
        write_form(text, library, &wide, "widened", solves ? FORM_FILTER : FORM_EXPLICIT_FILTER);
    code->header_sizes = sizes_of(arena, bundle, &fitted, code->sizes);
    write_member(text, &fitted, &widened);
    write_laws(text, &model);
    return arena_ok(arena, err);
}
