#include "export/source.h"

#include "backend/c_float.h"
#include "backend/c_syntax.h"
#include "base/files.h"
#include "export/header.h"
#include "export/kalman.h"
#include "export/templates.h"
#include "infer/predict.h"
#include "integrate/inputs.h"
#include "integrate/tableau.h"

#include <string.h>

/* A matrix of more numbers is kept off the stack, and takes too long to factor for every step. */
constexpr int DENSE_STATES = 250;

static void write_names(Text *text, const char *prefix, const char *what, const char *room,
                        Names names) {
    text_add(text, "const char *const %s_%s_names[%s] = {", prefix, what, room);
    for (int i = 0; i < names.count; i++)
        text_add(text, "%s,%s", c_string(text->arena, names.at[i]), i % 6 == 5 ? "\n    " : " ");
    text_add(text, "NULL};\n");
}

static void write_variables(Text *text, Bundle bundle, Variables variables) {
    const char *name = bundle.name, *upper = upper_case(text->arena, name);
    write_names(text, name, "state", text_format(text->arena, "%s_STATES + 1", upper),
                variables.states);
    write_names(text, name, "input", "", variables.inputs);
    write_names(text, name, "output", "", variables.outputs);
    write_names(text, name, "dose", "", variables.doses);
    write_names(text, name, "param", "", variables.params);
    text_add(text, "%s_CONSTANT double %s_params[] = {\n", upper, name);
    for (int m = 0, at = 0; m < bundle.count && !text->arena->failed; m++)
        for (int p = 0; p < bundle.members[m].model->system.param_count; p++)
            text_add(text, "    %s, /* %s */\n",
                     c_number(member_param(bundle.members[m].model, bundle.members[m].member, p,
                                           nullptr))
                         .text,
                     c_comment(text->arena, variables.params.at[at++]));
    text_add(text, "    0};\n\n");
}

static void write_member(Text *text, const Fitted *fitted) {
    Arena *arena = text->arena;
    const Model *model = fitted->model;
    const Member *member = fitted->member;
    size_t latents = (size_t)latent_count(&model->system),
           outputs = (size_t)model->system.output_count;
    double *noise = NEW(arena, double, outputs);
    if (!noise) return;
    for (size_t j = 0; j < outputs; j++)
        noise[j] = start_noise(model, member, (int)j) * sqrt(member->facts->start_variance);
    c_add_array(text, text_format(arena, "weights%d", fitted->number), member->theta,
                (size_t)model->theta_size);
    c_add_array(text, text_format(arena, "centre%d", fitted->number), member->centre, latents);
    c_add_array(text, text_format(arena, "spread%d", fitted->number), member->spread, latents);
    c_add_array(text, text_format(arena, "noise%d", fitted->number), noise, outputs);
    text_add(text, "\n");
}

/* The most that any form has of each. */
typedef struct {
    FormSizes most;
    int estimated;      /* the latents, but for the filter's */
    double cells, work; /* of a band matrix, and of factoring it */
    int all_switches;
} Room;

static void make_room(Room *room, FormSizes own) {
    FormSizes most = room->most;
    room->most = (FormSizes){max_int(most.latents, own.latents),
                             max_int(most.switches, own.switches), max_int(most.events, own.events),
                             max_int(most.delays, own.delays), max_int(most.entries, own.entries)};
    room->cells = fmax(room->cells, own.latents * (1. + min_int(3 * own.band, own.latents)));
    room->work = fmax(room->work, own.latents * square(own.band));
}

static Room write_ensemble(Text *text, CLibrary *library, Bundle bundle) {
    Room room = {.most.latents = 1};
    FormSizes sizes = {};
    Text list = {.arena = text->arena};
    for (int m = 0, forms = 0, state = 0, delay = 0, param = 0; m < bundle.count; m++) {
        const Fitted *fitted = bundle.members + m;
        int k = fitted->number;
        if (!m || fitted->model != fitted[-1].model)
            sizes = write_form(text, library, fitted->model,
                               text_format(text->arena, "form%d", ++forms), FORM_MEMBER);
        write_member(text, fitted);
        make_room(&room, sizes);
        text_add(&list,
                 "    {&form%d, %d, %d, %d, %s_params + %d, weights%d, centre%d, spread%d, "
                 "noise%d},\n",
                 forms, state, delay, param, bundle.name, param, k, k, k, k);
        room.all_switches += sizes.switches;
        state += sizes.latents, delay += sizes.delays, param += fitted->model->system.param_count;
    }
    text_add(text, "static const Member ENSEMBLE[] = {\n%s};\n\n", text_string(&list));
    room.estimated = room.most.latents;
    return room;
}

static void write_constants(Text *text, Bundle bundle, Room room) {
    const Model *model = bundle.model;
    bool steady = false, rests = false;
    double *degrees = NEW(text->arena, double, model->system.input_count);
    for (int i = 0; degrees && i < model->system.input_count; i++)
        degrees[i] = input_degree(model->system.inputs + i);
    for (int m = 0; m < bundle.count; m++) {
        steady |= bundle.members[m].model->system.steady;
        rests |= bundle.members[m].model->system.rests != NO_NODE;
    }
    text_add(
        text,
        "enum { MOST_IN_A_MEMBER = %d, MOST_ESTIMATED = %d, MOST_SWITCHES = %d, MOST_EVENTS = %d "
        "};\n"
        "enum { MOST_DELAYS = %d, MOST_ENTRIES = %d, MATRIX_CELLS = %.0f, CHEAP_TO_FACTOR = %d };\n"
        "enum { ANY_STEADY = %d, ANY_RESTS = %d, FIXED_STEPS = %d };\n#define MATRIX_STORAGE %s\n"
        "#define REFINED_BELOW %dL /* from this many rows on, a start is its first guess */\n",
        room.most.latents, room.estimated, room.most.switches, room.most.events, room.most.delays,
        room.most.entries, room.cells, room.work <= pow(DENSE_STATES, 3), steady, rests,
        bundle.code.solver != SOLVER_DOPRI,
        room.cells > square(DENSE_STATES + 1)
            ? text_format(text->arena, "%s_LARGE", upper_case(text->arena, bundle.name))
            : "",
        !model_is_fitted(model)  ? 0
        : model->starting.refine ? INT32_MAX
                                 : model->starting.warmup);
    if (degrees) c_add_array(text, "INPUT_DEGREES", degrees, (size_t)model->system.input_count);
}

/* The rates at the step's end are the last stage. */
static void write_tableau(Text *text, SolverName solver) {
    const Tableau *tableau = tableau_named(solver);
    size_t stages = (size_t)tableau->stages + 1;
    text_add(text, "enum { STAGES = %zu };\nstatic const double TABLEAU_A[STAGES][STAGES] = {",
             stages);
    for (size_t s = 0; s < stages; s++) {
        text_add(text, "%s", s ? ", " : "");
        c_add_numbers(text, tableau->a[s], s);
    }
    text_add(text, "};\n");
    c_add_array(text, "TABLEAU_C", tableau->c, stages);
    if (solver != SOLVER_DOPRI) return;
    c_add_array(text, "TABLEAU_ERROR", tableau->error, stages);
    c_add_array(text, "TABLEAU_DENSE", tableau->dense[0], stages);
}

static const char *header_of(Arena *arena, Bundle bundle, Variables variables, KalmanCode kalman) {
    Text header = {.arena = arena}, declarations = {.arena = arena};
    c_add_template(&declarations, MODEL_HEADER, bundle.name,
                   header_sizes(arena, bundle, variables));
    if (bundle.code.filter)
        c_add_template(&declarations, FILTER_HEADER, bundle.name, kalman.header_sizes);
    text_add(&header, "/* A model of a dynamic system, written by odefit %s. */\n",
             odefit_version());
    c_add_template(&header, HEADER_FRAME, bundle.name, text_string(&declarations));
    return text_string(&header);
}

bool sources_write(Arena *arena, Bundle bundle, const char *header_name, Sources *sources,
                   Error *err) {
    Text source = {.arena = arena}, model = {.arena = arena}, members = {.arena = arena};
    Variables variables = variables_of(arena, bundle);
    CLibrary library = {.text = {.arena = arena}};
    KalmanCode kalman = {};
    Room room = write_ensemble(&members, &library, bundle);
    if (bundle.code.filter && !write_kalman(&members, &library, bundle, &kalman, err)) return false;
    make_room(&room, kalman.sizes);
    write_variables(&model, bundle, variables);
    text_add(&model, "%s%s", text_string(&library.text), text_string(&members));
    write_constants(&model, bundle, room);
    write_tableau(&model, bundle.code.solver);
    text_add(&source,
             "/* Written by odefit %s. This is C99, and needs only libm. */\n#include \"%s\"\n\n",
             odefit_version(), header_name);
    c_add_template(&source, MODEL_SOURCE, bundle.name, text_string(&model));
    c_add_template(&source, bundle.code.solver == SOLVER_DOPRI ? CONTROLLED_SOURCE : FIXED_SOURCE,
                   bundle.name, "");
    c_add_template(&source, RUN_SOURCE, bundle.name, "");
    if (bundle.code.filter) c_add_template(&source, FILTER_SOURCE, bundle.name, "");
    *sources = (Sources){header_of(arena, bundle, variables, kalman), text_string(&source),
                         room.all_switches};
    return arena_ok(arena, err) &&
           (!bundle.code.single ||
            (c_to_float(arena, &sources->header, err) && c_to_float(arena, &sources->source, err)));
}

bool save_c(Arena *arena, Bundle bundle, const char *path, Error *err) {
    const char *header = text_format(arena, "%s.h", bundle.stem),
               *source = text_format(arena, "%s.c", bundle.stem);
    Sources sources;
    if (strpbrk(basename(header), "\"\\\r\n"))
        return fail(err, ODEFIT_BAD_USAGE, "%s: C cannot include a file of this name", path);
    if (!sources_write(arena, bundle, basename(header), &sources, err)) return false;
    const FileOutput files[] = {{header, stream_put_text, sources.header},
                                {source, stream_put_text, sources.source}};
    return file_check_output(header, nullptr, 0, err) &&
           file_check_output(source, nullptr, 0, err) && files_write(files, 2, err);
}
