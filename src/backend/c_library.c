#include "backend/c_library.h"

#include "backend/c_syntax.h"
#include "base/numbers.h"

static const char LAYER[] = {
#embed "templates/layer.c.in"
    , 0};

static const char LOOKUP[] = {
#embed "templates/lookup.c.in"
    , 0};

static const char *const ACTIVATIONS[] = {
    [ACTIVATION_SWISH] = "SWISH", [ACTIVATION_TANH] = "TANH", [ACTIVATION_RELU] = "RELU"};

static bool is_new(CLibrary *library, const char *name) {
    Arena *arena = library->text.arena;
    return names_find(library->defined, name) < 0 &&
           names_add(arena, &library->defined, text_format(arena, "%s", name));
}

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
                 "        dx%d[%d + i] = joined%d[i] == by;\n    }\n",
                 layer->joined_count, l, hidden, l, l, hidden, l);
    }
    text_add(text, "    layer(w + %d, %d, %d, %s, x%d, by < 0 ? NULL : dx%d, ", layer->weights,
             layer->inputs, layer->outputs, last ? "LINEAR" : ACTIVATIONS[network->activation], l,
             l);
    if (last)
        text_add(text, "out, slopes);\n");
    else
        text_add(text, "x%d, dx%d);\n", l + 1, l + 1);
}

static void write_layers(Text *text, const char *name, const Network *network) {
    text_add(text,
             "/* In standard units. The slopes are by the feature `by`, unless that is -1. */\n"
             "static void %s_layers(const double *w, const double *z, int by, double *out, "
             "double *slopes) {\n",
             name);
    for (int l = 0; l < network->layer_count; l++) {
        int room = max_int(network->layers[l].inputs, 1);
        text_add(text, "    double x%d[%d] = {0}, dx%d[%d] = {0};\n", l, room, l, room);
    }
    text_add(text, "    (void)z;\n");
    for (int l = 0; l < network->layer_count; l++)
        write_layer(text, network, l);
    text_add(text, "}\n\n");
}

void c_define_network(CLibrary *library, const char *name, const Network *network) {
    Text *text = &library->text;
    if (!is_new(library, name)) return;
    if (is_new(library, "layer")) text_add(text, "%s", LAYER);
    write_layers(text, name, network);
    text_add(text,
             "static void %s(const double *w, const double *in, double *out, double *slopes) {\n"
             "    enum { FEATURES = %d, OUTPUTS = %d };\n"
             "    static const double units[][2] = { /* shift and scale */",
             name, network->features, network->outputs);
    for (int i = 0; i < network->features + network->outputs; i++) {
        Affine unit = network->units ? network->units[i] : (Affine){0, 1};
        text_add(text, "\n        {%s, %s},", c_number(unit.shift).text, c_number(unit.scale).text);
    }
    text_add(
        text,
        "\n    };\n    double z[FEATURES + 1] = {0}, column[OUTPUTS];\n"
        "    for (int i = 0; i < FEATURES; i++)\n"
        "        z[i] = (in[i] - units[i][0]) * (1 / units[i][1]);\n"
        "    for (int i = 0; slopes && i < FEATURES; i++) {\n"
        "        %s_layers(w, z, i, out, column);\n"
        "        for (int o = 0; o < OUTPUTS; o++)\n"
        "            slopes[o * FEATURES + i] = column[o] * units[FEATURES + o][1] / units[i][1];\n"
        "    }\n    %s_layers(w, z, -1, out, column);\n"
        "    for (int o = 0; o < OUTPUTS; o++)\n"
        "        out[o] = units[FEATURES + o][0] + units[FEATURES + o][1] * out[o];\n}\n\n",
        name, name);
}

void c_define_table(CLibrary *library, const char *name, const Lookup *table) {
    Text *text = &library->text;
    if (!is_new(library, name)) return;
    if (is_new(library, "look_up")) text_add(text, "%s", LOOKUP);
    text_add(text,
             "static double %s(double x, int slope) {\n    static const double xs[] = ", name);
    c_add_numbers(text, table->x, (size_t)table->count);
    text_add(text, ";\n    static const double ys[] = ");
    c_add_numbers(text, table->y, (size_t)table->count);
    text_add(text, ";\n    return look_up(xs, ys, %d, x, slope);\n}\n\n", table->count);
}
