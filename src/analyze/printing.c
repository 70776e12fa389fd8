/* An analysis as text, and as JSON. */
#include "analyze/analysis.h"

#include "base/json.h"

#include <string.h>

/* Larger matrices are only in the JSON. */
constexpr int MOST_PRINTED_STATES = 64;

/* A, B, C or D within the Jacobian of [rates | outputs] by [latents | t | inputs]. */
typedef struct {
    const char *name;
    int first_row, rows, first_column, columns;
} Block;

static Block block_at(const Dynamics *dynamics, int index) {
    const System *system = &dynamics->fitted.model->system;
    static const char *const NAMES[] = {"A", "B", "C", "D"};
    bool outputs = index / 2, inputs = index % 2;
    return (Block){NAMES[index], outputs * latent_count(system),
                   outputs ? system->output_count : dynamics->states,
                   inputs * (latent_count(system) + 1),
                   inputs ? system->input_count : dynamics->states};
}

static const Quantity *block_row(const Dynamics *dynamics, const OperatingPoint *at, Block block,
                                 int row) {
    return at->jacobian + (block.first_row + row) * point_size(&dynamics->fitted.model->system) +
           block.first_column;
}

static Phrase shown(Quantity quantity) {
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, quantity.spread > 0 ? "%.6g (\u00b1%.2g)" : "%.6g",
             quantity.value + 0., quantity.spread);
    return phrase;
}

static void print_point(const Dynamics *dynamics, const OperatingPoint *at, FILE *stream) {
    const System *system = &dynamics->fitted.model->system;
    for (int i = 0; i < dynamics->states; i++)
        fprintf(stream, "%s%s = %s", i ? ", " : "    at ", system->states[i].name,
                shown(at->point[i]).text);
    for (int j = 0; j < system->output_count; j++)
        if (system->outputs[j].state == NONE)
            fprintf(stream, ", %s = %s", system->outputs[j].name, shown(at->outputs[j]).text);
    for (int i = 0; i < dynamics->states; i++) {
        if (at->imaginary[i].value < 0) continue;
        fprintf(stream, "%s%s", i ? ", " : "\n    eigenvalues ", shown(at->real[i]).text);
        if (at->imaginary[i].value > 0)
            fprintf(stream, " \u00b1 %s i", shown(at->imaginary[i]).text);
    }
    fputc('\n', stream);
}

static void print_blocks(const Dynamics *dynamics, const OperatingPoint *at, FILE *stream) {
    if (dynamics->states > MOST_PRINTED_STATES) {
        fputs("    The matrices are large: --json gives them.\n", stream);
        return;
    }
    for (int b = 0; b < 4; b++) {
        Block block = block_at(dynamics, b);
        for (int row = 0; row < block.rows && block.columns; row++) {
            fprintf(stream, "    %s", row ? " " : block.name);
            for (int c = 0; c < block.columns; c++) {
                Phrase cell = shown(block_row(dynamics, at, block, row)[c]);
                fprintf(stream, " %*s",
                        (dynamics->fitted.of > 1 ? 24 : 12) + (strchr(cell.text, '(') != nullptr),
                        cell.text);
            }
            fputc('\n', stream);
        }
    }
}

static void print_exponents(const Analysis *analysis, FILE *stream) {
    const Dynamics *dynamics = analysis->chosen;
    if (isnan(analysis->exponents->value)) {
        fprintf(stream, "\nNo Lyapunov exponents: the solutions %s.\n",
                dynamics->chatters ? "switch ever faster" : "do not stay bounded");
        return;
    }
    fputc('\n', stream);
    if (dynamics->states > MOST_EXPONENTS) fprintf(stream, "The %d largest ", MOST_EXPONENTS);
    fprintf(stream, "Lyapunov exponents, over a time of %.3g:\n", dynamics->duration);
    for (int i = 0; i < exponent_count(dynamics); i++)
        fprintf(stream, "%s%s", i ? ", " : "    ", shown(analysis->exponents[i]).text);
    fputc('\n', stream);
}

void analysis_print(const Analysis *analysis, FILE *stream) {
    const Dynamics *dynamics = analysis->chosen;
    const System *system = &dynamics->fitted.model->system;
    int found = dynamics->equilibrium_count, members = dynamics->fitted.of;
    if (members > 1)
        fprintf(stream, "Member %d of %d, with the members' standard deviation in brackets.\n",
                dynamics->fitted.number, members);
    for (int i = 0; i < system->input_count; i++)
        fprintf(stream, "The input %s is held at %.6g.\n", system->inputs[i].name,
                dynamics->usual[latent_count(system) + 1 + i]);
    if (system_uses_time(system))
        fprintf(stream, "Equilibria are those of the field at t = %.6g.\n",
                dynamics->usual[latent_count(system)]);
    fprintf(stream, "\nEquilibria %s:%s\n",
            model_is_fitted(dynamics->fitted.model) ? "within the range of the data"
                                                    : "near the runs",
            !found                     ? " none"
            : found == MOST_EQUILIBRIA ? " these, and perhaps more"
                                       : "");
    for (const OperatingPoint *at = analysis->equilibria; at != analysis->equilibria + found;
         at++) {
        fprintf(stream, members > 1 ? "  %s, in %d of the members\n" : "  %s\n", at->stability,
                at->members);
        print_point(dynamics, at, stream);
    }
    fputs("\nLinearisation, x' = A x + B u and y = C x + D u:\n", stream);
    print_point(dynamics, &analysis->linearised, stream);
    print_blocks(dynamics, &analysis->linearised, stream);
    print_exponents(analysis, stream);
}

/* ---- JSON ---- */

static json_t *part(Quantity quantity, bool spread) {
    return json_number(spread ? quantity.spread : quantity.value);
}

static json_t *list(const Quantity *quantities, int count, bool spread) {
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        array = json_with_item(array, part(quantities[i], spread));
    return array;
}

/* The values, or their spreads in the same shape. */
static json_t *point_numbers(const Dynamics *dynamics, const OperatingPoint *at, bool blocks,
                             bool spread) {
    const System *system = &dynamics->fitted.model->system;
    json_t *state = json_object(), *outputs = json_object(), *eigenvalues = json_array();
    for (int i = 0; i < dynamics->states; i++) {
        state = json_with_key(state, system->states[i].name, part(at->point[i], spread));
        eigenvalues =
            json_with_item(eigenvalues, json_pack("{so so}", "real", part(at->real[i], spread),
                                                  "imag", part(at->imaginary[i], spread)));
    }
    for (int j = 0; j < system->output_count; j++)
        outputs = json_with_key(outputs, system->outputs[j].name, part(at->outputs[j], spread));
    json_t *json =
        json_pack("{so so so}", "state", state, "outputs", outputs, "eigenvalues", eigenvalues);
    for (int b = 0; blocks && b < 4; b++) {
        Block block = block_at(dynamics, b);
        json_t *matrix = json_array();
        for (int row = 0; row < block.rows; row++)
            matrix = json_with_item(
                matrix, list(block_row(dynamics, at, block, row), block.columns, spread));
        json = json_with_key(json, block.name, matrix);
    }
    return json;
}

static json_t *point_json(const Dynamics *dynamics, const OperatingPoint *at, bool blocks) {
    json_t *json = point_numbers(dynamics, at, blocks, false);
    if (!blocks) json = json_with_key(json, "stability", json_string(at->stability));
    json = json_with_key(json, "members", json_integer(at->members));
    return json_with_key(json, "spread", point_numbers(dynamics, at, blocks, true));
}

bool analysis_print_json(const Analysis *analysis, FILE *stream, Error *err) {
    const Dynamics *dynamics = analysis->chosen;
    const System *system = &dynamics->fitted.model->system;
    json_t *inputs = json_object(), *equilibria = json_array();
    for (int i = 0; i < system->input_count; i++)
        inputs = json_with_key(inputs, system->inputs[i].name,
                               json_number(dynamics->usual[latent_count(system) + 1 + i]));
    for (int e = 0; e < dynamics->equilibrium_count; e++)
        equilibria =
            json_with_item(equilibria, point_json(dynamics, analysis->equilibria + e, false));
    json_t *root =
        json_pack("{si si so so so s{so so so}}", "member", dynamics->fitted.number, "members",
                  dynamics->fitted.of, "inputs", inputs, "equilibria", equilibria, "linearisation",
                  point_json(dynamics, &analysis->linearised, true), "lyapunov", "exponents",
                  list(analysis->exponents, exponent_count(dynamics), false), "spread",
                  list(analysis->exponents, exponent_count(dynamics), true), "duration",
                  json_number(dynamics->duration));
    return json_print(root, JSON_INDENT(2), stream, err);
}
