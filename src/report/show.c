#include "report/show.h"

#include "language/print.h"
#include "model/file.h"
#include "system/expand.h"

#include <limits.h>

constexpr double INTERVAL_LEVEL = 0.95;

constexpr int MOST_RUNS_SHOWN = 20;

typedef struct {
    double *values, *lows, *highs; /* NaN where there is no interval */
} Estimates;

/* An interval is even in theta, and so stays within the param's bounds. */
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
    }
    return arena_ok(arena, err);
}

/* Enough digits to tell the interval's ends apart. */
static int digits_for(const Estimates *estimates, int param) {
    double width =
        (estimates->highs[param] - estimates->lows[param]) / fabs(estimates->values[param]);
    return width > 0 ? (int)clamp(ceil(-log10(width)) + 2, 4, 10) : 6;
}

static void write_equations(Text *text, const Model *model, const Estimates *estimates) {
    const System *system = &model->system;
    ParamText *params = NEW(text->arena, ParamText, system->param_count);
    if (!params) return;
    for (int i = 0; i < system->param_count; i++) {
        int digits = digits_for(estimates, i);
        params[i] = (ParamText){
            text_format(text->arena, "%.*g", max_int(digits, 6), estimates->values[i]), ""};
        if (!isnan(estimates->lows[i]))
            params[i].comment = text_format(text->arena, "   # 95%%: %.*g to %.*g", digits,
                                            estimates->lows[i], digits, estimates->highs[i]);
    }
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

static void write_findings(Text *text, Fitted fitted) {
    const Findings *findings = &fitted.model->findings;
    if (!*findings->method) return;
    text_add(text, "\n# Member %d of %d. Trained by %.*s.\n", fitted.number, fitted.of,
             one_line(findings->method), findings->method);
    if (fitted.of > fitted.model->member_count)
        text_add(text,
                 "# Forecasts average members of several forms; --member shows the others.\n");
    if (!isnan(findings->constant_score))
        text_add(text,
                 "# Free-run error on %s rows, over the standard deviation: %.3g; the mean scores "
                 "%.3g.\n",
                 findings->held_out ? "held-out" : "training", findings->score,
                 findings->constant_score);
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
    write_equations(&text, model, &estimates);
    write_formulas(&text, model, &estimates);
    write_nets(&text, model, member);
    write_runs(&text, model, member);
    return arena_ok(arena, err) ? text_string(&text) : nullptr;
}

bool show_text(Fitted fitted, FILE *stream, Error *err) {
    Arena arena = {};
    Text findings = {.arena = &arena};
    const char *equations = show_equations(&arena, fitted.model, fitted.member, err);
    write_findings(&findings, fitted);
    bool ok = equations && arena_ok(&arena, err);
    if (ok) fprintf(stream, "%s%s", equations, text_string(&findings));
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
    }
    for (int r = 0; r < findings->runs.count && codec_ok(codec); r++) {
        json_t *run = codec_object(codec, runs, findings->runs.at[r]);
        for (int i = 0; i < system->param_count; i++)
            if (system->params[i].effect != NONE)
                codec_number(codec, run, system->params[i].name,
                             &(double){run_param(model, member, r, i)}, ANY_NUMBER);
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
