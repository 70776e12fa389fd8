#include "model/file.h"

#include <errno.h>
#include <limits.h>

static const char FORMAT_NAME[] = "odefit model";
static const size_t MAX_MODEL_BYTES = (size_t)512 << 20;

enum { MOST_LISTED = 1 << 20, MOST_STARTING_ROWS = 1 << 30 };

static void exchange_widths(Codec *codec, json_t *json, const char *key, Widths *widths) {
    codec_wholes(codec, json, key, widths->widths, &widths->depth, MAX_DEPTH, MAX_WIDTH);
}

/* The part that the rest of a model is laid out from. */
static void exchange_form(Codec *codec, json_t *root, const char **text,
                          Architecture *architecture) {
    codec_text(codec, root, "equations", text);
    json_t *json = codec_object(codec, root, "architecture");
    exchange_widths(codec, json, "layers", &architecture->layers);
    codec_choice(codec, json, "activation", (int *)&architecture->activation, ACTIVATION_NAMES);
    codec_flag(codec, json, "skip", &architecture->skip);
    codec_choice(codec, json, "solver", (int *)&architecture->solver, "rk4|euler");
    codec_whole(codec, json, "encoder_rows", &architecture->encoder_rows, 0, MAX_ENCODER_ROWS);
    codec_number(codec, json, "encoder_step", &architecture->encoder_step, POSITIVE);
    exchange_widths(codec, json, "encoder_layers", &architecture->encoder_layers);
    codec_flag(codec, json, "encoder_corrects", &architecture->encoder_corrects);
    codec_bits(codec, json, "given_at_start", &architecture->given_at_start, MAX_STATES);
}

static void exchange_units(Codec *codec, json_t *json, const char *key, Affine *units, int count) {
    codec_numbers(codec, json, key, (double *)units, 2 * (size_t)count, FINITE);
    for (int i = 0; i < count; i++)
        codec_require(codec, key, units[i].scale > 0);
}

static void exchange_scaling(Codec *codec, json_t *json, Model *model) {
    const Equations *eq = &model->equations;
    exchange_units(codec, json, "states", model->scaling.states, eq->state_count);
    exchange_units(codec, json, "rates", model->scaling.rates, eq->state_count);
    exchange_units(codec, json, "inputs", model->scaling.inputs, eq->input_count);
    exchange_units(codec, json, "outputs", model->scaling.outputs, eq->output_count);
    exchange_units(codec, json, "nets", model->scaling.nets, model->scaling.net_count);
}

static void exchange_clock(Codec *codec, json_t *json, Clock *clock) {
    codec_text(codec, json, "column", &clock->column);
    codec_number(codec, json, "step", &clock->step, NOT_NEGATIVE);
    codec_text(codec, json, "unit", &clock->unit);
    codec_flag(codec, json, "dated", &clock->dated);
    codec_number(codec, json, "origin", &clock->origin, FINITE);
    codec_number(codec, json, "unit_seconds", &clock->unit_seconds,
                 clock->dated ? POSITIVE : FINITE);
    codec_choice(codec, json, "date_order", &clock->date_order, "unknown|dmy|mdy");
    if (codec->reading) clock->settled = true;
}

static void exchange_roles(Codec *codec, json_t *json, Model *model) {
    const Equations *eq = &model->equations;
    Roles *roles = &model->roles;
    int outputs = eq->output_count;
    exchange_clock(codec, codec_object(codec, json, "time"), &roles->clock);
    codec_text(codec, json, "run_column", &roles->run_column);
    codec_number(codec, json, "usual_step", &roles->step, POSITIVE);
    codec_numbers(codec, json, "input_ranges", (double *)roles->input_ranges,
                  2 * (size_t)eq->input_count, FINITE);
    codec_bits(codec, json, "covariates", &roles->covariates, eq->input_count);
    json_t *list = codec_list(codec, json, "outputs", &outputs, MAX_STATES);
    codec_require(codec, "outputs", outputs == eq->output_count && outputs);
    for (int j = 0; j < outputs && codec_ok(codec); j++) {
        json_t *output = json_array_get(list, (size_t)j);
        codec_text(codec, output, "unit", roles->units + j);
        codec_numbers(codec, output, "range", (double *)(roles->output_ranges + j), 2, FINITE);
    }
}

static void exchange_forecasting(Codec *codec, json_t *json, Model *model) {
    Calibration *calibration = &model->calibration;
    codec_whole(codec, json, "warmup", &model->starting.warmup, 1, MOST_STARTING_ROWS);
    codec_whole(codec, json, "rows", &model->starting.rows, 1, MOST_STARTING_ROWS);
    codec_flag(codec, json, "refine", &model->starting.refine);
    codec_whole(codec, json, "knots", &calibration->knots, 0, BAND_KNOTS);
    codec_numbers(codec, json, "horizons", calibration->horizons, (size_t)calibration->knots,
                  POSITIVE);
    codec_numbers(codec, json, "excess", calibration->excess,
                  (size_t)model->equations.output_count * BAND_KNOTS, NOT_NEGATIVE);
}

static void exchange_member(Codec *codec, json_t *json, const Model *model, Member *member) {
    const Equations *eq = &model->equations;
    size_t states = (size_t)eq->state_count;
    int points = (int)member->facts->curve_points;
    codec_numbers(codec, json, "theta", member->theta, (size_t)model->theta_size, FINITE);
    codec_number(codec, json, "step", &member->facts->step, POSITIVE);
    codec_numbers(codec, json, "centre", member->centre, states, FINITE);
    codec_numbers(codec, json, "spread", member->spread, states, POSITIVE);
    codec_numbers(codec, json, "noise", member->noise, (size_t)eq->output_count, NOT_NEGATIVE);
    codec_number(codec, json, "correlation", &member->facts->correlation, POSITIVE);
    if (codec->version == 1)
        member->facts->start_variance = member->facts->correlation;
    else
        codec_number(codec, json, "start_variance", &member->facts->start_variance, POSITIVE);
    codec_numbers(codec, json, "param_errors", member->param_error, (size_t)eq->param_count,
                  ANY_NUMBER);
    codec_numbers(codec, json, "net_shares", member->net_shares, states, ANY_NUMBER);
    codec_number(codec, json, "train_loss", &member->facts->train_loss, ANY_NUMBER);
    codec_number(codec, json, "validation_loss", &member->facts->validation_loss, ANY_NUMBER);
    codec_whole(codec, json, "curve_points", &points, 0, CURVE_POINTS);
    codec_numbers(codec, json, "train_curve", member->train_curve, (size_t)points, ANY_NUMBER);
    codec_numbers(codec, json, "validation_curve", member->validation_curve, (size_t)points,
                  ANY_NUMBER);
    if (codec->reading) member->facts->curve_points = points;
}

/* Members are made one at a time, so a file cannot ask for more memory than its size warrants. */
static void exchange_members(Codec *codec, json_t *root, Model *model) {
    int count = model->member_count;
    json_t *list = codec_list(codec, root, "members", &count, MAX_MEMBERS);
    for (int m = 0; m < count && codec_ok(codec); m++) {
        codec->out_of_memory = codec->reading && !model_add_members(model, 1, &(Error){0});
        if (codec_ok(codec))
            exchange_member(codec, json_array_get(list, (size_t)m), model, model->members + m);
    }
    codec_whole(codec, root, "best_member", &model->best, 0, count - 1);
}

static void exchange_candidates(Codec *codec, json_t *json, Findings *findings) {
    json_t *list = codec_list(codec, json, "candidates", &findings->candidate_count, MOST_LISTED);
    if (codec->reading)
        findings->candidates = NEW(codec->arena, Verdict, findings->candidate_count);
    codec->out_of_memory |= codec->reading && codec->arena->failed;
    for (int i = 0; i < findings->candidate_count && codec_ok(codec); i++) {
        json_t *item = json_array_get(list, (size_t)i);
        Verdict *verdict = findings->candidates + i;
        codec_text(codec, item, "name", &verdict->name);
        codec_require(codec, "name", verdict->name);
        codec_whole(codec, item, "size", &verdict->size, 0, INT_MAX);
        codec_number(codec, item, "score", &verdict->score, ANY_NUMBER);
        codec_flag(codec, item, "chosen", &verdict->chosen);
    }
}

static void exchange_runs(Codec *codec, json_t *json, Findings *findings, size_t states) {
    json_t *list = codec_list(codec, json, "runs", &findings->runs.count, MOST_LISTED);
    if (codec->reading) {
        findings->runs.at = NEW(codec->arena, const char *, findings->runs.count);
        findings->run_states = NEW(codec->arena, double, findings->runs.count *states);
        codec->out_of_memory |= codec->arena->failed;
    }
    for (int r = 0; r < findings->runs.count && codec_ok(codec); r++) {
        json_t *item = json_array_get(list, (size_t)r);
        codec_text(codec, item, "label", findings->runs.at + r);
        codec_require(codec, "label", findings->runs.at[r]);
        codec_numbers(codec, item, "start", findings->run_states + r * states, states, FINITE);
    }
}

void exchange_evidence(Codec *codec, json_t *json, Findings *findings) {
    codec_text(codec, json, "method", &findings->method);
    codec_whole(codec, json, "seed", &findings->seed, 0, INT_MAX);
    codec_flag(codec, json, "held_out", &findings->held_out);
    codec_number(codec, json, "horizon", &findings->horizon, ANY_NUMBER);
    codec_number(codec, json, "score", &findings->score, ANY_NUMBER);
    codec_number(codec, json, "constant_score", &findings->constant_score, ANY_NUMBER);
    codec_number(codec, json, "linear_score", &findings->linear_score, ANY_NUMBER);
    exchange_candidates(codec, json, findings);
}

static void exchange_rest(Codec *codec, json_t *root, Model *model) {
    exchange_roles(codec, codec_object(codec, root, "data"), model);
    exchange_scaling(codec, codec_object(codec, root, "scaling"), model);
    exchange_forecasting(codec, codec_object(codec, root, "forecasting"), model);
    exchange_evidence(codec, codec_object(codec, root, "evidence"), &model->findings);
    exchange_runs(codec, root, &model->findings, (size_t)model->equations.state_count);
    exchange_members(codec, root, model);
}

static void exchange_ally(Codec *codec, json_t *json, Model *ally) {
    exchange_scaling(codec, codec_object(codec, json, "scaling"), ally);
    exchange_members(codec, json, ally);
}

static bool write_json(FILE *stream, const void *root, Error *err) {
    bool written = !json_dumpf(root, stream, JSON_INDENT(1));
    fputc('\n', stream);
    return written || ferror(stream) || fail_memory(err);
}

static json_t *model_json(Codec *codec, const Model *model) {
    Model copy = *model; /* writing changes nothing that it points to */
    json_t *root = json_pack("{ss si}", "format", FORMAT_NAME, "version", FORMAT_VERSION);
    exchange_form(codec, root, &copy.text, &copy.architecture);
    exchange_rest(codec, root, &copy);
    json_t *allies = codec_list(codec, root, "allies", &copy.ally_count, MAX_ALLIES);
    for (int i = 0; i < model->ally_count && codec_ok(codec); i++) {
        copy = *model->allies[i];
        exchange_form(codec, json_array_get(allies, (size_t)i), &copy.text, &copy.architecture);
        exchange_ally(codec, json_array_get(allies, (size_t)i), &copy);
    }
    return root;
}

static bool check_saveable(const Model *model, const Codec *codec, const char *label, Error *err) {
    if (!model_is_fitted(model))
        return fail(err, ODEFIT_BAD_USAGE, "%s: not saved: these are equations, not a fitted model",
                    label);
    if (codec->out_of_memory) return fail_memory(err);
    return !codec->bad_key ||
           fail(err, ODEFIT_DIVERGED, "%s: not saved: the model's '%s' is not valid", label,
                codec->bad_key);
}

/* To the stream, or if that is NULL to `path`. */
static bool put_model(const Model *model, const char *path, FILE *stream, Error *err) {
    Codec codec = {.version = FORMAT_VERSION};
    json_t *root = model_json(&codec, model);
    bool ok = check_saveable(model, &codec, path, err) &&
              (stream ? write_json(stream, root, err) : file_write(path, write_json, root, err));
    json_decref(root);
    return ok;
}

bool model_save(const Model *model, const char *path, Error *err) {
    return put_model(model, path, NULL, err);
}

bool model_write(const Model *model, FILE *stream, Error *err) {
    return put_model(model, "the model", stream, err);
}

static bool check_codec(const Codec *codec, const char *label, Error *err) {
    if (codec->out_of_memory) return fail_memory(err);
    return !codec->bad_key ||
           fail(err, ODEFIT_BAD_DATA, "%s: the model file is damaged: '%s' is missing or wrong",
                label, codec->bad_key);
}

static bool check_version(const json_t *root, const char *label, Error *err) {
    const char *format = json_string_value(json_object_get(root, "format"));
    json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (!format || strcmp(format, FORMAT_NAME) != 0 || version < 1)
        return fail(err, ODEFIT_BAD_DATA, "%s: this is not an odefit model file", label);
    return version <= FORMAT_VERSION || fail(err, ODEFIT_BAD_DATA,
                                             "%s: the model has format version %lld, and this "
                                             "odefit reads up to %d; upgrade odefit",
                                             label, version, FORMAT_VERSION);
}

/* A model with no scaling and no members yet. The codec's text then goes to its arena. */
static Model *read_form(Codec *codec, json_t *json, const char *label, Error *err) {
    Arena arena = {0};
    Source source = {text_format(&arena, "%s, equations", label), ""};
    Architecture architecture = {0};
    codec->arena = &arena;
    exchange_form(codec, json, &source.text, &architecture);
    Model *model = check_codec(codec, label, err)
                       ? model_new(&source, 1, architecture, LAYER_DIRECT, err)
                       : NULL;
    arena_free(&arena);
    codec->arena = model ? &model->arena : NULL;
    return model;
}

static bool same_columns(const Equations *a, const Equations *b) {
    bool same = a->output_count == b->output_count && a->input_count == b->input_count;
    for (int j = 0; same && j < a->output_count; j++)
        same = !strcmp(a->outputs[j].name, b->outputs[j].name);
    for (int i = 0; same && i < a->input_count; i++)
        same = !strcmp(a->inputs[i].name, b->inputs[i].name);
    return same;
}

static bool read_allies(Codec *codec, json_t *root, Model *model, const char *label, Error *err) {
    int count = 0;
    json_t *list =
        codec->version > 1 ? codec_list(codec, root, "allies", &count, MAX_ALLIES) : NULL;
    for (int i = 0; i < count && codec_ok(codec); i++) {
        Model *ally = read_form(codec, json_array_get(list, (size_t)i), label, err);
        if (!ally) return false;
        model_add_ally(model, ally);
        codec_require(codec, "allies", same_columns(&model->equations, &ally->equations));
        exchange_ally(codec, json_array_get(list, (size_t)i), ally);
    }
    return check_codec(codec, label, err);
}

static Model *read_model(json_t *root, const char *label, Error *err) {
    Codec codec = {.reading = true,
                   .version = (int)json_integer_value(json_object_get(root, "version"))};
    Model *model = read_form(&codec, root, label, err);
    if (!model) return NULL;
    model->roles.clock.unit = "";
    exchange_rest(&codec, root, model);
    if (read_allies(&codec, root, model, label, err)) return model;
    model_free(model);
    return NULL;
}

typedef struct {
    const char *next, *end;
    bool starved;
} Feed;

/* When an allocation fails, Jansson drops a byte and goes on. Only errno tells, and only at once.
 */
static size_t feed_byte(void *buffer, __attribute__((unused)) size_t room, void *context) {
    Feed *feed = context;
    feed->starved |= errno == ENOMEM;
    if (feed->starved || feed->next == feed->end) return 0;
    *(char *)buffer = *feed->next++;
    return 1;
}

Model *model_from_json(const char *label, const char *text, size_t length, Error *err) {
    json_error_t problem;
    Feed feed = {text, text + length, false};
    errno = 0;
    json_t *root = json_load_callback(feed_byte, &feed, JSON_REJECT_DUPLICATES, &problem);
    if (feed.starved || (!root && errno == ENOMEM)) {
        json_decref(root);
        (void)fail_memory(err);
        return NULL;
    }
    if (!root)
        error_set(err, ODEFIT_BAD_DATA, "%s:%d: the model file is damaged or cut short: %s", label,
                  problem.line, problem.text);
    Model *model = root && check_version(root, label, err) ? read_model(root, label, err) : NULL;
    json_decref(root);
    return model;
}

Model *model_from_equations(Source source, Error *err) {
    Model *model = model_new(&source, 1, (Architecture){0}, LAYER_DIRECT, err);
    if (!model) return NULL;
    if (model->equations.net_count) {
        error_set(err, ODEFIT_BAD_DATA,
                  "%s: a net, or a state with no equation, must be fitted first: run 'odefit fit "
                  "DATA --equations %s'",
                  source.name, source.name);
    } else if (model_add_members(model, 1, err)) {
        return model;
    }
    model_free(model);
    return NULL;
}

Model *model_parse(const char *label, Bytes raw, Error *err) {
    Arena arena = {0};
    Bytes text;
    Model *model = NULL;
    if (raw.at[strspn(raw.at, " \t\r\n")] == '{')
        model = model_from_json(label, raw.at, raw.length, err);
    else if (bytes_to_text(&arena, raw, NULL, label, &text, err))
        model = *text.at == '{' ? model_from_json(label, text.at, text.length, err)
                                : model_from_equations((Source){label, text.at}, err);
    arena_free(&arena);
    return model;
}

Model *model_load(const char *path, Error *err) {
    Arena arena = {0};
    Bytes raw;
    Model *model = file_read(&arena, path, MAX_MODEL_BYTES, &raw, err)
                       ? model_parse(file_label(path), raw, err)
                       : NULL;
    arena_free(&arena);
    return model;
}
