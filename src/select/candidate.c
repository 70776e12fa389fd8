#include "select/candidate.h"

#include "select/schedule.h"
#include "system/monomials.h"

/* The papers' networks. */
static const Widths PGNN_LAYERS = {{32, 64, 32}, 3}, ANODE_LAYERS = {{32, 32, 32}, 3};
constexpr int ANODE_ENCODER_ROWS = 10;

bool has_hidden_layers(const Model *model) {
    return model->system.net_count && model->architecture.layers.depth;
}

static Architecture choose_architecture(const Partition *partition, Form form,
                                        const System *system) {
    bool has_nets = system->net_count;
    const Settings *settings = &partition->problem->settings;
    int width = budget_of(partition->problem)->width;
    bool paper = settings->recipe != UNSET, pgnn = settings->recipe == RECIPE_PGNN;
    Architecture architecture = {
        .layers = settings->layers.depth != UNSET ? settings->layers
                  : paper                         ? (pgnn ? PGNN_LAYERS : ANODE_LAYERS)
                                                  : (Widths){{width, width}, 2},
        .activation = or_else(settings->activation, pgnn ? ACTIVATION_RELU : ACTIVATION_SWISH),
        .skip = !paper,
        .solver = pgnn ? SOLVER_EULER : SOLVER_RK4,
        .encoder_step = partition->summary->step,
        .encoder_layers = {{32}, 1},
        .encoder_corrects = !paper};
    if (form.shallow)
        architecture.layers =
            (Widths){{(int)ldexp(budget_of(partition->problem)->shallow_width, form.widened)}, 1};

    if (form.degree) architecture.layers.depth = 0;
    if (paper || settings->layers.depth != UNSET) architecture.encoder_layers = architecture.layers;
    bool by_adam = settings->optimizer == OPTIMIZER_ADAM || paper ||
                   (has_nets && form.degree != 1 &&
                    !(settings->optimizer == OPTIMIZER_LM && training_is_given(settings)));
    if (by_adam && system_is_continuous(system) && !trains_on_derivatives(partition, form))
        architecture.encoder_rows =
            min_int(paper ? or_else(settings->warmup, ANODE_ENCODER_ROWS) : (int)partition->warmup,
                    MAX_ENCODER_ROWS);
    return architecture;
}

/* The hidden states and monomials that the form adds. */
static void add_states_and_terms(System *system, Form form) {
    NodeList variables = system_variables(system), monomials = {};
    system_add_hidden(system, form.hidden);
    for (int i = system->state_count - form.hidden; i < system->state_count; i++)
        (void)PUSH(system->graph.arena, variables.at, variables.count,
                   graph_leaf(&system->graph, OP_STATE, i));
    for (int degree = 2; degree <= form.degree; degree++)
        add_monomials(&system->graph, variables, degree, &monomials);
    for (int i = 0; i < monomials.count; i++)
        system_add_term(system, monomials.at[i], LAYER_OPEN, "a monomial");
}

static void apply_traits(const Partition *partition, System *system, Traits traits) {
    const Problem *problem = partition->problem;
    for (int i = 0; traits.smooth && i < system->input_count; i++)
        if (input_may_be_smooth(partition, i)) system->inputs[i].interpolation = INPUT_SMOOTH;
    for (int i = 0; traits.limited && i < system->state_count; i++) {
        Bounds *bounds = &system->states[i].bounds;
        if (system->states[i].hidden || !problem->system->states[i].open) continue;
        const OutputSummary *column = problem->summary->outputs + system->states[i].output;
        if (column->rests_low && isinf(bounds->low)) bounds->low = column->values.low;
        if (column->rests_high && isinf(bounds->high)) bounds->high = column->values.high;
    }
}

[[nodiscard]] static Model *make_model(const Partition *partition, Form form, Error *err) {
    Arena arena = {};
    System system = system_draft(&arena, form.system ? form.system : partition->problem->system);
    bool first_only[partition->series->outputs];
    Model *model = nullptr;
    add_states_and_terms(&system, form);
    apply_traits(partition, &system, form.traits);
    if (system_complete(&system, err)) {
        Architecture architecture = choose_architecture(partition, form, &system);
        for (int j = 0; j < partition->series->outputs; j++)
            first_only[j] = partition->summary->outputs[j].first_only;
        architecture.given_at_start = first_only;
        model = model_new(&system, architecture, form.open_layer, err);
    }
    arena_free(&arena);
    return model;
}

static void describe_data(const Partition *partition, Model *model) {
    const Summary *summary = partition->problem->summary;
    for (int j = 0; j < partition->series->outputs; j++)
        model->roles.output_ranges[j] =
            (Bounds){summary->outputs[j].values.low, summary->outputs[j].values.high};
    for (int i = 0; i < partition->series->inputs; i++) {
        model->roles.input_ranges[i] =
            (Bounds){summary->inputs[i].values.low, summary->inputs[i].values.high};
        model->roles.covariates[i] = summary->inputs[i].covariate;
    }
    model->roles.step = summary->step;
    bool one_row = model_fully_measured(model) && partition->look_back == partition->warmup &&
                   partition->problem->settings.warmup == UNSET;
    model->starting = (Starting){.warmup = one_row ? 1 : (int)partition->warmup,
                                 .rows = one_row ? 1 : (int)max_size(partition->look_back, 50),
                                 .refine = true,
                                 .from_first_row = partition->anchored};
}

bool candidate_make(const Partition *partition, Form form, Candidate *candidate, Error *err) {
    Model *model = make_model(partition, form, err);
    /* Leaving derivatives for trajectories brings an encoder, and the origin's members then do not
     * fit. */
    if (model && form.origin && form.origin->model->theta_size != model->theta_size)
        form.origin = nullptr;
    double net_size = form.net_size > 0 ? clamp(2 * form.net_size, 1e-3, 1) : 1;
    *candidate = (Candidate){.form = form, .model = model, .score = INFINITY, .fit = INFINITY};
    if (!model || (partition->problem->settings.recipe == UNSET &&
                   !model_scale(model, partition->series, partition->summary, net_size, err)))
        return false;
    if (trains_on_derivatives(partition, form) && !model_fully_measured(model))
        return fail(
            err, ODEFIT_BAD_USAGE,
            "training on derivatives needs a column for every state; use --method trajectory");
    describe_data(partition, model);
    schedule_choose(partition, candidate);
    return true;
}

bool candidate_given(const Partition *partition, Candidate *candidate, Error *err) {
    const Settings *settings = &partition->problem->settings;
    Form form = {.name = "as given", .open_layer = settings->recipe == UNSET ? LAYER_DIRECT : 1};
    if (!candidate_make(partition, form, candidate, err)) return false;
    schedule_as_given(partition, candidate);
    return true;
}
