#include "model/format.h"

#include <limits.h>

constexpr int MOST_LISTED = 1 << 20;
constexpr int MOST_STARTING_ROWS = 1 << 30;

static void exchange_widths(Codec *codec, json_t *json, const char *key, Widths *widths) {
    codec_wholes(codec, json, key, widths->widths, &widths->depth, MAX_DEPTH, MAX_WIDTH);
}

void exchange_form(Codec *codec, json_t *root, const char **text, Architecture *architecture,
                   int outputs) {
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
    if (codec->reading) architecture->given_at_start = NEW(codec->arena, bool, outputs);
    codec->out_of_memory |= codec->reading && codec->arena->failed;
    codec_bits(codec, json, "given_at_start", architecture->given_at_start,
               architecture->given_at_start ? outputs : 0);
}

static void exchange_units(Codec *codec, json_t *json, const char *key, Affine *units, int count) {
    codec_numbers(codec, json, key, (double *)units, 2 * (size_t)count, FINITE);
    for (int i = 0; i < count; i++)
        codec_require(codec, key, units[i].scale > 0);
}

static void exchange_scaling(Codec *codec, json_t *json, Model *model) {
    const System *system = &model->system;
    exchange_units(codec, json, "states", model->scaling.states, latent_count(system));
    exchange_units(codec, json, "rates", model->scaling.rates, latent_count(system));
    exchange_units(codec, json, "inputs", model->scaling.inputs, system->input_count);
    exchange_units(codec, json, "outputs", model->scaling.outputs, system->output_count);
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
    if (codec->version < 3) return;
    codec_choice(codec, json, "clock", &clock->fields, "unknown|" CLOCK_FIELDS);
    codec_text(codec, json, "zone", &clock->zone);
}

static void exchange_column_units(Codec *codec, json_t *json, const char *key, const char **units,
                                  int inputs) {
    int count = inputs;
    json_t *list = codec_list(codec, json, key, &count, inputs);
    codec_require(codec, key, count == inputs);
    for (int i = 0; i < inputs && codec_ok(codec); i++)
        codec_text(codec, json_array_get(list, (size_t)i), "unit", units + i);
}

static void exchange_roles(Codec *codec, json_t *json, Model *model) {
    const System *system = &model->system;
    Roles *roles = &model->roles;
    int outputs = system->output_count;
    exchange_clock(codec, codec_object(codec, json, "time"), &roles->clock);
    codec_text(codec, json, "run_column", &roles->run_column);
    codec_number(codec, json, "usual_step", &roles->step, POSITIVE);
    codec_numbers(codec, json, "input_ranges", (double *)roles->input_ranges,
                  2 * (size_t)system->input_count, FINITE);
    codec_bits(codec, json, "covariates", roles->covariates, system->input_count);
    json_t *list = codec_list(codec, json, "outputs", &outputs, MAX_STATES);
    codec_require(codec, "outputs", outputs == system->output_count && outputs);
    for (int j = 0; j < outputs && codec_ok(codec); j++) {
        json_t *output = json_array_get(list, (size_t)j);
        codec_text(codec, output, "unit", roles->units + j);
        codec_numbers(codec, output, "range", (double *)(roles->output_ranges + j), 2, FINITE);
    }
    if (codec->version < 3) return;
    exchange_column_units(codec, json, "inputs", roles->input_units, system->input_count);
    exchange_column_units(codec, json, "doses", roles->dose_units, system->dose_columns.count);
    codec_text(codec, json, "variable_column", &roles->variable_column);
}

static void exchange_forecasting(Codec *codec, json_t *json, Model *model) {
    Calibration *calibration = &model->calibration;
    codec_whole(codec, json, "warmup", &model->starting.warmup, 1, MOST_STARTING_ROWS);
    codec_whole(codec, json, "rows", &model->starting.rows, 1, MOST_STARTING_ROWS);
    codec_flag(codec, json, "refine", &model->starting.refine);
    if (codec->version >= 3) {
        codec_flag(codec, json, "from_first_row", &model->starting.from_first_row);
        codec_flag(codec, json, "filtered", &model->starting.filtered);
        codec_flag(codec, json, "every_cell", &model->starting.every_cell);
    }
    codec_whole(codec, json, "knots", &calibration->knots, 0, BAND_KNOTS);
    codec_numbers(codec, json, "horizons", calibration->horizons, (size_t)calibration->knots,
                  POSITIVE);
    codec_numbers(codec, json, "excess", calibration->excess,
                  (size_t)model->system.output_count * BAND_KNOTS, NOT_NEGATIVE);
    if (!codec->reading || json_object_get(json, "excess_powers"))
        codec_numbers(codec, json, "excess_powers", calibration->powers,
                      (size_t)model->system.output_count, NOT_NEGATIVE);
    size_t widenings = (size_t)model->system.output_count * AHEAD_KNOTS;
    if (codec->reading && json_object_get(json, "widenings"))
        codec->out_of_memory |= !(calibration->widenings = NEW(codec->arena, double, widenings));
    if (calibration->widenings)
        codec_numbers(codec, json, "widenings", calibration->widenings, widenings, POSITIVE);
}

static void exchange_member(Codec *codec, json_t *json, const Model *model, Member *member) {
    const System *system = &model->system;
    size_t states = (size_t)latent_count(system);
    int points = (int)member->facts->curve_points;
    codec_numbers(codec, json, "theta", member->theta, (size_t)model->theta_size, FINITE);
    codec_number(codec, json, "step", &member->facts->stepping.step, POSITIVE);
    codec_numbers(codec, json, "centre", member->centre, states, FINITE);
    codec_numbers(codec, json, "spread", member->spread, states, POSITIVE);
    codec_numbers(codec, json, "noise", member->noise, (size_t)system->output_count, NOT_NEGATIVE);
    codec_number(codec, json, "correlation", &member->facts->correlation, POSITIVE);
    if (codec->version == 1)
        member->facts->start_variance = member->facts->correlation;
    else
        codec_number(codec, json, "start_variance", &member->facts->start_variance, POSITIVE);
    codec_numbers(codec, json, "param_errors", member->param_error, (size_t)system->param_count,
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
        codec->out_of_memory = codec->reading && !model_add_members(model, 1, &(Error){});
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
        findings->run_states = NEW(codec->arena, double, (findings->runs.count * states));
        codec->out_of_memory |= codec->arena->failed;
    }
    for (int r = 0; r < findings->runs.count && codec_ok(codec); r++) {
        json_t *item = json_array_get(list, (size_t)r);
        codec_text(codec, item, "label", findings->runs.at + r);
        codec_require(codec, "label", findings->runs.at[r]);
        codec_numbers(codec, item, "start", findings->run_states + r * states, states, FINITE);
    }
    if (!codec->reading || !codec_ok(codec)) return;
    findings->run_index = names_index(codec->arena, findings->runs);
    codec->out_of_memory |= codec->arena->failed;
}

static void exchange_names(Codec *codec, json_t *json, const char *key, Names *names) {
    json_t *list = codec_list(codec, json, key, &names->count, MOST_LISTED);
    if (codec->reading) names->at = NEW(codec->arena, const char *, names->count);
    codec->out_of_memory |= codec->reading && codec->arena->failed;
    for (int i = 0; i < names->count && codec_ok(codec); i++) {
        codec_text(codec, json_array_get(list, (size_t)i), "text", names->at + i);
        codec_require(codec, key, names->at[i]);
    }
}

static void exchange_structure(Codec *codec, json_t *json, Structure *structure) {
    json_t *terms = codec_list(codec, json, "terms", &structure->term_count, MOST_LISTED);
    json_t *rivals = codec_list(codec, json, "rivals", &structure->rival_count, MOST_LISTED);
    if (codec->reading) {
        structure->terms = NEW(codec->arena, TermShare, structure->term_count);
        structure->rivals = NEW(codec->arena, Rival, structure->rival_count);
        codec->out_of_memory |= codec->arena->failed;
    }
    for (int i = 0; i < structure->term_count && codec_ok(codec); i++) {
        json_t *item = json_array_get(terms, (size_t)i);
        codec_text(codec, item, "param", &structure->terms[i].param);
        codec_require(codec, "param", structure->terms[i].param);
        codec_number(codec, item, "share", &structure->terms[i].share, NOT_NEGATIVE);
    }
    for (int i = 0; i < structure->rival_count && codec_ok(codec); i++) {
        json_t *item = json_array_get(rivals, (size_t)i);
        codec_text(codec, item, "equations", &structure->rivals[i].equations);
        codec_require(codec, "equations", structure->rivals[i].equations);
        codec_number(codec, item, "odds", &structure->rivals[i].odds, NOT_NEGATIVE);
    }
    exchange_names(codec, json, "conserved", &structure->conserved);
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
    if (!codec->reading || json_object_get(json, "structure"))
        exchange_structure(codec, codec_object(codec, json, "structure"), &findings->structure);
}

static void exchange_interval(Codec *codec, json_t *json, Interval *interval) {
    codec_number(codec, json, "low", &interval->low, ANY_NUMBER);
    codec_number(codec, json, "high", &interval->high, ANY_NUMBER);
    codec_number(codec, json, "threshold", &interval->threshold, ANY_NUMBER);
    codec_whole(codec, json, "points", &interval->points, 0, PROFILE_POINTS);
    codec_numbers(codec, json, "values", interval->values, (size_t)interval->points, FINITE);
    codec_numbers(codec, json, "rises", interval->rises, (size_t)interval->points, FINITE);
}

static void exchange_inference(Codec *codec, json_t *json, const System *system,
                               Inference *inference) {
    size_t p = (size_t)system->param_count;
    int all = system->param_count + system->effect_count, count = all;
    bool profiled = inference->intervals;
    codec_number(codec, json, "log_likelihood", &inference->log_likelihood, ANY_NUMBER);
    codec_whole(codec, json, "unknowns", &inference->unknowns, 0, INT_MAX);
    exchange_names(codec, json, "warnings", &inference->warnings);
    codec_flag(codec, json, "profiled", &profiled);
    if (!profiled) return;
    json_t *list = codec_list(codec, json, "intervals", &count, all);
    exchange_names(codec, json, "levels", &inference->levels);
    codec_require(codec, "intervals", count == all);
    codec_require(codec, "correlations",
                  !codec->reading ||
                      json_array_size(json_object_get(json, "correlations")) == p * p);
    if (codec->reading && codec_ok(codec)) {
        inference->intervals = NEW(codec->arena, Interval, all);
        inference->correlations = NEW(codec->arena, double, (p * p));
        inference->level_effects = NEW(codec->arena, double, inference->levels.count);
        codec->out_of_memory |= codec->arena->failed;
    }
    for (int i = 0; i < count && codec_ok(codec); i++)
        exchange_interval(codec, json_array_get(list, (size_t)i), inference->intervals + i);
    codec_numbers(codec, json, "correlations", inference->correlations, p * p, ANY_NUMBER);
    codec_numbers(codec, json, "level_effects", inference->level_effects,
                  (size_t)inference->levels.count, FINITE);
    codec_number(codec, json, "dof", &inference->dof, ANY_NUMBER);
    codec_require(codec, "dof", !(inference->dof < 1));
    if (codec->reading && isnan(inference->dof)) inference->dof = INFINITY;
    codec_number(codec, json, "inflation", &inference->inflation, POSITIVE);
    codec_whole(codec, json, "starts", &inference->starts, 0, INT_MAX);
    codec_whole(codec, json, "hits", &inference->hits, 0, INT_MAX);
}

void exchange_rest(Codec *codec, json_t *root, Model *model) {
    exchange_roles(codec, codec_object(codec, root, "data"), model);
    exchange_scaling(codec, codec_object(codec, root, "scaling"), model);
    exchange_forecasting(codec, codec_object(codec, root, "forecasting"), model);
    exchange_evidence(codec, codec_object(codec, root, "evidence"), &model->findings);
    exchange_runs(codec, root, &model->findings, (size_t)latent_count(&model->system));
    exchange_members(codec, root, model);
    if (codec->version >= 3)
        exchange_inference(codec, codec_object(codec, root, "inference"), &model->system,
                           &model->inference);
}

void exchange_component(Codec *codec, json_t *json, Model *component) {
    exchange_scaling(codec, codec_object(codec, json, "scaling"), component);
    exchange_members(codec, json, component);
}
