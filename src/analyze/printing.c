/* An analysis as text, and as JSON. */
#include "analyze/analysis.h"

#include <jansson.h>

/* A, B, C or D within the Jacobian of [rates | outputs] by [states | t | inputs]. */
typedef struct {
    const char *name;
    int first_row, rows, first_column, columns;
} Block;

static Block block_at(const Portrait *portrait, int index) {
    const Equations *eq = &portrait->fitted.model->equations;
    static const char *const NAMES[] = {"A", "B", "C", "D"};
    bool outputs = index / 2, inputs = index % 2;
    return (Block){NAMES[index], outputs * eq->state_count,
                   outputs ? eq->output_count : portrait->states, inputs * (eq->state_count + 1),
                   inputs ? eq->input_count : portrait->states};
}

static const Quantity *block_row(const Portrait *portrait, const Place *place, Block block,
                                 int row) {
    return place->jacobian + (block.first_row + row) * point_rows(portrait->fitted.model) +
           block.first_column;
}

static Phrase shown(Quantity quantity) {
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, quantity.spread > 0 ? "%.6g (\u00b1%.2g)" : "%.6g",
             quantity.value + 0., quantity.spread);
    return phrase;
}

static void print_place(const Portrait *portrait, const Place *place, FILE *stream) {
    const Equations *eq = &portrait->fitted.model->equations;
    for (int i = 0; i < portrait->states; i++)
        fprintf(stream, "%s%s = %s", i ? ", " : "    at ", eq->states[i].name,
                shown(place->point[i]).text);
    for (int j = 0; j < eq->output_count; j++)
        if (eq->outputs[j].state == NONE)
            fprintf(stream, ", %s = %s", eq->outputs[j].name, shown(place->outputs[j]).text);
    for (int i = 0; i < portrait->states; i++) {
        if (place->imaginary[i].value < 0) continue;
        fprintf(stream, "%s%s", i ? ", " : "\n    eigenvalues ", shown(place->real[i]).text);
        if (place->imaginary[i].value > 0)
            fprintf(stream, " \u00b1 %s i", shown(place->imaginary[i]).text);
    }
    fputc('\n', stream);
}

static void print_blocks(const Portrait *portrait, const Place *place, FILE *stream) {
    for (int b = 0; b < 4; b++) {
        Block block = block_at(portrait, b);
        for (int row = 0; row < block.rows && block.columns; row++) {
            fprintf(stream, "    %s", row ? " " : block.name);
            for (int c = 0; c < block.columns; c++) {
                Phrase cell = shown(block_row(portrait, place, block, row)[c]);
                fprintf(stream, " %*s",
                        (portrait->fitted.of > 1 ? 24 : 12) + (strchr(cell.text, '(') != nullptr),
                        cell.text);
            }
            fputc('\n', stream);
        }
    }
}

void analysis_print(const Analysis *analysis, FILE *stream) {
    const Portrait *portrait = analysis->chosen;
    const Equations *eq = &portrait->fitted.model->equations;
    int found = portrait->equilibrium_count, members = portrait->fitted.of;
    if (members > 1)
        fprintf(stream, "Member %d of %d, with the members' standard deviation in brackets.\n",
                portrait->fitted.number, members);
    for (int i = 0; i < eq->input_count; i++)
        fprintf(stream, "The input %s is held at %.6g.\n", eq->inputs[i].name,
                portrait->usual[eq->state_count + 1 + i]);
    if (equations_use_time(eq))
        fprintf(stream, "Equilibria are those of the field at t = %.6g.\n",
                portrait->usual[eq->state_count]);
    fprintf(stream, "\nEquilibria %s:%s\n",
            model_is_fitted(portrait->fitted.model) ? "within the range of the data"
                                                    : "near the runs",
            !found                     ? " none"
            : found == MOST_EQUILIBRIA ? " these, and perhaps more"
                                       : "");
    for (const Place *place = analysis->equilibria; place != analysis->equilibria + found;
         place++) {
        fprintf(stream, members > 1 ? "  %s, in %d of the members\n" : "  %s\n", place->stability,
                place->members);
        print_place(portrait, place, stream);
    }
    fputs("\nLinearisation, x' = A x + B u and y = C x + D u:\n", stream);
    print_place(portrait, &analysis->linearised, stream);
    print_blocks(portrait, &analysis->linearised, stream);
    if (isnan(analysis->exponents->value)) {
        fputs("\nNo Lyapunov exponents: the solutions do not stay bounded.\n", stream);
        return;
    }
    fprintf(stream, "\nLyapunov exponents, over a time of %.3g:\n", portrait->duration);
    for (int i = 0; i < portrait->states; i++)
        fprintf(stream, "%s%s", i ? ", " : "    ", shown(analysis->exponents[i]).text);
    fputc('\n', stream);
}

/* ---- JSON. A failure to allocate gives nullptr, which makes whatever holds it nullptr too. ----
 */

static json_t *number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *with_item(json_t *array, json_t *item) {
    if (!json_array_append_new(array, item)) return array;
    json_decref(array);
    return nullptr;
}

static json_t *with_key(json_t *object, const char *key, json_t *value) {
    if (!json_object_set_new(object, key, value)) return object;
    json_decref(object);
    return nullptr;
}

static json_t *part(Quantity quantity, bool spread) {
    return number(spread ? quantity.spread : quantity.value);
}

static json_t *list(const Quantity *quantities, int count, bool spread) {
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        array = with_item(array, part(quantities[i], spread));
    return array;
}

/* The values, or their spreads in the same shape. */
static json_t *place_numbers(const Portrait *portrait, const Place *place, bool blocks,
                             bool spread) {
    const Equations *eq = &portrait->fitted.model->equations;
    json_t *state = json_object(), *outputs = json_object(), *eigenvalues = json_array();
    for (int i = 0; i < portrait->states; i++) {
        state = with_key(state, eq->states[i].name, part(place->point[i], spread));
        eigenvalues =
            with_item(eigenvalues, json_pack("{so so}", "real", part(place->real[i], spread),
                                             "imag", part(place->imaginary[i], spread)));
    }
    for (int j = 0; j < eq->output_count; j++)
        outputs = with_key(outputs, eq->outputs[j].name, part(place->outputs[j], spread));
    json_t *json =
        json_pack("{so so so}", "state", state, "outputs", outputs, "eigenvalues", eigenvalues);
    for (int b = 0; blocks && b < 4; b++) {
        Block block = block_at(portrait, b);
        json_t *matrix = json_array();
        for (int row = 0; row < block.rows; row++)
            matrix = with_item(matrix,
                               list(block_row(portrait, place, block, row), block.columns, spread));
        json = with_key(json, block.name, matrix);
    }
    return json;
}

static json_t *place_json(const Portrait *portrait, const Place *place, bool blocks) {
    json_t *json = place_numbers(portrait, place, blocks, false);
    if (!blocks) json = with_key(json, "stability", json_string(place->stability));
    json = with_key(json, "members", json_integer(place->members));
    return with_key(json, "spread", place_numbers(portrait, place, blocks, true));
}

bool analysis_print_json(const Analysis *analysis, FILE *stream, Error *err) {
    const Portrait *portrait = analysis->chosen;
    const Equations *eq = &portrait->fitted.model->equations;
    json_t *inputs = json_object(), *equilibria = json_array();
    for (int i = 0; i < eq->input_count; i++)
        inputs =
            with_key(inputs, eq->inputs[i].name, number(portrait->usual[eq->state_count + 1 + i]));
    for (int e = 0; e < portrait->equilibrium_count; e++)
        equilibria = with_item(equilibria, place_json(portrait, analysis->equilibria + e, false));
    json_t *root = json_pack(
        "{si si so so so s{so so so}}", "member", portrait->fitted.number, "members",
        portrait->fitted.of, "inputs", inputs, "equilibria", equilibria, "linearisation",
        place_json(portrait, &analysis->linearised, true), "lyapunov", "exponents",
        list(analysis->exponents, portrait->states, false), "spread",
        list(analysis->exponents, portrait->states, true), "duration", number(portrait->duration));
    bool ok =
        (root && (!json_dumpf(root, stream, JSON_INDENT(2)) || ferror(stream))) || fail_memory(err);
    fputc('\n', stream);
    json_decref(root);
    return ok;
}
