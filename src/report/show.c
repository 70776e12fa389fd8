#include "report/show.h"

#include "language/print.h"
#include "model/file.h"
#include "report/structure.h"
#include "system/expand.h"

#include <limits.h>

constexpr double STRONG_CORRELATION = 0.9;
constexpr int MOST_CORRELATIONS_SHOWN = 12;

constexpr int MOST_RUNS_SHOWN = 20;

typedef struct {
    double *values, *lows, *highs; /* NaN where there is no interval */
} Estimates;

/* Without a profile, an interval is even in theta, and so stays within the param's bounds. */
[[nodiscard]] static bool estimate(Arena *arena, const Model *model, const Member *member,
                                   Estimates *estimates, Error *err) {
    size_t count = (size_t)model->system.param_count;
    double z = normal_half_width(INTERVAL_LEVEL);
    *estimates = (Estimates){NEW(arena, double, count), NEW(arena, double, count),
                             NEW(arena, double, count)};
    for (size_t i = 0; !arena->failed && i < count; i++) {
        const Param *param = model->system.params + i;
        double free = member->theta[model->params_at + i], reach = z * member->param_error[i];
        estimates->values[i] = param_value(param, free);
        estimates->lows[i] =
            fmin(param_value(param, free - reach), param_value(param, free + reach));
        estimates->highs[i] =
            fmax(param_value(param, free - reach), param_value(param, free + reach));
        if (!model->inference.intervals) continue;
        estimates->lows[i] = model->inference.intervals[i].low;
        estimates->highs[i] = model->inference.intervals[i].high;
    }
    return arena_ok(arena, err);
}

/* Enough digits to tell the interval's ends apart. */
static int digits_for(const Estimates *estimates, int param) {
    double width =
        (estimates->highs[param] - estimates->lows[param]) / fabs(estimates->values[param]);
    return width > 0 ? (int)clamp(ceil(-log10(width)) + 2, 4, 10) : 6;
}

/* It must not round onto a bound, or the text could not be read again. */
static const char *value_text(Arena *arena, Bounds bounds, double value, int digits) {
    double shown = rounded(value, digits);
    return text_format(arena, "%.*g", shown > bounds.low && shown < bounds.high ? digits : 17,
                       value);
}

static const char *interval_text(Arena *arena, double low, double high, int digits) {
    if (isnan(low) && isnan(high)) return "any value";
    if (isnan(low) || isnan(high))
        return text_format(arena, "at %s %.*g", isnan(low) ? "most" : "least", digits,
                           isnan(low) ? high : low);
    return text_format(arena, "%.*g to %.*g", digits, low, digits, high);
}

static const Interval *spread_interval(const Model *model, const Param *param) {
    return model->inference.intervals && !param->unshrunk
               ? model->inference.intervals + model->system.param_count + param->effect
               : nullptr;
}

static const char *param_comment(Arena *arena, const Model *model, const Member *member,
                                 const Estimates *estimates, int i) {
    const Param *param = model->system.params + i;
    Text text = {.arena = arena};
    if (!isnan(estimates->lows[i]) || (model->inference.intervals && !param->unshrunk))
        text_add(&text, "   # 95%%: %s",
                 interval_text(arena, estimates->lows[i], estimates->highs[i],
                               digits_for(estimates, i)));
    if (param->effect == NONE || !model_is_fitted(model)) return text_string(&text);
    const Interval *spread = spread_interval(model, param);
    text_add(&text, "%s spread %.3g", text.length ? ";" : "   #",
             member_effect_spread(model, member, i));
    if (spread) text_add(&text, " (%s)", interval_text(arena, spread->low, spread->high, 3));
    return text_string(&text);
}

static void write_equations(Text *text, const Model *model, const Member *member,
                            const Estimates *estimates) {
    const System *system = &model->system;
    ParamText *params = NEW(text->arena, ParamText, system->param_count);
    if (!params) return;
    for (int i = 0; i < system->param_count; i++)
        params[i] =
            (ParamText){value_text(text->arena, system->params[i].bounds, estimates->values[i],
                                   max_int(digits_for(estimates, i), 6)),
                        param_comment(text->arena, model, member, estimates, i)};
    print_system(text, system, params);
}

static void add_signed(Text *text, bool first, double value) {
    text_add(text, first ? "%.6g" : value < 0 ? "- %.6g" : "+ %.6g", first ? value : fabs(value));
}

/* A net with no hidden layer is a sum of its features, which can be written out. */
static void write_plain_net(Text *text, const Model *model, const Member *member, int index,
                            const Affine *units) {
    const System *system = &model->system;
    const Layer *layer = model->networks[index].layers;
    const double *w = member->theta + layer->weights;
    for (int o = 0; o < layer->outputs; o++) {
        double scale = units[layer->inputs + o].scale,
               constant = w[layer->inputs * layer->outputs + o];
        const char *name = text_format(text->arena, "call %d of net %d", o + 1, index + 1);
        for (int i = 0; i < system->state_count; i++) {
            const Node *rate = system_node(system, system->states[i].rate);
            if (rate->op == OP_NET && system->calls[rate->index].net == index &&
                system->calls[rate->index].output == o)
                name = text_format(text->arena, "%s'", state_in_equations(text->arena, system, i));
        }
        for (int f = 0; f < layer->inputs; f++)
            constant -= w[f * layer->outputs + o] * units[f].shift / units[f].scale;
        text_add(text, "#   %s = %.6g", name, scale * constant);
        for (int f = 0; f < layer->inputs; f++) {
            text_add(text, " ");
            add_signed(text, false, scale * w[f * layer->outputs + o] / units[f].scale);
            text_add(
                text, "*%s",
                factor_text(text->arena, system, net_feature(system, system->nets + index, f)));
        }
        text_add(text, "\n");
    }
}

static void write_nets(Text *text, const Model *model, const Member *member) {
    const System *system = &model->system;
    const Architecture *architecture = &model->architecture;
    const Affine *units = model->scaling.nets;
    if (!system->net_count) return;
    if (!architecture->layers.depth) {
        text_add(text, "\n# The nets have no hidden layer, so they can be written out:\n");
        for (int n = 0; n < system->net_count;
             units += model->networks[n].features + model->networks[n].outputs, n++)
            write_plain_net(text, model, member, n, units);
        return;
    }
    text_add(text, "\n# Hidden layers of");
    for (int l = 0; l < architecture->layers.depth; l++)
        text_add(text, "%s %d", l ? "," : "", architecture->layers.widths[l]);
    text_add(text, " %s units; %d weights.\n# Share of each rate left to the network:",
             word_at(ACTIVATION_NAMES, (int)architecture->activation).text, model->params_at);
    for (int i = 0; i < system->state_count; i++)
        text_add(text, "%s %s' %.3g%%", i ? "," : "", state_in_equations(text->arena, system, i),
                 100 * member->net_shares[i]);
    text_add(text, "\n");
}

static void write_formulas(Text *text, const Model *model, const Estimates *estimates) {
    const System *system = &model->system;
    if (!system->param_count) return;
    text_add(text, "\n# With the constants written in:\n");
    for (int i = 0; i < system->statement_count; i++) {
        text_add(text, "#   ");
        print_statement(text, system, system->statements[i], estimates->values);
    }
}

/* Text from a file, kept to one line so that it stays within its comment. */
static int one_line(const char *text) {
    return (int)strcspn(text, "\r\n");
}

static double run_param(const Model *model, const Member *member, int run, int param) {
    return member_param(model, member, param,
                        model->findings.run_states + (size_t)run * latent_count(&model->system));
}

static void write_runs(Text *text, const Model *model, const Member *member) {
    const System *system = &model->system;
    const Findings *findings = &model->findings;
    for (int r = 0; r < min_int(findings->runs.count, MOST_RUNS_SHOWN); r++) {
        text_add(text, "%s#   %.*s:", r ? "" : "\n# For each run:\n",
                 one_line(findings->runs.at[r]), findings->runs.at[r]);
        for (int i = 0; i < system->param_count; i++)
            if (system->params[i].effect != NONE)
                text_add(text, "  %s = %.4g", system->params[i].name,
                         run_param(model, member, r, i));
        text_add(text, "\n");
    }
    if (findings->runs.count > MOST_RUNS_SHOWN)
        text_add(text, "#   --json lists all %d.\n", findings->runs.count);
}

static void write_likelihood(Text *text, const Model *model) {
    const Inference *inference = &model->inference;
    const Param *params = model->system.params;
    int p = model->system.param_count, shown = 0;
    if (!isnan(inference->log_likelihood))
        text_add(text, "# Log-likelihood %.6g.", inference->log_likelihood);
    if (inference->intervals)
        text_add(text, " AIC %.6g, with %s. %d of %s reached this fit.", inference_aic(inference),
                 counted((size_t)inference->unknowns, "unknown").text, inference->hits,
                 counted((size_t)inference->starts, "starting point").text);
    if (inference->intervals || !isnan(inference->log_likelihood)) text_add(text, "\n");
    for (int at = 0; inference->intervals && at < p * p && shown < MOST_CORRELATIONS_SHOWN; at++)
        if (at / p < at % p && fabs(inference->correlations[at]) > STRONG_CORRELATION)
            text_add(text, "%s %s and %s %.3f", shown++ ? ";" : "# Strong correlations:",
                     name_in_equations(text->arena, params[at / p].name),
                     name_in_equations(text->arena, params[at % p].name),
                     inference->correlations[at]);
    if (shown) text_add(text, ". --json has all.\n");
}

static void write_tracking(Text *text, const System *tracked) {
    if (!tracked) return;
    text_add(text, "\n# Predictions from recent rows (--ahead) assume:\n");
    for (int i = 0; i < tracked->output_count + tracked->disturbance_count; i++) {
        text_add(text, "#   ");
        if (i < tracked->output_count)
            print_noise(text, tracked, i);
        else
            print_disturbance(text, tracked, i - tracked->output_count);
    }
}

static void write_warnings(Text *text, Names warnings) {
    for (int i = 0; i < warnings.count; i++)
        text_add(text, "# %.*s\n%s", one_line(warnings.at[i]), warnings.at[i],
                 i + 1 < warnings.count ? "" : "\n");
}

static void write_findings(Text *text, Fitted fitted) {
    const Findings *findings = &fitted.model->findings;
    if (!*findings->method) return;
    text_add(text, "\n# Member %d of %d. %s by %.*s.\n", fitted.number, fitted.of,
             fitted.model->inference.intervals ? "Estimated" : "Trained",
             one_line(findings->method), findings->method);
    write_likelihood(text, fitted.model);

    if (!isnan(findings->constant_score))
        text_add(text,
                 "# Free-run error on %s rows, over the standard deviation: %.3g; the mean scores "
                 "%.3g.\n",
                 findings->held_out ? "held-out" : "training", findings->score,
                 findings->constant_score);
    for (int i = 0; fitted.of > fitted.model->member_count && i < findings->candidate_count; i++)
        if (findings->candidates[i].chosen)
            text_add(text,
                     "# That is of the forecast, which averages several forms; the form marked > "
                     "alone scores %.3g.\n",
                     findings->candidates[i].score);
    for (int i = 0; findings->candidate_count > 1 && i < findings->candidate_count; i++) {
        const Verdict *verdict = findings->candidates + i;
        text_add(text, "# %c %-9.3g %.*s (%s)\n", verdict->chosen ? '>' : ' ',
                 isnan(verdict->score) ? INFINITY : verdict->score, one_line(verdict->name),
                 verdict->name, counted((size_t)verdict->size, "number").text);
    }
}

const char *show_equations(Arena *arena, const Model *model, const Member *member, Error *err) {
    Text text = {.arena = arena};
    Estimates estimates;
    if (!estimate(arena, model, member, &estimates, err)) return nullptr;
    write_equations(&text, model, member, &estimates);
    write_formulas(&text, model, &estimates);
    write_nets(&text, model, member);
    write_structure(&text, &model->findings.structure);
    write_runs(&text, model, member);
    return arena_ok(arena, err) ? text_string(&text) : nullptr;
}

bool show_text(Fitted fitted, FILE *stream, Error *err) {
    Arena arena = {};
    Text warnings = {.arena = &arena}, findings = {.arena = &arena};
    const char *equations = show_equations(&arena, fitted.model, fitted.member, err);
    write_warnings(&warnings, fitted.model->inference.warnings);
    write_tracking(&findings, fitted.model->tracked);
    write_findings(&findings, fitted);
    bool ok = equations && arena_ok(&arena, err);
    if (ok) fprintf(stream, "%s%s%s", text_string(&warnings), equations, text_string(&findings));
    arena_free(&arena);
    return ok;
}

static void json_params(Codec *codec, json_t *root, const Model *model, const Member *member,
                        Estimates estimates) {
    const System *system = &model->system;
    const Findings *findings = &model->findings;
    json_t *params = codec_object(codec, root, "params"), *runs = codec_object(codec, root, "runs");
    for (int i = 0; i < system->param_count; i++) {
        json_t *param = codec_object(codec, params, system->params[i].name);
        codec_number(codec, param, "value", estimates.values + i, ANY_NUMBER);
        codec_number(codec, param, "low", estimates.lows + i, ANY_NUMBER);
        codec_number(codec, param, "high", estimates.highs + i, ANY_NUMBER);
        if (system->params[i].effect == NONE || !model_is_fitted(model)) continue;
        const Interval *spread = spread_interval(model, system->params + i);
        codec_number(codec, param, "spread", &(double){member_effect_spread(model, member, i)},
                     ANY_NUMBER);
        codec_number(codec, param, "spread_low", &(double){spread ? spread->low : NAN}, ANY_NUMBER);
        codec_number(codec, param, "spread_high", &(double){spread ? spread->high : NAN},
                     ANY_NUMBER);
    }
    for (int r = 0; r < findings->runs.count && codec_ok(codec); r++) {
        json_t *run = codec_object(codec, runs, findings->runs.at[r]);
        for (int i = 0; i < system->param_count; i++)
            if (system->params[i].effect != NONE)
                codec_number(codec, run, system->params[i].name,
                             &(double){run_param(model, member, r, i)}, ANY_NUMBER);
    }
}

static void json_inference(Codec *codec, json_t *root, const Model *model) {
    Inference inference = model->inference;
    const Param *params = model->system.params;
    int p = model->system.param_count;
    json_t *warnings = json_array();
    codec->out_of_memory |= json_object_set_new(root, "warnings", warnings) != 0;
    for (int i = 0; i < inference.warnings.count && codec_ok(codec); i++)
        codec->out_of_memory |=
            json_array_append_new(warnings, json_string(inference.warnings.at[i])) != 0;
    codec_number(codec, root, "log_likelihood", &inference.log_likelihood, ANY_NUMBER);
    if (!inference.intervals) return;
    codec_number(codec, root, "aic", &(double){inference_aic(&inference)}, ANY_NUMBER);
    codec_whole(codec, root, "starts", &inference.starts, 0, INT_MAX);
    codec_whole(codec, root, "starts_at_best", &inference.hits, 0, INT_MAX);
    json_t *correlations = codec_object(codec, root, "correlations");
    for (int a = 0; a < p; a++) {
        json_t *row = codec_object(codec, correlations, params[a].name);
        for (int b = 0; b < p; b++)
            codec_number(codec, row, params[b].name, inference.correlations + a * p + b,
                         ANY_NUMBER);
    }
}

static void json_variables(Codec *codec, json_t *root, const Model *model, const Member *member) {
    const System *system = &model->system;
    json_t *states = codec_object(codec, root, "states"),
           *inputs = codec_object(codec, root, "inputs");
    json_t *outputs = codec_object(codec, root, "outputs");
    for (int i = 0; i < system->state_count; i++) {
        json_t *state = codec_object(codec, states, system->states[i].name);
        codec_flag(codec, state, "hidden", &(bool){system->states[i].output == NONE});
        codec_number(codec, state, "net_share", member->net_shares + i, ANY_NUMBER);
    }
    for (int i = 0; i < system->input_count; i++)
        codec_choice(codec, codec_object(codec, inputs, system->inputs[i].name), "interpolation",
                     &(int){(int)system->inputs[i].interpolation}, INTERPOLATION_NAMES);
    for (int j = 0; j < system->output_count; j++)
        codec_number(codec, codec_object(codec, outputs, system->outputs[j].name), "noise",
                     member->noise + j, ANY_NUMBER);
}

bool show_json(Fitted fitted, FILE *stream, Error *err) {
    const Model *model = fitted.model;
    const Member *member = fitted.member;
    Arena arena = {};
    Codec codec = {.reading = false};
    Estimates estimates;
    Findings findings = model->findings;
    json_t *root = json_object();
    const char *equations = show_equations(&arena, model, member, err);
    bool ok = equations && estimate(&arena, model, member, &estimates, err);
    if (ok) {
        json_inference(&codec, root, model);
        codec_text(&codec, root, "equations", &equations);
        json_variables(&codec, root, model, member);
        json_params(&codec, root, model, member, estimates);
        codec_whole(&codec, root, "member", &fitted.number, 0, INT_MAX);
        codec_whole(&codec, root, "members", &fitted.of, 0, INT_MAX);
        codec_whole(&codec, root, "weights", &(int){model->params_at}, 0, INT_MAX);
        codec_whole(&codec, root, "warmup", &(int){model->starting.warmup}, 0, INT_MAX);
        exchange_evidence(&codec, root, &findings);
        ok = (codec_ok(&codec) && (!json_dumpf(root, stream, JSON_INDENT(2)) || ferror(stream))) ||
             fail_memory(err);
        fputc('\n', stream);
    }
    json_decref(root);
    arena_free(&arena);
    return ok;
}
