#include "analyze/printing.h"

#include "base/json.h"

static json_t *part(Quantity quantity, bool spread) {
    return json_number(spread ? quantity.spread : quantity.value);
}

static json_t *list(const Quantity *quantities, int count, bool spread) {
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        array = json_with_item(array, part(quantities[i], spread));
    return array;
}

static json_t *root_json(Quantity real, Quantity imaginary, bool spread) {
    return json_pack("{so so}", "real", part(real, spread), "imag", part(imaginary, spread));
}

/* These give the values, or their spreads in the same shape. */
static json_t *point_numbers(const Analysis *analysis, const OperatingPoint *at, bool spread) {
    const Dynamics *dynamics = analysis->chosen;
    const System *system = &dynamics->fitted.model->system;
    json_t *state = json_object(), *outputs = json_object(), *eigenvalues = json_array();
    for (int i = 0; i < dynamics->states; i++) {
        state = json_with_key(state, system->states[i].name, part(at->point[i], spread));
        eigenvalues = json_with_item(eigenvalues, root_json(at->real[i], at->imaginary[i], spread));
    }
    for (int j = 0; j < system->output_count; j++)
        outputs = json_with_key(outputs, system->outputs[j].name, part(at->outputs[j], spread));
    return json_pack("{so so so}", "state", state, "outputs", outputs, "eigenvalues", eigenvalues);
}

static json_t *modes_json(const Analysis *analysis, bool spread) {
    json_t *modes = json_array();
    for (int i = 0; i < analysis->chosen->states; i++) {
        Mode mode = analysis->linearised.modes[i];
        if (analysis->linearised.imaginary[i].value < 0) continue;
        modes = json_with_item(modes, json_pack("{so so so}", "time_constant",
                                                part(mode.time_constant, spread),
                                                "natural_frequency", part(mode.frequency, spread),
                                                "damping_ratio", part(mode.damping, spread)));
    }
    return modes;
}

/* The parts of an input's columns of B and D that act after a lag. */
static json_t *delays_json(const Analysis *analysis, bool spread) {
    const Dynamics *dynamics = analysis->chosen;
    const System *system = &dynamics->fitted.model->system;
    json_t *delays = json_array();
    for (int k = dynamics->inputs; k < system->input_count; k++) {
        json_t *delay =
            json_pack("{ss so}", "input", system->inputs[dynamics->columns[k].input].name, "lag",
                      part((Quantity){dynamics->columns[k].lag, NAN}, spread));
        for (int b = 1; b < BLOCKS; b += 2) {
            Block block = block_at(dynamics, b);
            json_t *column = json_array();
            for (int row = 0; row < block.rows; row++)
                column = json_with_item(column, part(block_row(analysis, block, row)[k], spread));
            delay = json_with_key(delay, block.name, column);
        }
        delays = json_with_item(delays, delay);
    }
    return delays;
}

static json_t *linearisation_numbers(const Analysis *analysis, bool spread) {
    json_t *json = point_numbers(analysis, &analysis->linearised, spread);
    for (int b = 0; b < BLOCKS; b++) {
        Block block = block_at(analysis->chosen, b);
        json_t *matrix = json_array();
        for (int row = 0; row < block.rows; row++)
            matrix = json_with_item(matrix,
                                    list(block_row(analysis, block, row), block.columns, spread));
        json = json_with_key(json, block.name, matrix);
    }
    json = json_with_key(json, "delays", delays_json(analysis, spread));
    return json_with_key(json, "modes", modes_json(analysis, spread));
}

static json_t *point_json(const Analysis *analysis, const OperatingPoint *at) {
    bool whole = at == &analysis->linearised;
    json_t *json = whole ? json_with_key(linearisation_numbers(analysis, false), "at_rest",
                                         json_boolean(analysis->at_rest))
                         : json_with_key(point_numbers(analysis, at, false), "stability",
                                         json_string(at->stability));
    json = json_with_key(json, "members", json_integer(at->members));
    return json_with_key(json, "spread",
                         whole ? linearisation_numbers(analysis, true)
                               : point_numbers(analysis, at, true));
}

static json_t *with_traits(json_t *json, const Response *response, bool spread) {
    static const char *const KEYS[TRAITS] = {"gain",          "dead_time", "rise_time",
                                             "settling_time", "overshoot", "bandwidth"};
    json_t *zeros = response->has_zeros ? json_array() : json_null();
    for (Trait trait = 0; trait < TRAITS; trait++)
        json = json_with_key(json, KEYS[trait], part(response->traits[trait], spread));
    for (int i = 0; i < response->zero_count; i++)
        zeros = json_with_item(
            zeros, root_json(response->zeros[2 * i], response->zeros[2 * i + 1], spread));
    return json_with_key(json, "zeros", zeros);
}

/* Its band has the suffixes of a forecast's. */
static json_t *with_curve(json_t *json, const char *name, Curve curve, int count) {
    const double *const parts[] = {curve.value, curve.low, curve.high};
    static const char *const SUFFIXES[] = {"", "_lo", "_hi"};
    for (int i = 0; i < COUNT_OF(parts); i++) {
        Phrase key;
        snprintf(key.text, sizeof key.text, "%s%s", name, SUFFIXES[i]);
        json = json_with_key(json, key.text, json_numbers(parts[i], count));
    }
    return json;
}

static json_t *response_json(const System *system, const Response *response) {
    json_t *json = json_pack("{ss ss}", "input", system->inputs[response->input].name, "output",
                             system->outputs[response->output].name),
           *step = json_pack("{so}", "time", json_numbers(response->times, STEP_POINTS)),
           *bode = json_pack("{so}", "frequency",
                             json_numbers(response->frequencies, FREQUENCY_POINTS));
    bode = with_curve(bode, "magnitude", response->magnitude, FREQUENCY_POINTS);
    json = json_with_key(with_traits(json, response, false), "spread",
                         with_traits(json_object(), response, true));
    json = json_with_key(json, "step", with_curve(step, "change", response->step, STEP_POINTS));
    return json_with_key(json, "bode",
                         with_curve(bode, "phase", response->phase, FREQUENCY_POINTS));
}

bool analysis_print_json(const Analysis *analysis, FILE *stream, Error *err) {
    const Dynamics *dynamics = analysis->chosen;
    const System *system = &dynamics->fitted.model->system;
    json_t *inputs = json_object(), *equilibria = json_array(), *responses = json_array();
    for (int r = 0; r < analysis->responses.count; r++)
        responses = json_with_item(responses, response_json(system, analysis->responses.at + r));
    for (int i = 0; i < dynamics->inputs; i++)
        inputs = json_with_key(inputs, system->inputs[i].name,
                               json_number(dynamics->usual[latent_count(system) + 1 + i]));
    for (int e = 0; e < dynamics->equilibrium_count; e++)
        equilibria = json_with_item(equilibria, point_json(analysis, analysis->equilibria + e));
    json_t *root =
        json_pack("{si si so so so so s{so so so}}", "member", dynamics->fitted.number, "members",
                  dynamics->fitted.of, "inputs", inputs, "equilibria", equilibria, "linearisation",
                  point_json(analysis, &analysis->linearised), "responses", responses, "lyapunov",
                  "exponents", list(analysis->exponents, exponent_count(dynamics), false), "spread",
                  list(analysis->exponents, exponent_count(dynamics), true), "duration",
                  json_number(dynamics->duration));
    return json_print(root, JSON_INDENT(2), stream, err);
}
