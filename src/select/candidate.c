#include "select/candidate.h"

#include "select/schedule.h"
#include "select/spelling.h"

/* The papers' networks. */
static const Widths PGNN_LAYERS = {{32, 64, 32}, 3}, ANODE_LAYERS = {{32, 32, 32}, 3};
constexpr int ANODE_ENCODER_ROWS = 10;

bool has_hidden_layers(const Model *model) {
    return model->equations.net_count && model->architecture.layers.depth;
}

static Architecture choose_architecture(const View *view, Form form, bool has_nets) {
    const Wishes *wishes = &view->problem->wishes;
    int width = budget_of(view->problem)->width;
    bool paper = wishes->recipe != UNSET, pgnn = wishes->recipe == RECIPE_PGNN;
    Architecture architecture = {
        .layers = wishes->layers.depth != UNSET ? wishes->layers
                  : paper                       ? (pgnn ? PGNN_LAYERS : ANODE_LAYERS)
                                                : (Widths){{width, width}, 2},
        .activation = or_else(wishes->activation, pgnn ? ACTIVATION_RELU : ACTIVATION_SWISH),
        .skip = !paper,
        .solver = pgnn ? SOLVER_EULER : SOLVER_RK4,
        .encoder_step = view->profile->step,
        .encoder_layers = {{32}, 1},
        .encoder_corrects = !paper};
    if (form.shallow) architecture.layers = (Widths){{budget_of(view->problem)->shallow_width}, 1};

    if (form.degree) architecture.layers.depth = 0;
    if (paper || wishes->layers.depth != UNSET) architecture.encoder_layers = architecture.layers;
    bool by_adam = wishes->optimizer == OPTIMIZER_ADAM || paper ||
                   (has_nets && form.degree != 1 &&
                    !(wishes->optimizer == OPTIMIZER_LM && training_is_given(wishes)));
    if (by_adam && !trains_on_derivatives(view, form))
        architecture.encoder_rows =
            min_int(paper ? or_else(wishes->warmup, ANODE_ENCODER_ROWS) : (int)view->warmup,
                    MAX_ENCODER_ROWS);
    for (int j = 0; j < view->series->outputs; j++)
        architecture.given_at_start |= (uint64_t)view->profile->outputs[j].first_only << j;
    return architecture;
}

/* The hidden states and monomials that the form adds to the equations. */
static const char *added_lines(Arena *arena, const View *view, Form form) {
    Text known = {.arena = arena}, lines = {.arena = arena};
    equations_write(&known, view->problem->equations, nullptr, LAYER_OPEN);
    Names hidden = hidden_names(arena, form.hidden, text_string(&known)), monomials = {};
    Names variables = variable_names(arena, view->problem->equations);
    if (hidden.count) text_add(&lines, "hidden %s\n", names_join(arena, hidden));
    for (int i = 0; i < hidden.count; i++)
        names_add(arena, &variables, hidden.at[i]);
    for (int degree = 2; degree <= form.degree; degree++)
        add_monomials(arena, variables, degree, &monomials);
    if (monomials.count) text_add(&lines, "inject %s\n", names_join(arena, monomials));
    return text_string(&lines);
}

static const char *with_traits(Arena *arena, const View *view, Equations parsed, Traits traits) {
    const Problem *problem = view->problem;
    Text text = {.arena = arena};
    for (int i = 0; i < parsed.input_count; i++)
        if (traits.smooth >> i & 1) parsed.inputs[i].interpolation = INPUT_SMOOTH;
    for (int i = 0; traits.limited && i < parsed.state_count; i++) {
        Bounds *bounds = &parsed.states[i].bounds;
        if (parsed.states[i].kind != STATE_MEASURED || !problem->equations->states[i].open)
            continue;
        const OutputProfile *column = problem->profile->outputs + parsed.states[i].output;
        if (column->rests_low && isinf(bounds->low)) bounds->low = column->values.low;
        if (column->rests_high && isinf(bounds->high)) bounds->high = column->values.high;
    }
    equations_write(&text, &parsed, nullptr, LAYER_OPEN);
    return text_string(&text);
}

/* Whether there are nets decides the architecture, so the text is parsed once beforehand. */
[[nodiscard]] static Model *make_model(const View *view, Form form, Error *err) {
    const Problem *problem = view->problem;
    Arena arena = {};
    Source *sources = NEW(&arena, Source, problem->source_count + 1);
    int count = form.text ? 1 : problem->source_count;
    Equations parsed;
    Model *model = nullptr;
    if (sources) {
        for (int i = 0; i < count; i++)
            sources[i] = form.text ? (Source){form.name, form.text} : problem->sources[i];
        sources[count++] = (Source){"--hidden", added_lines(&arena, view, form)};
    }
    if (arena_ok(&arena, err) && equations_parse(&arena, sources, count, &parsed, err)) {
        if (form.traits.smooth || form.traits.limited)
            sources[0].text = with_traits(&arena, view, parsed, form.traits), count = 1;
        if (arena_ok(&arena, err))
            model = model_new(sources, count, choose_architecture(view, form, parsed.net_count),
                              form.open_layer, err);
    }
    arena_free(&arena);
    return model;
}

static void describe_data(const View *view, Model *model) {
    const Profile *profile = view->problem->profile;
    for (int j = 0; j < view->series->outputs; j++)
        model->roles.output_ranges[j] =
            (Bounds){profile->outputs[j].values.low, profile->outputs[j].values.high};
    for (int i = 0; i < view->series->inputs; i++) {
        model->roles.input_ranges[i] =
            (Bounds){profile->inputs[i].values.low, profile->inputs[i].values.high};
        model->roles.covariates |= (uint64_t)profile->inputs[i].covariate << i;
    }
    model->roles.step = profile->step;
    bool one_row = model_fully_measured(model) && view->look_back == view->warmup &&
                   view->problem->wishes.warmup == UNSET;
    model->starting = (Starting){.warmup = one_row ? 1 : (int)view->warmup,
                                 .rows = one_row ? 1 : (int)max_size(view->look_back, 50),
                                 .refine = true};
}

bool candidate_make(const View *view, Form form, Candidate *candidate, Error *err) {
    Model *model = make_model(view, form, err);
    double net_size = form.net_size > 0 ? clamp(2 * form.net_size, 1e-3, 1) : 1;
    *candidate = (Candidate){.form = form, .model = model, .score = INFINITY, .fit = INFINITY};
    if (!model || (view->problem->wishes.recipe == UNSET &&
                   !model_scale(model, view->series, view->profile, net_size, err)))
        return false;
    if (trains_on_derivatives(view, form) && !model_fully_measured(model))
        return fail(
            err, ODEFIT_BAD_USAGE,
            "training on derivatives needs a column for every state; use --method trajectory");
    describe_data(view, model);
    schedule_choose(view, candidate);
    return true;
}

bool candidate_given(const View *view, Candidate *candidate, Error *err) {
    const Wishes *wishes = &view->problem->wishes;
    Form form = {.name = "as given", .open_layer = wishes->recipe == UNSET ? LAYER_DIRECT : 1};
    if (!candidate_make(view, form, candidate, err)) return false;
    schedule_as_given(view, candidate);
    return true;
}
