#include "export/source.h"

#include "export/form.h"
#include "export/syntax.h"
#include "export/templates.h"
#include "infer/predict.h"
#include "integrate/tableau.h"

const char *stacked_name(Arena *arena, Cast cast, const Fitted *fitted, int state) {
    const State *own = fitted->model->system.states + state;
    const char *name =
        own->kind == STATE_PER_RUN ? text_format(arena, "%s.run", own->name) : own->name;
    return cast.count > 1 ? text_format(arena, "member%d.%s", fitted->number, name) : name;
}

int stacked_states(Cast cast) {
    int count = 0;
    for (int m = 0; m < cast.count; m++)
        count += cast.members[m].model->system.state_count;
    return count;
}

typedef struct {
    Names states, inputs, outputs;
} Variables;

static Variables variables_of(Arena *arena, Cast cast) {
    const System *system = &cast.model->system;
    Variables all = {.states = {}};
    for (const Fitted *fitted = cast.members; fitted != cast.members + cast.count; fitted++)
        for (int i = 0; i < fitted->model->system.state_count; i++)
            names_add(arena, &all.states, stacked_name(arena, cast, fitted, i));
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

static const char *sizes_of(Arena *arena, Cast cast, Variables variables) {
    Text text = {.arena = arena};
    const char *upper = upper_case(arena, cast.name);
    write_size(&text, upper, "STATES", 'x', variables.states);
    write_size(&text, upper, "INPUTS", 'u', variables.inputs);
    write_size(&text, upper, "OUTPUTS", 'y', variables.outputs);
    text_add(&text,
             "#define %s_MEMBERS %d\n#define %s_WARMUP %d /* the samples that a start needs */\n",
             upper, cast.count, upper, cast.model->starting.warmup);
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

[[nodiscard]] static bool write_member(Text *text, const Fitted *fitted, Error *err) {
    const Model *model = fitted->model;
    const System *system = &model->system;
    const Member *member = fitted->member;
    double *params = NEW(text->arena, double, system->param_count), noise[MAX_STATES];
    if (!arena_ok(text->arena, err) ||
        !model_param_values(model, member->theta + model->params_at, nullptr, params, err))
        return false;
    for (int j = 0; j < system->output_count; j++)
        noise[j] = start_noise(model, member, j) * sqrt(member->facts->start_variance);
    text_add(text, "static const double params%d[] = {%s", fitted->number,
             system->param_count ? "\n" : "0");
    for (int p = 0; p < system->param_count; p++)
        text_add(text, "    %s, /* %s */\n", c_number(params[p]).text,
                 c_comment(text->arena, system->params[p].name));
    text_add(text, "};\n");
    write_array(text, "weights", fitted->number, member->theta, model->theta_size);
    write_array(text, "centre", fitted->number, member->centre, system->state_count);
    write_array(text, "spread", fitted->number, member->spread, system->state_count);
    write_array(text, "noise", fitted->number, noise, system->output_count);
    text_add(text, "\n");
    return true;
}

[[nodiscard]] static bool write_ensemble(Text *text, Cast cast, Error *err) {
    Text list = {.arena = text->arena};
    for (int m = 0, forms = 0, first = 0; m < cast.count; m++) {
        const Fitted *fitted = cast.members + m;
        int k = fitted->number;
        if (!m || fitted->model != fitted[-1].model)
            write_form(text, fitted->model, text_format(text->arena, "form%d", ++forms));
        if (!write_member(text, fitted, err)) return false;
        text_add(&list, "    {&form%d, %d, params%d, weights%d, centre%d, spread%d, noise%d},\n",
                 forms, first, k, k, k, k, k);
        first += fitted->model->system.state_count;
    }
    text_add(text, "static const Member ENSEMBLE[] = {\n%s};\n\n", text_string(&list));
    return true;
}

static void write_constants(Text *text, Cast cast) {
    const Tableau *tableau = tableau_named(SOLVER_DOPRI);
    const Model *model = cast.model;
    double interpolated[MAX_INPUTS];
    int most = 1;
    for (int m = 0; m < cast.count; m++)
        most = max_int(most, cast.members[m].model->system.state_count);
    for (int i = 0; i < model->system.input_count; i++)
        interpolated[i] = model->system.inputs[i].interpolation != INPUT_HELD;
    text_add(
        text,
        "enum { MOST_IN_A_MEMBER = %d, STAGES = %d };\n"
        "enum { REFINED_BELOW = %d }; /* from this many rows on, a start is its first guess */\n"
        "static const double INTERPOLATED[] = ",
        most, tableau->stages,
        !model_is_fitted(model)  ? 0
        : model->starting.refine ? INT32_MAX
                                 : model->starting.warmup);
    c_add_numbers(text, interpolated, (size_t)model->system.input_count);
    text_add(text, ";\nstatic const double TABLEAU_A[STAGES][STAGES] = {");
    for (int s = 0; s < tableau->stages; s++) {
        text_add(text, "%s", s ? ", " : "");
        c_add_numbers(text, tableau->a[s], (size_t)s);
    }
    text_add(text, "};\nstatic const double TABLEAU_C[] = ");
    c_add_numbers(text, tableau->c, (size_t)tableau->stages);
    text_add(text, ";\nstatic const double TABLEAU_ERROR[] = ");
    c_add_numbers(text, tableau->error, (size_t)tableau->stages);
    text_add(text, ";\n");
}

bool sources_write(Arena *arena, Cast cast, const char *header_name, Sources *sources, Error *err) {
    Text header = {.arena = arena}, source = {.arena = arena}, model = {.arena = arena},
         ensemble = {.arena = arena};
    Variables variables = variables_of(arena, cast);
    if (!write_ensemble(&ensemble, cast, err)) return false;
    if (strstr(text_string(&ensemble), "\n    layer("))
        c_add_template(&model, LAYER_SOURCE, cast.name, "");
    text_add(&model, "%s", text_string(&ensemble));
    write_names(&model, cast.name, "state", variables.states);
    write_names(&model, cast.name, "input", variables.inputs);
    write_names(&model, cast.name, "output", variables.outputs);
    write_constants(&model, cast);
    text_add(&header, "/* A model of a dynamic system, written by odefit %s. */\n",
             odefit_version());
    c_add_template(&header, MODEL_HEADER, cast.name, sizes_of(arena, cast, variables));
    text_add(&source,
             "/* Written by odefit %s. This is C99, and needs only libm. */\n#include \"%s\"\n\n",
             odefit_version(), header_name);
    c_add_template(&source, MODEL_SOURCE, cast.name, text_string(&model));
    *sources = (Sources){text_string(&header), text_string(&source)};
    return arena_ok(arena, err);
}
