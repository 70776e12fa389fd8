#include "export/description.h"

#include "backend/c_syntax.h"
#include "data/units.h"
#include "export/variables.h"

#include <string.h>

constexpr int DEFAULT_ROWS = 500;

typedef struct {
    Arena *arena;
    Bundle bundle;
    FmuVariables variables;
    Text xml;
    bool third; /* version of the standard. It names variables by reference; the second, by place */
    bool jumps; /* whether an event can move the states */
    bool delays;
} XmlWriter;

static void add_number(XmlWriter *self, const char *name, double value) {
    if (isfinite(value)) text_add(&self->xml, " %s=\"%s\"", name, exact_number(value).text);
}

static void write_header(XmlWriter *self, const char *guid) {
    /* Of model exchange, of that with delays, of co-simulation, and of both. */
    static const char *const CAPABILITIES[2][4] = {
        {"completedIntegratorStepNotNeeded=\"true\"", "completedIntegratorStepNotNeeded=\"false\"",
         "canHandleVariableCommunicationStepSize=\"true\" canInterpolateInputs=\"true\"",
         "canGetAndSetFMUstate=\"true\" canSerializeFMUstate=\"true\" "
         "providesDirectionalDerivative=\"true\""},
        {"needsCompletedIntegratorStep=\"false\"", "needsCompletedIntegratorStep=\"true\"",
         "canHandleVariableCommunicationStepSize=\"true\"",
         "canGetAndSetFMUState=\"true\" canSerializeFMUState=\"true\" "
         "providesDirectionalDerivatives=\"true\""}};
    const char *name = self->bundle.name, *const *can = CAPABILITIES[self->third];
    References first = self->variables.references;
    text_add(&self->xml,
             "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<fmiModelDescription fmiVersion=\"%d.0\" "
             "modelName=\"%s\" %s=\"%s\"\n"
             "  generationTool=\"odefit %s\" variableNamingConvention=\"flat\"",
             self->bundle.fmi, name, self->third ? "instantiationToken" : "guid", guid,
             odefit_version());
    if (!self->third)
        text_add(&self->xml, " numberOfEventIndicators=\"%d\"", first.end - first.indicators);
    text_add(&self->xml, ">\n");
    for (int k = 0; k < 2; k++) {
        const char *kind = k ? "CoSimulation" : "ModelExchange";
        text_add(&self->xml, "  <%s modelIdentifier=\"%s\" %s\n    %s", kind, name,
                 can[k ? 2 : self->delays], can[3]);
        if (self->third)
            text_add(&self->xml, "/>\n");
        else
            text_add(&self->xml,
                     ">\n    <SourceFiles><File name=\"%s_fmu.c\"/></SourceFiles>\n  </%s>\n", name,
                     kind);
    }
}

/* A unit that is not known has only its name. */
[[nodiscard]] static bool write_unit(XmlWriter *self, const char *name, Error *err) {
    SiUnit si;
    if (!unit_in_si(name, &si, err)) return false;
    text_add(&self->xml, "    <Unit name=\"%s\">", escaped(self->arena, name));
    if (!isnan(si.conversion.factor)) {
        text_add(&self->xml, "<BaseUnit");
        for (int i = 0; i < COUNT_OF(si.powers); i++)
            if (si.powers[i])
                text_add(&self->xml, " %s=\"%d\"", word_at(SI_BASE_UNITS, i).text, si.powers[i]);
        add_number(self, "factor", si.conversion.factor);
        add_number(self, "offset", si.conversion.offset);
        text_add(&self->xml, "/>");
    }
    text_add(&self->xml, "</Unit>\n");
    return true;
}

[[nodiscard]] static bool write_units(XmlWriter *self, Error *err) {
    Names units = {};
    NameIndex index = {};
    for (int v = 0; v < self->variables.count; v++)
        if (*self->variables.at[v].unit)
            names_intern(self->arena, &units, &index, self->variables.at[v].unit);
    if (!units.count) return true;
    text_add(&self->xml, "  <UnitDefinitions>\n");
    for (int i = 0; i < units.count; i++)
        if (!write_unit(self, units.at[i], err)) return false;
    text_add(&self->xml, "  </UnitDefinitions>\n");
    return true;
}

static void write_experiment(XmlWriter *self) {
    double step = model_is_fitted(self->bundle.model) ? self->bundle.model->roles.step : 0.01;
    double stated = self->bundle.members->model->system.start_time,
           start = isnan(stated) ? 0 : stated;
    text_add(&self->xml,
             "  <LogCategories><Category name=\"logStatusError\"/></LogCategories>\n"
             "  <DefaultExperiment startTime=\"%s\" stopTime=\"%.12g\" stepSize=\"%.12g\"/>\n",
             exact_number(start).text, start + DEFAULT_ROWS * step, step);
}

static bool is_rate(const XmlWriter *self, const Variable *variable) {
    return variable->reference >= self->variables.references.rates &&
           variable->reference < self->variables.references.inputs;
}

static void write_variable(XmlWriter *self, const Variable *variable) {
    Text *xml = &self->xml;
    text_add(xml, "    <%s name=\"%s\" valueReference=\"%d\" causality=\"%s\" variability=\"%s\"",
             self->third ? "Float64" : "ScalarVariable", escaped(self->arena, variable->name),
             variable->reference, variable->causality, variable->variability);
    if (variable->initial) text_add(xml, " initial=\"%s\"", variable->initial);
    if (!self->third) text_add(xml, "><Real");
    if (*variable->unit) text_add(xml, " unit=\"%s\"", escaped(self->arena, variable->unit));
    add_number(self, "start", variable->start);
    add_number(self, "nominal", variable->nominal);
    add_number(self, "min", variable->bounds.low);
    add_number(self, "max", variable->bounds.high);
    if (is_rate(self, variable))
        text_add(xml, " derivative=\"%d\"",
                 variable->reference - self->variables.references.rates + !self->third);
    if (variable->reference < self->variables.references.rates && self->jumps)
        text_add(xml, " reinit=\"true\"");
    text_add(xml, "%s", self->third ? "/>\n" : "/></ScalarVariable>\n");
}

typedef enum : int { OUTPUTS, DERIVATIVES, INITIAL_UNKNOWNS, INDICATORS, ROLES } Role;

static bool has_role(const XmlWriter *self, const Variable *variable, Role role) {
    bool indicates = variable->reference >= self->variables.references.indicators;
    switch (role) {
    case OUTPUTS: return !strcmp(variable->causality, "output");
    case DERIVATIVES: return is_rate(self, variable);
    case INITIAL_UNKNOWNS:
        return variable->initial && strcmp(variable->initial, "exact") != 0 && !indicates;
    default: return indicates;
    }
}

/* In the second version, parameters are not among what a value can depend on. */
static void add_dependencies(const XmlWriter *self, Text *list, const bool *reads) {
    const char *gap = "";
    text_add(list, " dependencies=\"");
    for (int v = 0; v < self->variables.count; v++) {
        const Variable *known = self->variables.at + v;
        if (!reads[known->reference] || (!self->third && !strcmp(known->causality, "parameter")))
            continue;
        text_add(list, "%s%d", gap, self->third ? known->reference : v + 1);
        gap = " ";
    }
    text_add(list, "\"");
}

static void write_role(XmlWriter *self, Role role) {
    static const char *const NAMES[ROLES][2] = {{"Outputs", "Output"},
                                                {"Derivatives", "ContinuousStateDerivative"},
                                                {"InitialUnknowns", "InitialUnknown"},
                                                {"", "EventIndicator"}};
    const char *name = NAMES[role][self->third];
    Text list = {.arena = self->arena};
    for (int v = 0; v < self->variables.count; v++) {
        const Variable *variable = self->variables.at + v;
        if (!has_role(self, variable, role)) continue;
        if (self->third)
            text_add(&list, "    <%s valueReference=\"%d\"", name, variable->reference);
        else
            text_add(&list, "      <Unknown index=\"%d\"", v + 1);
        if (variable->reads && role != INITIAL_UNKNOWNS)
            add_dependencies(self, &list, variable->reads);
        text_add(&list, "/>\n");
    }
    if (self->third)
        text_add(&self->xml, "%s", text_string(&list));
    else if (list.length)
        text_add(&self->xml, "    <%s>\n%s    </%s>\n", name, text_string(&list), name);
}

static const char *constants_of(XmlWriter *self, const char *guid) {
    References first = self->variables.references;
    Text c = {.arena = self->arena};
    double *nominals = NEW(self->arena, double, first.rates);
    if (!nominals) return "";
    for (int i = 0; i < first.rates; i++)
        nominals[i] = self->variables.at[i].nominal;
    text_add(&c,
             "#include \"%s.c\"\n\n/* Where each kind begins among the value references. */\n"
             "enum { FIRST_RATE = %d, FIRST_INPUT = %d, FIRST_OUTPUT = %d, FIRST_DOSE = %d };\n"
             "enum { FIRST_PARAM = %d, TIME = %d, FIRST_INDICATOR = %d, REFERENCES = %d };\n"
             "static const char GUID[] = \"%s\";\n",
             self->bundle.name, first.rates, first.inputs, first.outputs, first.doses, first.params,
             first.time, first.indicators, first.end, guid);
    c_add_array(&c, "FIRST_VALUES", self->variables.values, (size_t)first.time);
    c_add_array(&c, "NOMINALS", nominals, (size_t)first.rates);
    return text_string(&c);
}

static const char *build_description(Arena *arena, const char *name) {
    return text_format(arena,
                       "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                       "<fmiBuildDescription fmiVersion=\"3.0\">\n"
                       "  <BuildConfiguration modelIdentifier=\"%s\">\n"
                       "    <SourceFileSet language=\"C99\"><SourceFile name=\"%s_fmu.c\"/>"
                       "</SourceFileSet>\n  </BuildConfiguration>\n</fmiBuildDescription>\n",
                       name, name);
}

bool fmu_describe(Arena *arena, Bundle bundle, const char *guid, int switches,
                  Description *description, Error *err) {
    const System *system = &bundle.model->system;
    XmlWriter self = {arena, bundle, .xml = {.arena = arena}, .third = bundle.fmi == 3,
                      .jumps = switches || system->event_count || system->dose_count ||
                               system->rests != NO_NODE};
    for (int m = 0; m < bundle.count; m++)
        self.delays |= bundle.members[m].model->system.delay_count > 0;

    if (!fmu_variables_make(arena, bundle, switches, &self.variables, err)) return false;
    write_header(&self, guid);
    if (!write_units(&self, err)) return false;
    write_experiment(&self);
    text_add(&self.xml, "  <ModelVariables>\n");
    for (int v = 0; v < self.variables.count; v++)
        write_variable(&self, self.variables.at + v);
    text_add(&self.xml, "  </ModelVariables>\n  <ModelStructure>\n");
    for (Role role = 0; role < ROLES; role++)
        write_role(&self, role);
    text_add(&self.xml, "  </ModelStructure>\n</fmiModelDescription>\n");
    *description = (Description){text_string(&self.xml), constants_of(&self, guid),
                                 build_description(arena, bundle.name)};
    return arena_ok(arena, err);
}
