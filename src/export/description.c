#include "export/description.h"

#include "export/syntax.h"
#include "integrate/start.h"

constexpr int DEFAULT_ROWS = 500;

typedef struct {
    Arena *arena;
    Cast cast;
    int states, count; /* the variables so far; the standard numbers them from 1 */
    double *values;    /* by value reference: the first ones, of [states | rates | inputs] */
    double *nominals, *calculated;
    Text variables, outputs, derivatives, unknowns;
} Maker;

/* `initial` is "exact", "calculated", or nullptr for an input. */
static void add_variable(Maker *self, const char *name, int reference, const char *causality,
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

static const char *attribute(Maker *self, const char *name, double value) {
    return isfinite(value) ? text_format(self->arena, " %s=\"%s\"", name, exact_number(value).text)
                           : "";
}

/* A start that depends on the inputs, the time or other states cannot be stated beforehand. */
static bool has_calculated_start(const System *system, const State *state) {
    if (state->start == NO_NODE) return false;
    Uses uses = system->graph.nodes[state->start].uses;
    return uses.inputs || uses.states || uses.time;
}

/* One member's measured states are the outputs themselves. */
[[nodiscard]] static bool add_states(Maker *self, const Fitted *fitted, Error *err) {
    const Model *model = fitted->model;
    const System *system = &model->system;
    double *x = self->values + self->count;
    memcpy(x, fitted->member->centre, system->state_count * sizeof *x);
    if (!start_apply_lines(model, fitted->member->theta, 0, self->values + 2 * self->states, x,
                           err))
        return false;
    for (int i = 0; i < system->state_count; i++) {
        const State *state = system->states + i;
        bool calculated = has_calculated_start(system, state);
        x[i] = isfinite(x[i]) ? clamp(x[i], state->bounds.low, state->bounds.high) : 0;
        self->calculated[self->count] = calculated;
        self->nominals[self->count] = model->scaling.states[i].scale;
        add_variable(self, stacked_name(self->arena, self->cast, fitted, i), self->count,
                     self->cast.count == 1 && state->kind == STATE_MEASURED ? "output" : "local",
                     calculated ? "calculated" : "exact",
                     text_format(self->arena, "%s%s",
                                 attribute(self, "start", calculated ? NAN : x[i]),
                                 attribute(self, "nominal", model->scaling.states[i].scale)));
    }
    return true;
}

static void add_rates_and_columns(Maker *self) {
    Cast cast = self->cast;
    const System *system = &cast.model->system, *own = &cast.members->model->system;
    for (const Fitted *fitted = cast.members; fitted != cast.members + cast.count; fitted++)
        for (int i = 0; i < fitted->model->system.state_count; i++)
            add_variable(
                self,
                text_format(self->arena, "der(%s)", stacked_name(self->arena, cast, fitted, i)),
                self->count, "local", "calculated",
                text_format(self->arena, " derivative=\"%d\"", self->count - self->states + 1));
    for (int i = 0; i < system->input_count; i++)
        add_variable(self, system->inputs[i].name, self->count, "input", nullptr,
                     attribute(self, "start", self->values[self->count]));
    for (int j = 0, first = self->count; j < system->output_count; j++)
        if (cast.count > 1 || own->outputs[j].state == NONE ||
            own->states[own->outputs[j].state].kind != STATE_MEASURED)
            add_variable(self, system->outputs[j].name, first + j, "output", "calculated", "");
}

static void add_element(Text *xml, const char *name, const Text *content) {
    if (content->length) text_add(xml, "    <%s>\n%s    </%s>\n", name, text_string(content), name);
}

static const char *xml_of(Maker *self, const char *guid) {
    static const char *const KINDS[][2] = {
        {"ModelExchange", "completedIntegratorStepNotNeeded=\"true\""},
        {"CoSimulation",
         "canHandleVariableCommunicationStepSize=\"true\" canInterpolateInputs=\"true\""}};
    const char *name = self->cast.name;
    double step = model_is_fitted(self->cast.model) ? self->cast.model->roles.step : 0.01;
    Text xml = {.arena = self->arena};
    text_add(&xml,
             "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<fmiModelDescription fmiVersion=\"2.0\" "
             "modelName=\"%s\" guid=\"%s\"\n"
             "  generationTool=\"odefit %s\" variableNamingConvention=\"flat\" "
             "numberOfEventIndicators=\"0\">\n",
             name, guid, odefit_version());
    for (int k = 0; k < COUNT_OF(KINDS); k++)
        text_add(&xml,
                 "  <%s modelIdentifier=\"%s\" %s\n    canGetAndSetFMUstate=\"true\" "
                 "canSerializeFMUstate=\"true\">\n"
                 "    <SourceFiles><File name=\"%s_fmu.c\"/></SourceFiles>\n  </%s>\n",
                 KINDS[k][0], name, KINDS[k][1], name, KINDS[k][0]);
    text_add(&xml,
             "  <LogCategories><Category name=\"logStatusError\"/></LogCategories>\n"
             "  <DefaultExperiment startTime=\"0\" stopTime=\"%.12g\" stepSize=\"%.12g\"/>\n"
             "  <ModelVariables>\n%s  </ModelVariables>\n  <ModelStructure>\n",
             DEFAULT_ROWS * step, step, text_string(&self->variables));
    add_element(&xml, "Outputs", &self->outputs);
    add_element(&xml, "Derivatives", &self->derivatives);
    add_element(&xml, "InitialUnknowns", &self->unknowns);
    text_add(&xml, "  </ModelStructure>\n</fmiModelDescription>\n");
    return text_string(&xml);
}

static const char *constants_of(Maker *self, const char *guid) {
    Text c = {.arena = self->arena};
    text_add(&c,
             "#include \"%s.c\"\n\nstatic const char GUID[] = \"%s\";\nstatic const double "
             "FIRST_VALUES[] = ",
             self->cast.name, guid);
    c_add_numbers(&c, self->values,
                  (size_t)2 * self->states + self->cast.model->system.input_count);
    text_add(&c, ";\nstatic const double NOMINALS[] = ");
    c_add_numbers(&c, self->nominals, (size_t)self->states);
    text_add(&c, ";\nstatic const double CALCULATED[] = ");
    c_add_numbers(&c, self->calculated, (size_t)self->states);
    text_add(&c, ";\n");
    return text_string(&c);
}

bool fmu_describe(Arena *arena, Cast cast, const char *guid, Description *description, Error *err) {
    int states = stacked_states(cast), inputs = cast.model->system.input_count;
    Text empty = {.arena = arena};
    Maker self = {arena,
                  cast,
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
        self.values[2 * states + i] = cast.model->scaling.inputs[i].shift;
    for (int m = 0; m < cast.count; m++)
        if (!add_states(&self, cast.members + m, err)) return false;
    add_rates_and_columns(&self);
    *description = (Description){xml_of(&self, guid), constants_of(&self, guid)};
    return arena_ok(arena, err);
}
