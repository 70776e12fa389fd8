#include "export/form.h"

#include "backend/c_syntax.h"
#include "backend/emit_c.h"
#include "export/encoder.h"
#include "graph/derivative.h"
#include "infer/predict.h"
#include "integrate/start.h"
#include "language/print.h"
#include "system/expand.h"

typedef struct {
    Text *text;
    const Model *model;
    Arena *arena;
    System system;
    Graph graph;
    Expansion expansion;
    Emitter emitter;
    int variables;     /* so far; the first are the point */
    Assignment *queue; /* of the function that is being written */
    int queued;
} FormWriter;

/* The next `count` variables, as the entries of an array. nullptr if memory ran out. */
static int *add_array(FormWriter *self, const char *array, int count) {
    int *nodes = NEW(self->arena, int, count);
    for (int i = 0; nodes && i < count; i++) {
        nodes[i] = graph_leaf(&self->graph, OP_VARIABLE, self->variables++);
        emit_source(&self->emitter, nodes[i], text_format(self->arena, "%s[%d]", array, i));
    }
    return nodes;
}

/* A `per run` param is calculated from theta and its random effect. The others are read. */
static void add_variables(FormWriter *self) {
    const System *system = &self->system;
    const int *x = add_array(self, "x", latent_count(system));
    emit_source(&self->emitter, graph_leaf(&self->graph, OP_VARIABLE, self->variables++), "t");
    const int *u = add_array(self, "u", system->input_count);
    add_array(self, "d", system->dose_columns.count);
    int *params = add_array(self, "m->params", system->param_count);
    if (self->arena->failed) return;
    self->expansion.params = params;
    for (int i = 0; i < system->state_count; i++)
        emit_name(&self->emitter, x[i], 'x', i, system->states[i].name);
    for (int i = 0; i < system->input_count; i++)
        emit_name(&self->emitter, u[i], 'u', i, system->inputs[i].name);
    for (int p = 0; p < system->param_count; p++) {
        if (system->params[p].effect != NONE) params[p] = NO_NODE;
        emit_name(&self->emitter, expand_param(&self->expansion, p), 'p', p,
                  system->params[p].name);
    }
}

/* From here on, the switches are held in `modes`; or with nullptr, they jump freely. */
static void hold_switches(FormWriter *self, const int *modes) {
    self->expansion.modes = modes;
    expansion_restart(&self->expansion);
    for (int d = 0; d < self->system.definition_count; d++) {
        const Definition *definition = self->system.definitions + d;
        int node = expand(&self->expansion, definition->value);
        if (node_at(&self->graph, node)->op > OP_THETA)
            emit_name(&self->emitter, node, 'l', d, definition->name);
    }
}

static void assign(FormWriter *self, const char *array, int index, int node) {
    (void)PUSH(self->arena, self->queue, self->queued,
               (Assignment){text_format(self->arena, "%s[%d]", array, index), node});
}

static void write_queue(FormWriter *self, const char *indent) {
    emit_assignments(&self->emitter, self->text, indent, self->queue, self->queued);
    self->queued = 0;
}

/* Every function takes a member and a point, and then the `parameters`, which it may not all use.
 */
static void open_function(FormWriter *self, const char *name, const char *parameters,
                          const char *unused) {
    text_add(self->text,
             "static void %s_%s(const Member *m, double t, const double *x, const double *u,\n"
             "        %s) {\n    (void)m, (void)t, (void)x, (void)u, %s;\n",
             self->emitter.prefix, name, parameters, unused);
}

static void close_function(FormWriter *self) {
    write_queue(self, "    ");
    text_add(self->text, "}\n\n");
}

static int rate_of(FormWriter *self, int latent) {
    return latent < self->system.state_count
               ? expand(&self->expansion, self->system.states[latent].rate)
               : ZERO;
}

static void write_field(FormWriter *self) {
    open_function(self, "field", "double *dx, double *y", "(void)y");
    for (int i = 0; i < latent_count(&self->system); i++)
        assign(self, "dx", i, rate_of(self, i));
    for (int j = 0; j < self->system.output_count; j++)
        assign(self, "y", j, expand(&self->expansion, self->system.outputs[j].value));
    close_function(self);
}

static void write_jacobian(FormWriter *self) {
    int n = self->system.state_count, *rates = NEW(self->arena, int, n);
    if (!rates) return;
    for (int i = 0; i < n; i++)
        rates[i] = rate_of(self, i);
    SparseJacobian jacobian =
        graph_jacobian(&self->graph, rates, n, latent_count(&self->system), false);
    open_function(self, "jacobian", "long row, double *jacobian", "(void)row, (void)jacobian");
    for (int i = 0; i < n && !self->arena->failed; i++)
        for (int e = jacobian.first[i]; e < jacobian.first[i + 1]; e++)
            (void)PUSH(
                self->arena, self->queue, self->queued,
                (Assignment){text_format(self->arena, "jacobian[%d * row + %d]", i,
                                         node_at(&self->graph, jacobian.at[e].source)->index),
                             jacobian.at[e].slope});
    close_function(self);
}

static void write_resets(FormWriter *self) {
    Text list = {.arena = self->arena};
    open_function(self, "reset", "int event, double *next", "(void)event, (void)next");
    for (int e = 0; e < self->system.event_count; e++) {
        const Event *event = self->system.events + e;
        text_add(&list, "{%d, %d, %d}, ", event->from_start, event->joins, event->undoable);
        text_add(self->text, "    if (event == %d) {\n", e);
        for (int i = 0; i < event->reset_count; i++)
            assign(self, "next", event->resets[i].state,
                   expand(&self->expansion, event->resets[i].value));
        write_queue(self, "        ");
        text_add(self->text, "    }\n");
    }
    close_function(self);
    text_add(self->text, "static const Event %s_events[] = {%s{0, 0, 0}};\n\n",
             self->emitter.prefix, text_string(&list));
}

static void write_doses(FormWriter *self) {
    const System *system = &self->system;
    Text list = {.arena = self->arena};
    open_function(self, "dose", "const double *d, int dose, double *parts", "(void)d");
    for (int k = 0; k < system->dose_count; k++) {
        const Dose *dose = system->doses + k;
        const int parts[] = {dose->amount, dose->lag, dose->duration};
        bool *reads = NEW(self->arena, bool, system->dose_columns.count);
        if ((self->arena->failed |= !reads || !system_mark_leaves(system, *parts, OP_DOSE, reads)))
            return;
        text_add(&list, "    {%d, \"", dose->state);
        for (int i = 0; i < system->dose_columns.count; i++)
            text_add(&list, "%d", reads[i]);
        text_add(&list, "\"},\n");
        text_add(self->text, "    if (dose == %d) {\n", k);
        for (int i = 0; i < COUNT_OF(parts); i++)
            assign(self, "parts", i,
                   parts[i] == NO_NODE ? ZERO : expand(&self->expansion, parts[i]));
        write_queue(self, "        ");
        text_add(self->text, "    }\n");
    }
    close_function(self);
    text_add(self->text, "static const Dose %s_doses[] = {\n%s};\n\n", self->emitter.prefix,
             text_string(&list));
}

static void write_tangent(FormWriter *self) {
    const System *system = &self->system;
    int size = point_size(system) + system->dose_columns.count + system->param_count;
    const int *velocities = add_array(self, "velocity", size);
    open_function(self, "tangent", "const double *velocity, double *dx, double *dy",
                  "(void)velocity, (void)dy");
    for (int i = 0; velocities && i < latent_count(system); i++)
        assign(self, "dx", i, graph_velocity(&self->graph, rate_of(self, i), velocities, size));
    for (int j = 0; velocities && j < system->output_count; j++)
        assign(self, "dy", j,
               graph_velocity(&self->graph, expand(&self->expansion, system->outputs[j].value),
                              velocities, size));
    close_function(self);
}

static void write_flow(FormWriter *self) {
    const System *system = &self->system;
    open_function(self, "flow", "const double *modes, double *dx, double *guards, double *truths",
                  "(void)modes, (void)guards, (void)truths");
    for (int i = 0; i < latent_count(system); i++)
        assign(self, "dx", i, rate_of(self, i));
    for (int k = 0; k < system->switch_count; k++) {
        expand(&self->expansion, system->switches[k]);
        assign(self, "guards", k, self->expansion.guards[k].argument);
    }
    for (int e = 0; e < system->event_count; e++)
        assign(self, "truths", e, expand(&self->expansion, system->events[e].condition));
    close_function(self);
}

static void write_speeds(FormWriter *self) {
    int size = point_size(&self->system);
    const int *velocities = add_array(self, "velocity", size);
    open_function(self, "speeds", "const double *modes, const double *velocity, double *speeds",
                  "(void)modes, (void)velocity, (void)speeds");
    for (int k = 0; velocities && k < self->system.switch_count; k++)
        assign(self, "speeds", k,
               graph_velocity(&self->graph, self->expansion.guards[k].argument, velocities, size));
    close_function(self);
}

/* This moves the expansion's point, so it comes last. */
static void write_starts(FormWriter *self) {
    open_function(self, "begin", "double *next", "(void)next");
    expand_starts(&self->expansion, NO_NODE);
    for (int i = 0; i < self->system.state_count; i++)
        if (self->system.states[i].start != NO_NODE)
            assign(self, "next", i, self->expansion.point[i]);
    close_function(self);
}

/* The system's switches, and then the bounds. Returns their number. */
static int write_switches(FormWriter *self) {
    static const char *const KINDS[] = {
        [OP_SIGN] = "SIGN", [OP_FLOOR] = "FLOOR", [OP_STEP] = "STEP", [OP_POSITIVE] = "POSITIVE"};
    const System *system = &self->system;
    int count = system->switch_count;
    text_add(self->text, "static const Switch %s_switches[] = {\n", self->emitter.prefix);
    for (int k = 0; k < system->switch_count && !self->arena->failed; k++)
        text_add(self->text, "    {%s, %d, -1, 0, 0}, /* %s */\n",
                 KINDS[self->expansion.guards[k].op],
                 op_has_corners(node_at(&system->graph, system->switches[k])->op),
                 c_comment(self->arena, expression_text(self->arena, system, system->switches[k])));
    for (int i = 0; i < system->state_count; i++)
        for (int side = 1; side >= -1; side -= 2) {
            double bound = side > 0 ? system->states[i].bounds.low : system->states[i].bounds.high;
            if (isinf(bound)) continue;
            text_add(self->text, "    {STEP, 0, %d, %s, %d},\n", i, c_number(bound).text, side);
            count++;
        }
    text_add(self->text, "    {STEP, 0, -1, 0, 0} /* as C has no empty arrays */\n};\n");
    return count;
}

static int write_structure(FormWriter *self, bool switched, bool tangent) {
    const System *system = &self->system;
    const char *name = self->emitter.prefix;
    int switches = write_switches(self);
    text_add(self->text, "static const State %s_states[] = {\n", name);
    for (int i = 0; i < latent_count(system); i++)
        text_add(self->text, "    {%s, %s, %d, %d, %g, %d},\n",
                 c_number(latent_bounds(system, i).low).text,
                 c_number(latent_bounds(system, i).high).text, latent_output(system, i),
                 velocity_column(self->model, i), start_looseness(system, i),
                 i >= system->state_count || system->states[i].start != NO_NODE);
    text_add(
        self->text,
        "};\nstatic const Form %s = {\n    .count = %d, .param_count = %d, .switch_count = %d, "
        ".event_count = %d, .dose_count = %d,\n    .steady = %d, .start_time = %s",
        name, latent_count(system), system->param_count, switches, system->event_count,
        system->dose_count, system->steady, c_number(system->start_time).text);
    const struct {
        const char *name;
        bool present;
    } parts[] = {{"states", true},
                 {"switches", true},
                 {"field", true},
                 {"jacobian", true},
                 {"begin", true},
                 {"flow", switched},
                 {"speeds", switched},
                 {"reset", switched},
                 {"events", switched},
                 {"dose", system->dose_count},
                 {"doses", system->dose_count},
                 {"tangent", tangent},
                 {"encode", self->model->architecture.encoder_rows}};
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].present)
            text_add(self->text, ",\n    .%s = %s_%s", parts[i].name, name, parts[i].name);
    text_add(self->text, "};\n\n");
    return switches;
}

/* A caller may move any input within a step, so a switch on a held one is sought too. */
static bool copy_system(FormWriter *self) {
    self->system = system_draft(self->arena, &self->model->system);
    for (int i = 0; !self->arena->failed && i < self->system.input_count; i++)
        self->system.inputs[i].interpolation = INPUT_SMOOTH;
    self->arena->failed |= !system_complete(&self->system, &(Error){});
    return !self->arena->failed;
}

int write_form(Text *text, CLibrary *library, const Model *model, const char *name, bool tangent) {
    FormWriter self = {text, model, text->arena, .graph = graph_new(text->arena)};
    Text equations = {.arena = self.arena};
    if (!copy_system(&self)) return 0;
    bool switched = self.system.switch_count || self.system.event_count;
    self.expansion = expansion_new(&self.graph, &self.system, model->params_at);
    self.emitter = (Emitter){&self.graph, model->networks, name, "m->weights", .library = library};
    add_variables(&self);
    const int *modes = add_array(&self, "modes", self.system.switch_count);
    if (self.arena->failed) return 0;
    print_system(&equations, &model->system, nullptr);
    text_add(text, "/* The equations:\n *   %s\n */\n\n",
             c_comment(self.arena, text_string(&equations)));
    hold_switches(&self, nullptr);
    write_field(&self);
    write_jacobian(&self);
    if (tangent) write_tangent(&self);
    if (self.system.dose_count) write_doses(&self);
    if (switched) {
        write_resets(&self);
        hold_switches(&self, modes);
        write_flow(&self);
        write_speeds(&self);
        hold_switches(&self, nullptr);
    }
    write_starts(&self);
    if (model->architecture.encoder_rows) write_encoder(text, library, model, name);
    return write_structure(&self, switched, tangent);
}
