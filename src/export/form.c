#include "export/form.h"

#include "export/formulas.h"
#include "export/syntax.h"
#include "infer/predict.h"
#include "integrate/start.h"

static void write_layer(Text *text, const Network *network, int l) {
    const Layer *layer = network->layers + l;
    int hidden = layer->inputs - layer->joined_count;
    bool last = l + 1 == network->layer_count;
    if (layer->joined_count) {
        text_add(text, "    static const int joined%d[] = {", l);
        for (int i = 0; i < layer->joined_count; i++)
            text_add(text, "%s%d", !i ? "" : i % 20 ? ", " : ",\n        ", layer->joined[i]);
        text_add(text,
                 "};\n    for (int i = 0; i < %d; i++) {\n"
                 "        x%d[%d + i] = z[joined%d[i]];\n"
                 "        dx%d[%d + i] = dz[joined%d[i]];\n    }\n",
                 layer->joined_count, l, hidden, l, l, hidden, l);
    }
    text_add(
        text, "    layer(w + %d, %d, %d, %s, x%d, d_in ? dx%d : NULL, ", layer->weights,
        layer->inputs, layer->outputs,
        last ? "LINEAR"
             : upper_case(text->arena, word_at(ACTIVATION_NAMES, (int)network->activation).text),
        l, l);
    if (last)
        text_add(text, "out, d_out);\n");
    else
        text_add(text, "x%d, dx%d);\n", l + 1, l + 1);
}

/* `units` are those of the features, and then of the outputs. */
static void write_network(Text *text, const Network *network, const Affine *units,
                          const char *name) {
    int features = network->features;
    text_add(text,
             "static void %s(const double *w, const double *in, const double *d_in, double *out, "
             "double *d_out) {\n"
             "    static const double units[][2] = { /* shift and scale */",
             name);
    for (int i = 0; i < features + network->outputs; i++)
        text_add(text, "\n        {%s, %s},", c_number(units[i].shift).text,
                 c_number(units[i].scale).text);
    text_add(text, "\n    };\n    double z[%d], dz[%d];\n", features + 1, features + 1);
    for (int l = 0; l < network->layer_count; l++)
        text_add(text, "    double x%d[%d], dx%d[%d];\n", l, max_int(network->layers[l].inputs, 1),
                 l, max_int(network->layers[l].inputs, 1));
    text_add(text,
             "    for (int i = 0; i < %d; i++) {\n"
             "        z[i] = (in[i] - units[i][0]) * (1 / units[i][1]);\n"
             "        dz[i] = d_in ? d_in[i] / units[i][1] : 0;\n    }\n",
             features);
    for (int l = 0; l < network->layer_count; l++)
        write_layer(text, network, l);
    text_add(text,
             "    for (int o = 0; o < %d; o++) {\n"
             "        out[o] = units[%d + o][0] + units[%d + o][1] * out[o];\n"
             "        d_out[o] *= units[%d + o][1];\n    }\n}\n\n",
             network->outputs, features, features, features);
}

static void write_encoder_network(Text *text, const Model *model, const char *name) {
    const System *system = &model->system;
    Affine *units = NEW(text->arena, Affine, model->encoder.features + model->encoder.outputs),
           *unit = units;
    if (!units) return;
    for (int k = 0; k < model->architecture.encoder_rows; k++) {
        for (int j = 0; j < system->output_count; j++)
            if (model_encoder_reads(model, j)) *unit++ = model->scaling.outputs[j];
        for (int i = 0; i < system->input_count; i++)
            *unit++ = model->scaling.inputs[i];
    }
    for (int i = 0; i < system->state_count; i++) {
        Affine own = model->scaling.states[i];
        if (model_encodes(model, i))
            *unit++ = (Affine){system->states[i].output == NONE ? own.shift : 0, own.scale};
    }
    write_network(text, &model->encoder, units, text_format(text->arena, "%s_encoder", name));
}

static void write_encoder(Text *text, const Model *model, const char *name) {
    const System *system = &model->system;
    write_encoder_network(text, model, name);
    text_add(text,
             "static void %s_encode(const Member *m, const Samples *s, double *x) {\n"
             "    double in[%d], out[%d], d_out[%d], *next = in;\n"
             "    for (int k = 0, row = 0; k < %d; k++) {\n"
             "        const double time = s->t[0] + (k + 1e-6) * %s;\n"
             "        while (row + 1 < s->rows && s->t[row + 1] <= time)\n            row++;\n",
             name, model->encoder.features, model->encoder.outputs, model->encoder.outputs,
             model->architecture.encoder_rows, c_number(model->architecture.encoder_step).text);
    for (int j = 0; j < system->output_count; j++)
        if (model_encoder_reads(model, j))
            text_add(text, "        *next++ = column_at(s, %d, time, %s);\n", j,
                     c_number(model->scaling.outputs[j].shift).text);
    for (int i = 0; i < system->input_count; i++)
        text_add(text, "        *next++ = s->u[row * %d + %d];\n", system->input_count, i);
    text_add(text, "    }\n    %s_encoder(m->weights, in, NULL, out, d_out);\n    (void)x;\n",
             name);
    for (int i = 0, o = 0; i < system->state_count; o += model_encodes(model, i++)) {
        int column = system->states[i].output;
        if (!model_encodes(model, i) || (column != NONE && !model_encoder_reads(model, column)))
            continue;
        text_add(text, "    x[%d] = within(%sout[%d], %s, %s);\n", i,
                 column == NONE ? "" : text_format(text->arena, "x[%d] + ", i), o,
                 c_number(system->states[i].bounds.low).text, c_number(system->states[i].bounds.high).text);
    }
    text_add(text, "}\n\n");
}

static void write_field_and_tangent(Scope scope) {
    const System *system = &scope.model->system;
    Arena *arena = scope.text->arena;
    Assignment assignments[2 * MAX_STATES];
    int count = 0;
    for (int i = 0; i < system->state_count; i++)
        assignments[count++] = (Assignment){system->states[i].rate, text_format(arena, "dx[%d]", i)};
    for (int j = 0; j < system->output_count; j++)
        assignments[count++] = (Assignment){system->outputs[j].value, text_format(arena, "y[%d]", j)};
    text_add(scope.text,
             "static void %s_field(const Member *m, double t, const double *x, const double *u,\n"
             "                        double *dx, double *y) {\n"
             "    (void)m, (void)t, (void)x, (void)u, (void)y;\n",
             scope.form);
    write_values(scope, assignments, count);
    text_add(
        scope.text,
        "}\n\nstatic void %s_tangent(const Member *m, double t, const double *x, const double *u,\n"
        "                          const double *along, double *dx) {\n"
        "    (void)m, (void)t, (void)x, (void)u, (void)along;\n",
        scope.form);
    write_changes(scope, assignments, system->state_count);
    text_add(scope.text, "}\n\n");
}

/* Each line sees the states that those before it have set. */
static void write_start_lines(Scope scope) {
    const System *system = &scope.model->system;
    text_add(scope.text,
             "static void %s_begin(const Member *m, double t, double *x, const double *u) {\n"
             "    (void)m, (void)t, (void)x, (void)u;\n",
             scope.form);
    scope.indent = "        ";
    for (int i = 0; i < system->state_count; i++) {
        if (system->states[i].start == NO_NODE) continue;
        text_add(scope.text, "    {\n");
        write_values(scope, &(Assignment){system->states[i].start, "const double start"}, 1);
        text_add(scope.text, "        x[%d] = within(start, %s, %s);\n    }\n", i,
                 c_number(system->states[i].bounds.low).text, c_number(system->states[i].bounds.high).text);
    }
    text_add(scope.text, "}\n\n");
}

/* A `let` that nothing reads may hold a net that nothing calls. */
static void write_networks(Text *text, const Model *model, const char *name, const char *callers) {
    const Affine *units = model->scaling.nets;
    for (int n = 0; n < model->system.net_count; n++) {
        const char *function = text_format(text->arena, "%s_net%d", name, n + 1);
        if (strstr(callers, text_format(text->arena, " %s(", function)))
            write_network(text, model->networks + n, units, function);
        units += model->networks[n].features + model->networks[n].outputs;
    }
}

void write_form(Text *text, const Model *model, const char *name) {
    const System *system = &model->system;
    Text functions = {.arena = text->arena};
    bool encodes = model->architecture.encoder_rows;
    write_field_and_tangent((Scope){&functions, model, name, "    "});
    write_start_lines((Scope){&functions, model, name, "    "});
    text_add(text, "/* The equations:\n *   %s\n */\n\n", c_comment(text->arena, model->text));
    write_networks(text, model, name, text_string(&functions));
    text_add(text, "%s", text_string(&functions));
    if (encodes) write_encoder(text, model, name);
    text_add(text, "static const State %s_about[] = {\n", name);
    for (const State *state = system->states; state != system->states + system->state_count; state++)
        text_add(text, "    {%s, %s, %d, %d, %g},\n", c_number(state->bounds.low).text,
                 c_number(state->bounds.high).text, state->output,
                 velocity_column(model, (int)(state - system->states)), start_looseness(state));
    text_add(text,
             "};\nstatic const Form %s = {%d, %s_about, %s_field, %s_tangent, %s_begin, %s%s};\n\n",
             name, system->state_count, name, name, name, name, encodes ? name : "NULL",
             encodes ? "_encode" : "");
}
