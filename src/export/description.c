#include "export/description.h"

#include "backend/c_syntax.h"
#include "integrate/field.h"
#include "system/expand.h"

#include <string.h>

constexpr int DEFAULT_ROWS = 500;

typedef struct {
    Arena *arena;
    Bundle bundle;
    int states, count; /* the variables so far; the standard numbers them from 1 */
    double *values;    /* by value reference: the first ones, of [states | rates | inputs] */
    double *nominals, *calculated;
    Text variables, outputs, derivatives, unknowns;
} Catalogue;

/* `initial` is "exact", "calculated", or nullptr for an input. */
static void add_variable(Catalogue *self, const char *name, int reference, const char *causality,
                         const char *initial, const char *real) {
    text_add(&self->variables,
             "    <ScalarVariable name=\"%s\" valueReference=\"%d\" causality=\"%s\" "
             "variability=\"continuous\"",
             escaped(self->arena, name), reference, causality);
    if (initial) text_add(&self->variables, " initial=\"%s\"", initial);
    text_add(&self->variables, "><Real%s/></ScalarVariable>\n", real);
    const char *entry = text_format(self->arena, "      <Unknown index=\"%d\"/>\n", ++self->count);
    if (!strcmp(causality, "output")) text_add(&self->outputs, "%s", entry);
    if (initial && *initial == 'c') text_add(&self->unknowns, "%s", entry);
    if (reference >= self->states && reference < 2 * self->states)
        text_add(&self->derivatives, "%s", entry);
}

static const char *attribute(Catalogue *self, const char *name, double value) {
    return isfinite(value) ? text_format(self->arena, " %s=\"%s\"", name, exact_number(value).text)
                           : "";
}

/* The member's mean state, after its `start` lines. One that depends on the inputs, the time or
 * other states cannot be stated beforehand, and is marked as calculated. */
[[nodiscard]] static bool find_starts(Catalogue *self, const Fitted *fitted, Error *err) {
    const System *system = &fitted->model->system;
    size_t latents = (size_t)latent_count(system);
    Arena arena = {};
    Field field;
    bool ok = field_init(&field, &arena, fitted->model, fitted->member->theta, err);
    Graph *graph = &field.evaluator.graph;
    Expansion expansion = expansion_new(graph, system, fitted->model->params_at);
    for (int i = 0; !arena.failed && i < system->state_count; i++) {
        int start =
            system->states[i].start == NO_NODE ? ZERO : expand(&expansion, system->states[i].start);
        self->calculated[self->count + i] = node_at(graph, start)->uses & USES_VARIABLE ? 1 : 0;
    }
    if (!arena.failed) {
        expand_starts(&expansion, NO_NODE);
        memcpy(field.evaluator.point, fitted->member->centre, latents * sizeof(double));
        memcpy(field.evaluator.point + latents + 1, self->values + 2 * self->states,
               (size_t)system->input_count * sizeof(double));
        mapping_values(&(Mapping){&field.evaluator, expansion.point, .count = (int)latents},
                       self->values + self->count);
    }
    ok = ok && arena_ok(&arena, err);
    arena_free(&arena);
    return ok;
}

/* One member's measured states are the outputs themselves. */
static bool is_output(Bundle bundle, int latent) {
    const System *system = &bundle.members->model->system;
    return bundle.count == 1 && latent != NONE && latent < system->state_count &&
           !system->states[latent].hidden && system->states[latent].output != NONE;
}

static void add_states(Catalogue *self, const Fitted *fitted) {
    const Model *model = fitted->model;
    for (int i = 0; i < latent_count(&model->system); i++) {
        Bounds bounds = latent_bounds(&model->system, i);
        bool calculated = self->calculated[self->count] != 0;
        double *x = self->values + self->count;
        *x = clamp(isfinite(*x) ? *x : 0, bounds.low, bounds.high);
        self->nominals[self->count] = model->scaling.states[i].scale;
        add_variable(
            self, stacked_name(self->arena, self->bundle, fitted, i), self->count,
            is_output(self->bundle, i) ? "output" : "local", calculated ? "calculated" : "exact",
            text_format(self->arena, "%s%s", attribute(self, "start", calculated ? NAN : *x),
                        attribute(self, "nominal", model->scaling.states[i].scale)));
    }
}

static void add_rates_and_columns(Catalogue *self) {
    Bundle bundle = self->bundle;
    const System *system = &bundle.model->system, *own = &bundle.members->model->system;
    for (const Fitted *fitted = bundle.members; fitted != bundle.members + bundle.count; fitted++)
        for (int i = 0; i < latent_count(&fitted->model->system); i++)
            add_variable(
                self,
                text_format(self->arena, "der(%s)", stacked_name(self->arena, bundle, fitted, i)),
                self->count, "local", "calculated",
                text_format(self->arena, " derivative=\"%d\"", self->count - self->states + 1));
    for (int i = 0; i < system->input_count; i++)
        add_variable(self, system->inputs[i].name, self->count, "input", nullptr,
                     attribute(self, "start", self->values[self->count]));
    for (int j = 0, first = self->count; j < system->output_count; j++)
        if (!is_output(bundle, own->outputs[j].state))
            add_variable(self, system->outputs[j].name, first + j, "output", "calculated", "");
}

static void add_element(Text *xml, const char *name, const Text *content) {
    if (content->length) text_add(xml, "    <%s>\n%s    </%s>\n", name, text_string(content), name);
}

static const char *xml_of(Catalogue *self, const char *guid, int switches) {
    static const char *const KINDS[][2] = {
        {"ModelExchange", "completedIntegratorStepNotNeeded=\"true\""},
        {"CoSimulation",
         "canHandleVariableCommunicationStepSize=\"true\" canInterpolateInputs=\"true\""}};
    const char *name = self->bundle.name;
    double step = model_is_fitted(self->bundle.model) ? self->bundle.model->roles.step : 0.01;
    double stated = self->bundle.members->model->system.start_time,
           start = isnan(stated) ? 0 : stated;
    Text xml = {.arena = self->arena};
    text_add(&xml,
             "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<fmiModelDescription fmiVersion=\"2.0\" "
             "modelName=\"%s\" guid=\"%s\"\n"
             "  generationTool=\"odefit %s\" variableNamingConvention=\"flat\" "
             "numberOfEventIndicators=\"%d\">\n",
             name, guid, odefit_version(), switches);
    for (int k = 0; k < COUNT_OF(KINDS); k++)
        text_add(&xml,
                 "  <%s modelIdentifier=\"%s\" %s\n    canGetAndSetFMUstate=\"true\" "
                 "canSerializeFMUstate=\"true\">\n"
                 "    <SourceFiles><File name=\"%s_fmu.c\"/></SourceFiles>\n  </%s>\n",
                 KINDS[k][0], name, KINDS[k][1], name, KINDS[k][0]);
    text_add(&xml,
             "  <LogCategories><Category name=\"logStatusError\"/></LogCategories>\n"
             "  <DefaultExperiment startTime=\"%s\" stopTime=\"%.12g\" stepSize=\"%.12g\"/>\n"
             "  <ModelVariables>\n%s  </ModelVariables>\n  <ModelStructure>\n",
             exact_number(start).text, start + DEFAULT_ROWS * step, step,
             text_string(&self->variables));
    add_element(&xml, "Outputs", &self->outputs);
    add_element(&xml, "Derivatives", &self->derivatives);
    add_element(&xml, "InitialUnknowns", &self->unknowns);
    text_add(&xml, "  </ModelStructure>\n</fmiModelDescription>\n");
    return text_string(&xml);
}

static const char *constants_of(Catalogue *self, const char *guid) {
    Text c = {.arena = self->arena};
    text_add(&c,
             "#include \"%s.c\"\n\nstatic const char GUID[] = \"%s\";\nstatic const double "
             "FIRST_VALUES[] = ",
             self->bundle.name, guid);
    c_add_numbers(&c, self->values,
                  (size_t)2 * self->states + self->bundle.model->system.input_count);
    text_add(&c, ";\nstatic const double NOMINALS[] = ");
    c_add_numbers(&c, self->nominals, (size_t)self->states);
    text_add(&c, ";\nstatic const double CALCULATED[] = ");
    c_add_numbers(&c, self->calculated, (size_t)self->states);
    text_add(&c, ";\n");
    return text_string(&c);
}

bool fmu_describe(Arena *arena, Bundle bundle, const char *guid, int switches,
                  Description *description, Error *err) {
    int states = stacked_states(bundle), inputs = bundle.model->system.input_count;
    Text empty = {.arena = arena};
    Catalogue self = {arena,
                      bundle,
                      states,
                      0,
                      NEW(arena, double, 2 * states + inputs),
                      NEW(arena, double, states),
                      NEW(arena, double, states),
                      empty,
                      empty,
                      empty,
                      empty};
    if (!arena_ok(arena, err)) return false;
    for (int i = 0; i < inputs; i++)
        self.values[2 * states + i] = bundle.model->scaling.inputs[i].shift;
    for (int m = 0; m < bundle.count; m++) {
        if (!find_starts(&self, bundle.members + m, err)) return false;
        add_states(&self, bundle.members + m);
    }
    add_rates_and_columns(&self);
    *description = (Description){xml_of(&self, guid, switches), constants_of(&self, guid)};
    return arena_ok(arena, err);
}
