#include "export/source.h"

#include "backend/c_syntax.h"
#include "export/form.h"
#include "export/templates.h"
#include "infer/predict.h"
#include "integrate/inputs.h"
#include "integrate/tableau.h"

const char *member_name(Arena *arena, Bundle bundle, const Fitted *fitted, const char *name) {
    return bundle.count > 1 ? text_format(arena, "member%d.%s", fitted->number, name) : name;
}

const char *stacked_name(Arena *arena, Bundle bundle, const Fitted *fitted, int latent) {
    const System *system = &fitted->model->system;
    const char *name = latent < system->state_count ? system->states[latent].name : "";
    for (int p = 0; latent >= system->state_count && p < system->param_count; p++)
        if (system->params[p].effect == latent - system->state_count)
            name = text_format(arena, "%s.run", system->params[p].name);
    return member_name(arena, bundle, fitted, name);
}

int stacked_states(Bundle bundle) {
    int count = 0;
    for (int m = 0; m < bundle.count; m++)
        count += latent_count(&bundle.members[m].model->system);
    return count;
}

typedef struct {
    Names states, inputs, outputs;
} Variables;

static Variables variables_of(Arena *arena, Bundle bundle) {
    const System *system = &bundle.model->system;
    Variables all = {.states = {}};
    for (const Fitted *fitted = bundle.members; fitted != bundle.members + bundle.count; fitted++)
        for (int i = 0; i < latent_count(&fitted->model->system); i++)
            names_add(arena, &all.states, stacked_name(arena, bundle, fitted, i));
    for (int i = 0; i < system->input_count; i++)
        names_add(arena, &all.inputs, system->inputs[i].name);
    for (int j = 0; j < system->output_count; j++)
        names_add(arena, &all.outputs, system->outputs[j].name);
    return all;
}

static void write_size(Text *text, const char *upper, const char *what, char array, Names names) {
    text_add(text, "#define %s_%s %d\n", upper, what, names.count);
    for (int i = 0; i < names.count; i++)
        text_add(text, "/*   %c[%d]: %s */\n", array, i, c_comment(text->arena, names.at[i]));
}

static const char *sizes_of(Arena *arena, Bundle bundle, Variables variables) {
    Text text = {.arena = arena};
    const System *system = &bundle.model->system;
    const char *upper = upper_case(arena, bundle.name);
    write_size(&text, upper, "STATES", 'x', variables.states);
    write_size(&text, upper, "INPUTS", 'u', variables.inputs);
    for (const Input *input = system->inputs; input != system->inputs + system->input_count;
         input++)
        if (input->interpolation != INPUT_HELD)
            text_add(
                &text,
                "/*   u[%td] was fitted as %s between rows, so a step that holds it lags. */\n",
                input - system->inputs, word_at(INTERPOLATION_NAMES, input->interpolation).text);
    write_size(&text, upper, "OUTPUTS", 'y', variables.outputs);
    write_size(&text, upper, "DOSES", 'd', system->dose_columns);
    text_add(&text,
             "#define %s_MEMBERS %d\n#define %s_WARMUP %d /* the samples that a start needs */\n",
             upper, bundle.count, upper, bundle.model->starting.warmup);
    return text_string(&text);
}

static void write_names(Text *text, const char *prefix, const char *what, Names names) {
    text_add(text, "const char *const %s_%s_names[] = {", prefix, what);
    for (int i = 0; i < names.count; i++)
        text_add(text, "%s,%s", c_string(text->arena, names.at[i]), i % 6 == 5 ? "\n    " : " ");
    text_add(text, "NULL};\n");
}

static void write_array(Text *text, const char *what, int number, const double *values, int count) {
    text_add(text, "static const double %s%d[] = ", what, number);
    c_add_numbers(text, values, (size_t)count);
    text_add(text, ";\n");
}

static void write_member(Text *text, const Fitted *fitted) {
    const Model *model = fitted->model;
    const System *system = &model->system;
    const Member *member = fitted->member;
    double *noise = NEW(text->arena, double, system->output_count);
    if (!noise) return;
    for (int j = 0; j < system->output_count; j++)
        noise[j] = start_noise(model, member, j) * sqrt(member->facts->start_variance);
    text_add(text, "static const double params%d[] = {%s", fitted->number,
             system->param_count ? "\n" : "0");
    for (int p = 0; p < system->param_count; p++)
        text_add(text, "    %s, /* %s */\n", c_number(member_param(model, member, p, nullptr)).text,
                 c_comment(text->arena, system->params[p].name));
    text_add(text, "};\n");
    write_array(text, "weights", fitted->number, member->theta, model->theta_size);
    write_array(text, "centre", fitted->number, member->centre, latent_count(system));
    write_array(text, "spread", fitted->number, member->spread, latent_count(system));
    write_array(text, "noise", fitted->number, noise, system->output_count);
    text_add(text, "\n");
}

/* The most that any member has of each, and all their switches. */
typedef struct {
    int latents, switches, events, all_switches;
} Sizes;

static Sizes write_ensemble(Text *text, CLibrary *library, Bundle bundle) {
    Sizes sizes = {.latents = 1};
    Text list = {.arena = text->arena};
    for (int m = 0, forms = 0, first = 0, switches = 0; m < bundle.count; m++) {
        const Fitted *fitted = bundle.members + m;
        int k = fitted->number;
        if (!m || fitted->model != fitted[-1].model)
            switches = write_form(text, library, fitted->model,
                                  text_format(text->arena, "form%d", ++forms), bundle.fmi);
        write_member(text, fitted);
        sizes = (Sizes){max_int(sizes.latents, latent_count(&fitted->model->system)),
                        max_int(sizes.switches, switches),
                        max_int(sizes.events, fitted->model->system.event_count),
                        sizes.all_switches + switches};
        text_add(&list, "    {&form%d, %d, params%d, weights%d, centre%d, spread%d, noise%d},\n",
                 forms, first, k, k, k, k, k);
        first += latent_count(&fitted->model->system);
    }
    text_add(text, "static const Member ENSEMBLE[] = {\n%s};\n\n", text_string(&list));
    return sizes;
}

static void write_constants(Text *text, Bundle bundle, Sizes sizes) {
    const Model *model = bundle.model;
    double *degrees = NEW(text->arena, double, model->system.input_count);
    if (text->arena->failed) return;
    for (int i = 0; i < model->system.input_count; i++)
        degrees[i] = input_degree(model->system.inputs + i);
    text_add(
        text,
        "enum { MOST_IN_A_MEMBER = %d, MOST_IMPLICIT = %d, SWITCH_ROOM = %d, EVENT_ROOM = %d };\n"
        "enum { REFINED_BELOW = %d }; /* from this many rows on, a start is its first guess */\n"
        "static const double INPUT_DEGREES[] = ",
        sizes.latents, min_int(sizes.latents, MOST_IMPLICIT_STATES), sizes.switches + 1,
        sizes.events + 1,
        !model_is_fitted(model)  ? 0
        : model->starting.refine ? INT32_MAX
                                 : model->starting.warmup);
    c_add_numbers(text, degrees, (size_t)model->system.input_count);
    text_add(text, ";\n");
}

/* The rates at the step's end are the last stage. */
static void write_tableau(Text *text, const Tableau *tableau) {
    int stages = tableau->stages + 1;
    text_add(text, "enum { STAGES = %d };\nstatic const double TABLEAU_A[STAGES][STAGES] = {",
             stages);
    for (int s = 0; s < stages; s++) {
        text_add(text, "%s", s ? ", " : "");
        c_add_numbers(text, tableau->a[s], (size_t)s);
    }
    text_add(text, "};\nstatic const double TABLEAU_C[] = ");
    c_add_numbers(text, tableau->c, (size_t)stages);
    text_add(text, ";\nstatic const double TABLEAU_ERROR[] = ");
    c_add_numbers(text, tableau->error, (size_t)stages);
    text_add(text, ";\nstatic const double TABLEAU_DENSE[] = ");
    c_add_numbers(text, tableau->dense, (size_t)stages);
    text_add(text, ";\n");
}

bool sources_write(Arena *arena, Bundle bundle, const char *header_name, Sources *sources,
                   Error *err) {
    Text header = {.arena = arena}, source = {.arena = arena}, model = {.arena = arena},
         ensemble = {.arena = arena};
    Variables variables = variables_of(arena, bundle);
    CLibrary library = {.text = {.arena = arena}};
    Sizes sizes = write_ensemble(&ensemble, &library, bundle);
    text_add(&model, "%s%s", text_string(&library.text), text_string(&ensemble));
    write_names(&model, bundle.name, "state", variables.states);
    write_names(&model, bundle.name, "input", variables.inputs);
    write_names(&model, bundle.name, "output", variables.outputs);
    write_names(&model, bundle.name, "dose", bundle.model->system.dose_columns);
    write_constants(&model, bundle, sizes);
    write_tableau(&model, tableau_named(SOLVER_DOPRI));
    text_add(&header, "/* A model of a dynamic system, written by odefit %s. */\n",
             odefit_version());
    c_add_template(&header, MODEL_HEADER, bundle.name, sizes_of(arena, bundle, variables));
    text_add(&source,
             "/* Written by odefit %s. This is C99, and needs only libm. */\n#include \"%s\"\n\n",
             odefit_version(), header_name);
    c_add_template(&source, MODEL_SOURCE, bundle.name, text_string(&model));
    *sources = (Sources){text_string(&header), text_string(&source), sizes.all_switches};
    return arena_ok(arena, err);
}
