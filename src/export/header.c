#include "export/header.h"

#include "backend/c_syntax.h"
#include "language/print.h"
#include "model/pade.h"

/* A delay keeps a cubic for each step of its lag, and then joins them. There is room for twice the
 * rows in a lag. Steps with error control, and an importer's, are shorter than rows. */
constexpr int FEWEST_PIECES = 8;
constexpr int PIECES_OF_UNKNOWN_STEPS = 256;
constexpr int MOST_PIECES = 4096;

Variables variables_of(Arena *arena, Bundle bundle) {
    const System *system = &bundle.model->system;
    Variables all = {.doses = system->dose_columns};
    for (const Fitted *fitted = bundle.members; fitted != bundle.members + bundle.count; fitted++) {
        const System *own = &fitted->model->system;
        for (int i = 0; i < latent_count(own); i++)
            names_add(arena, &all.states, stacked_name(arena, bundle, fitted, i));
        for (int p = 0; p < own->param_count; p++)
            names_add(arena, &all.params, member_name(arena, bundle, fitted, own->params[p].name));
    }
    for (int i = 0; i < system->input_count; i++)
        names_add(arena, &all.inputs, system->inputs[i].name);
    for (int j = 0; j < system->output_count; j++)
        names_add(arena, &all.outputs, system->outputs[j].name);
    return all;
}

void write_size(Text *text, Bundle bundle, const char *what, const char *array, Names names) {
    text_add(text, "#define %s_%s %d\n", upper_case(text->arena, bundle.name), what, names.count);
    for (int i = 0; i < names.count; i++)
        text_add(text, "/*   %s[%d]: %s */\n", array, i, c_comment(text->arena, names.at[i]));
}

static double pieces_for(Bundle bundle, bool of_state, double lag) {
    bool fixed = bundle.code.solver != SOLVER_DOPRI;
    double step = fixed ? bundle.code.longest_step : bundle.model->roles.step;
    double pieces = step > 0 ? FEWEST_PIECES + 2 * ceil(lag / step) : 0;
    bool unknown = bundle.fmi || !(step > 0) || (of_state && !fixed);
    return clamp(pieces, unknown ? PIECES_OF_UNKNOWN_STEPS : FEWEST_PIECES, MOST_PIECES);
}

static void write_delays(Text *text, Bundle bundle) {
    Arena *arena = text->arena;
    const char *upper = upper_case(arena, bundle.name);
    Names delays = {};
    double pieces = 3; /* a head, and two to join */
    for (const Fitted *fitted = bundle.members; fitted != bundle.members + bundle.count; fitted++) {
        const System *system = &fitted->model->system;
        const double *lags = member_lags(arena, fitted);
        for (int d = 0; lags && d < system->delay_count; d++) {
            const char *written = expression_text(arena, system, system->delays[d]);
            names_add(arena, &delays,
                      text_format(arena, "%s, whose lag is %g",
                                  member_name(arena, bundle, fitted, written), lags[d]));
            pieces =
                fmax(pieces, pieces_for(bundle, delay_source(system, d)->op == OP_STATE, lags[d]));
        }
    }
    write_size(text, bundle, "DELAYS", "delayed", delays);
    text_add(text, "#ifndef %s_PIECES\n#define %s_PIECES %.0f /* of each delay's past */\n#endif\n",
             upper, upper, pieces);
}

const char *header_sizes(Arena *arena, Bundle bundle, Variables variables) {
    Text text = {.arena = arena};
    const System *system = &bundle.model->system;
    const char *upper = upper_case(arena, bundle.name);
    write_size(&text, bundle, "ORDER", "x", variables.states);
    write_size(&text, bundle, "INPUTS", "u", variables.inputs);
    for (int i = 0; i < system->input_count; i++)
        if (system->inputs[i].interpolation != INPUT_HELD)
            text_add(&text,
                     "/*   u[%d] was fitted as %s between rows, so a step that holds it lags. */\n",
                     i, word_at(INTERPOLATION_NAMES, system->inputs[i].interpolation).text);
    write_size(&text, bundle, "OUTPUTS", "y", variables.outputs);
    write_size(&text, bundle, "DOSES", "d", variables.doses);
    write_size(&text, bundle, "PARAMS", "params", variables.params);
    write_delays(&text, bundle);
    text_add(&text,
             "#define %s_MEMBERS %d\n#define %s_WARMUP %d /* the samples that a start needs */\n",
             upper, bundle.count, upper, bundle.model->starting.warmup);
    if (bundle.code.solver != SOLVER_DOPRI)
        text_add(&text, "#ifndef %s_LONGEST_STEP\n#define %s_LONGEST_STEP %s /* of %s */\n#endif\n",
                 upper, upper, c_number(bundle.code.longest_step).text,
                 word_at(SOLVER_NAMES, bundle.code.solver).text);
    return text_string(&text);
}
