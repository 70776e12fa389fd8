#include "export/form.h"

#include "backend/c_syntax.h"
#include "backend/emit_c.h"
#include "export/band.h"
#include "export/encoder.h"
#include "graph/derivative.h"
#include "infer/predict.h"
#include "integrate/start.h"
#include "language/print.h"
#include "model/pade.h"
#include "system/expand.h"

constexpr int ENTRIES_PER_LINE = 10;
constexpr int MOST_PARTS = 7;

typedef struct {
    Text *text;
    const Model *model;
    FormKind kind;
    Arena *arena;
    System system;
    Graph graph;
    Expansion expansion;
    Emitter emitter;
    int variables;     /* so far; the first are the point */
    Assignment *queue; /* of the function that is being written */
    int queued;
    int moving, differentiated; /* the variables up to the delayed values, and to the params */
    Entry *entries;
    int entry_count;
} FormWriter;

/* The next `count` variables, as an array's entries from `first` on. nullptr if memory ran out. */
static int *add_array(FormWriter *self, const char *array, int first, int count) {
    int *nodes = NEW(self->arena, int, count);
    for (int i = 0; nodes && i < count; i++) {
        nodes[i] = graph_leaf(&self->graph, OP_VARIABLE, self->variables++);
        emit_source(&self->emitter, nodes[i], text_format(self->arena, "%s[%d]", array, first + i));
    }
    return nodes;
}

/* They are [x | t | inputs | delayed values | params | the rest]. A `per run` param is calculated
 * from theta and its random effect. The others are read. */
static void add_variables(FormWriter *self) {
    const System *system = &self->system;
    int inputs = system->input_count, delays = system->delay_count;
    const int *x = add_array(self, "x", 0, latent_count(system));
    emit_source(&self->emitter, graph_leaf(&self->graph, OP_VARIABLE, self->variables++), "t");
    const int *u = add_array(self, "u", 0, inputs);
    int *delayed = add_array(self, "u", inputs, delays);
    self->moving = self->variables;
    int *params = add_array(self, "m->params", 0, system->param_count);
    self->differentiated = self->variables;
    const int *known = add_array(self, "u", inputs + delays, delays),
              *d = add_array(self, "d", 0, system->dose_columns.count);
    if (self->arena->failed) return;
    for (int i = 0; i < system->dose_columns.count; i++)
        self->expansion.point[point_size(system) + i] = d[i];
    for (int i = 0; i < delays; i++) {
        const Node *source = delay_source(system, i);
        delayed[i] = graph_if(&self->graph, known[i], delayed[i],
                              (source->op == OP_STATE ? x : u)[source->index]);
    }
    self->expansion.params = params;
    self->expansion.delayed = delayed;
    for (int i = 0; self->kind == FORM_MEMBER && i < system->state_count; i++)
        emit_name(&self->emitter, x[i], 'x', i, system->states[i].name);
    for (int i = 0; i < inputs; i++)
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

static void write_rates_and_outputs(FormWriter *self) {
    open_function(self, "rates", "double *dx", "(void)dx");
    for (int i = 0; i < latent_count(&self->system); i++)
        assign(self, "dx", i, rate_of(self, i));
    close_function(self);
    open_function(self, "outputs", "double *y", "(void)y");
    for (int j = 0; j < self->system.output_count; j++)
        assign(self, "y", j, expand(&self->expansion, self->system.outputs[j].value));
    close_function(self);
}

static void write_slopes(FormWriter *self) {
    int n = latent_count(&self->system), outputs = self->system.output_count;
    int rows = self->kind == FORM_MEMBER   ? n + outputs
               : self->kind == FORM_FILTER ? n
                                           : 0,
        *roots = NEW(self->arena, int, rows);
    if (!roots) return;
    for (int i = 0; i < rows; i++)
        roots[i] =
            i < n ? rate_of(self, i) : expand(&self->expansion, self->system.outputs[i - n].value);
    SparseJacobian jacobian = graph_jacobian(
        &self->graph, roots, rows, self->kind == FORM_MEMBER ? self->differentiated : n, false);
    open_function(self, "slopes", "double *entries", "(void)entries");
    for (int i = 0; i < rows && !self->arena->failed; i++)
        for (int e = jacobian.first[i]; e < jacobian.first[i + 1]; e++) {
            assign(self, "entries", self->entry_count, jacobian.at[e].slope);
            (void)PUSH(self->arena, self->entries, self->entry_count,
                       (Entry){i, node_at(&self->graph, jacobian.at[e].source)->index});
        }
    close_function(self);
    text_add(self->text, "static const Entry %s_entries[] = {", self->emitter.prefix);
    for (int e = 0; e < self->entry_count; e++)
        text_add(self->text, "%s{%d, %d},", e % ENTRIES_PER_LINE ? " " : "\n    ",
                 self->entries[e].row, self->entries[e].column);
    text_add(self->text, " {0, 0}};\n\n");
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

static void write_delays(FormWriter *self) {
    const System *system = &self->system;
    open_function(self, "lags", "double *lags", "(void)lags");
    for (int d = 0; d < system->delay_count; d++)
        assign(self, "lags", d,
               expand(&self->expansion, node_at(&system->graph, system->delays[d])->b));
    close_function(self);
    text_add(self->text, "static const Delay %s_delays[] = {\n", self->emitter.prefix);
    for (int d = 0; d < system->delay_count; d++) {
        const Node *source = delay_source(system, d);
        text_add(self->text, source->op == OP_STATE ? "    {%d, -1},\n" : "    {-1, %d},\n",
                 source->index);
    }
    text_add(self->text, "};\n\n");
}

static void write_rests(FormWriter *self) {
    open_function(self, "rests", "double *truth", "(void)truth");
    assign(self, "truth", 0, expand(&self->expansion, self->system.rests));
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
    int size = self->moving;
    const int *velocities = add_array(self, "velocity", 0, size);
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
        text_add(
            self->text, "    {%s, %d, -1, 0, 0}, /* %s */\n", KINDS[self->expansion.guards[k].op],
            op_has_corners(node_at(&system->graph, system->switches[k])->op),
            self->kind == FORM_MEMBER
                ? c_comment(self->arena, expression_text(self->arena, system, system->switches[k]))
                : "the filter's");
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

/* Returns the Jacobian's band. */
static int write_states(FormWriter *self) {
    const System *system = &self->system;
    int n = latent_count(system), *places = NEW(self->arena, int, n),
        band = order_in_band(self->arena, self->entries, self->entry_count, n, places);
    text_add(self->text, "static const State %s_states[] = {\n", self->emitter.prefix);
    for (int i = 0; !self->arena->failed && i < n; i++)
        text_add(self->text, "    {%s, %s, %d, %d, %g, %d, %d},\n",
                 c_number(latent_bounds(system, i).low).text,
                 c_number(latent_bounds(system, i).high).text, latent_output(system, i),
                 velocity_column(self->model, i), start_looseness(system, i),
                 i >= system->state_count || system->states[i].start != NO_NODE, places[i]);
    text_add(self->text, "};\n");
    return band;
}

static FormSizes write_structure(FormWriter *self, bool switched) {
    const System *system = &self->system;
    const char *name = self->emitter.prefix;
    FormSizes sizes = {latent_count(system), write_switches(self), system->event_count,
                       system->delay_count, self->entry_count};
    sizes.band = write_states(self);
    text_add(self->text,
             "static const Form %s = {\n    .count = %d, .output_count = %d, .param_count = %d, "
             ".switch_count = %d, .event_count = %d,\n    .dose_count = %d, .delay_count = %d, "
             ".entry_count = %d, .steady = %d, .band = %d, .start_time = %s",
             name, sizes.latents, system->output_count, system->param_count, sizes.switches,
             sizes.events, system->dose_count, sizes.delays, sizes.entries, system->steady,
             sizes.band, c_number(system->start_time).text);
    const struct {
        bool present;
        const char *names[MOST_PARTS + 1];
    } parts[] = {{true, {"states", "switches", "entries", "rates", "outputs", "slopes", "begin"}},
                 {switched, {"flow", "speeds", "reset", "events"}},
                 {system->dose_count, {"dose", "doses"}},
                 {system->delay_count, {"lags", "delays"}},
                 {system->rests != NO_NODE, {"rests"}},
                 {self->model->architecture.encoder_rows, {"encode"}}};
    for (int i = 0; i < COUNT_OF(parts); i++)
        for (const char *const *part = parts[i].names; parts[i].present && *part; part++)
            text_add(self->text, ",\n    .%s = %s_%s", *part, name, *part);
    text_add(self->text, "};\n\n");
    return sizes;
}

/* A caller may move any input within a step, so a switch on a held one is sought too. */
static bool copy_system(FormWriter *self) {
    self->system = system_draft(self->arena, &self->model->system);
    for (int i = 0; !self->arena->failed && i < self->system.input_count; i++)
        self->system.inputs[i].interpolation = INPUT_SMOOTH;
    self->arena->failed |= !system_complete(&self->system, &(Error){});
    return !self->arena->failed;
}

FormSizes write_form(Text *text, CLibrary *library, const Model *model, const char *name,
                     FormKind kind) {
    FormWriter self = {text, model, kind, text->arena, .graph = graph_new(text->arena)};
    Text equations = {.arena = self.arena};
    if (!copy_system(&self)) return (FormSizes){};
    bool switched = self.system.switch_count || self.system.event_count;
    self.expansion = expansion_new(&self.graph, &self.system, model->params_at);
    self.emitter = (Emitter){&self.graph, model->networks, name, "m->weights", .library = library};
    add_variables(&self);
    const int *modes = add_array(&self, "modes", 0, self.system.switch_count);
    if (self.arena->failed) return (FormSizes){};
    if (kind == FORM_MEMBER) {
        print_system(&equations, &model->system, nullptr);
        text_add(text, "/* The equations:\n *   %s\n */\n\n",
                 c_comment(self.arena, text_string(&equations)));
    }
    hold_switches(&self, nullptr);
    write_rates_and_outputs(&self);
    write_slopes(&self);
    if (self.system.dose_count) write_doses(&self);
    if (self.system.delay_count) write_delays(&self);
    if (self.system.rests != NO_NODE) write_rests(&self);
    if (switched) {
        write_resets(&self);
        hold_switches(&self, modes);
        write_flow(&self);
        write_speeds(&self);
        hold_switches(&self, nullptr);
    }
    write_starts(&self);
    if (model->architecture.encoder_rows) write_encoder(text, library, model, name);
    return write_structure(&self, switched);
}
