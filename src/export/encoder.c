#include "export/encoder.h"

#include "backend/c_syntax.h"

/* It takes the samples in their own units, and gives hidden states, or changes to measured ones. */
static void define_network(CLibrary *library, const Model *model, const char *name) {
    const System *system = &model->system;
    Network network = *model_encoder(model);
    Affine *unit = NEW(library->text.arena, Affine, network.features + network.outputs);
    network.units = unit;
    if (!unit) return;
    for (int k = 0; k < model->architecture.encoder_rows; k++) {
        for (int j = 0; j < system->output_count; j++)
            if (model_encoder_reads(model, j)) *unit++ = model->scaling.outputs[j];
        for (int i = 0; i < system->input_count; i++)
            *unit++ = model->scaling.inputs[i];
    }
    for (int i = 0; i < latent_count(system); i++) {
        Affine own = model->scaling.states[i];
        if (model_encodes(model, i))
            *unit++ = (Affine){latent_output(system, i) == NONE ? own.shift : 0, own.scale};
    }
    c_define_network(library, name, &network);
}

void write_encoder(Text *text, CLibrary *library, const Model *model, const char *form) {
    const System *system = &model->system;
    define_network(library, model, text_format(text->arena, "%s_encoder", form));
    text_add(text,
             "static void %s_encode(const Member *m, const Samples *s, double *x) {\n"
             "    double in[%d], out[%d], *next = in;\n"
             "    for (int k = 0, row = 0; k < %d; k++) {\n"
             "        const double time = s->t[0] + ((double)k + BY_PRECISION(1e-6, 1e-2)) * %s;\n"
             "        while (row + 1 < s->rows && s->t[row + 1] <= time)\n            row++;\n",
             form, model_encoder(model)->features, model_encoder(model)->outputs,
             model->architecture.encoder_rows, c_number(model->architecture.encoder_step).text);
    for (int j = 0; j < system->output_count; j++)
        if (model_encoder_reads(model, j))
            text_add(text, "        *next++ = column_at(s, %d, time, %s);\n", j,
                     c_number(model->scaling.outputs[j].shift).text);
    for (int i = 0; i < system->input_count; i++)
        text_add(text, "        *next++ = s->u[row * %d + %d];\n", system->input_count, i);
    text_add(text, "    }\n    %s_encoder(m->weights, in, out, NULL);\n    (void)x;\n", form);
    for (int i = 0, o = 0; i < latent_count(system); o += model_encodes(model, i++)) {
        int column = latent_output(system, i);
        Bounds bounds = latent_bounds(system, i);
        if (!model_encodes(model, i) || (column != NONE && !model_encoder_reads(model, column)))
            continue;
        text_add(text, "    x[%d] = within(%sout[%d], %s, %s);\n", i,
                 column == NONE ? "" : text_format(text->arena, "x[%d] + ", i), o,
                 c_number(bounds.low).text, c_number(bounds.high).text);
    }
    text_add(text, "}\n\n");
}
