#include "select/forms.h"

#include "select/spelling.h"

constexpr int MOST_POLYNOMIAL_WEIGHTS = 300;
constexpr int CELLS_PER_WEIGHT = 3;

bool wants_network(const Problem *problem) {
    const Wishes *wishes = &problem->wishes;
    for (int i = 0; i < problem->equations->term_count; i++)
        if (problem->equations->terms[i].layer != LAYER_OPEN) return true;
    return wishes->layers.depth != UNSET || wishes->activation != UNSET;
}

bool knows_no_physics(const Problem *problem) {
    const Equations *eq = problem->equations;
    return eq->open_count == eq->state_count && eq->formulas.count == eq->open_count &&
           eq->state_count == eq->output_count + max_int(problem->wishes.hidden, 0);
}

const char *name_with(Contest *contest, const char *name, int hidden) {
    if (!hidden) return name;
    return text_format(contest->arena, "%s, %s", name,
                       counted((size_t)hidden, "hidden state").text);
}

[[nodiscard]] static bool enter(Contest *contest, Form form, Error *err) {
    return arena_ok(contest->arena, err) && contest_enter(contest, form, err);
}

Candidate *enter_linear(Contest *contest, int hidden, const Candidate *parent, Error *err) {
    const Problem *problem = contest->view->problem;
    bool plain = problem->equations->formulas.count == problem->equations->open_count;
    Form form = {name_with(contest, plain ? "linear" : "the equations with linear nets", hidden),
                 known_part(contest->arena, *problem->equations),
                 hidden,
                 .degree = 1,
                 .open_layer = LAYER_DIRECT,
                 .parent = parent};
    Candidate *candidate =
        arena_ok(contest->arena, err) ? contest_enter(contest, form, err) : nullptr;
    if (candidate) candidate->yardstick = wants_network(problem);
    return candidate;
}

bool enter_settling(Contest *contest, Error *err) {
    const Equations *eq = contest->view->problem->equations;
    const Profile *profile = contest->view->profile;
    Text text = {.arena = contest->arena};
    text_add(&text, "%s", known_part(text.arena, *eq));
    const char *rate = unused_stem(text.arena, "rate", text_string(&text)),
               *level = unused_stem(text.arena, "level", text_string(&text));
    for (int i = 0; i < eq->state_count; i++) {
        if (!eq->states[i].open) continue;
        const char *x = state_in_equations(text.arena, eq, i);
        const Moments *values = &profile->outputs[eq->states[i].output].values;
        text_add(&text, "param %s%d = %.3g > 0 < %.3g\n", rate, i + 1, 0.2 / profile->time_scale,
                 2 / fmin(profile->step, profile->time_scale));
        text_add(&text, "const %s%d = %.12g\n%s' = %s%d*(%s%d - %s)\n", level, i + 1, values->mean,
                 x, rate, i + 1, level, i + 1, x);
    }
    return enter(
        contest,
        (Form){.name = "settling to the mean", .text = text_string(&text), .resigned = true}, err);
}

[[nodiscard]] static bool enter_terms(Contest *contest, Order order, Discovery terms, Error *err) {
    bool second = order == SECOND_ORDER;
    const char *name =
        text_format(contest->arena, "%s%s", terms.name, second ? ", second order" : "");
    return enter(contest,
                 (Form){name, terms.text, .found = !terms.patchwork, .patchwork = terms.patchwork,
                        .family = terms.family, .hides = second},
                 err);
}

bool enter_found_terms(Contest *contest, Order order, Discoveries *found, Error *err) {
    bool ok = discover(contest->arena, contest->view, order, contest->traits, found, err);
    for (int i = 0; ok && i < found->count; i++)
        ok = enter_terms(contest, order, found->at[i], err);
    return ok &&
           (!found->leading ||
            enter_terms(contest, order, (Discovery){"leading terms", .text = found->leading}, err));
}

bool enter_polynomials(Contest *contest, int hidden, const Candidate *parent, Error *err) {
    static const char *const NAMES[] = {[2] = "quadratic", [3] = "cubic"};
    const View *view = contest->view;
    const Equations *eq = view->problem->equations;
    int states = eq->state_count + hidden;
    double cells = (double)spans_rows(view->searched) * eq->output_count;
    for (int degree = 2; degree <= 3 && eq->open_count; degree++) {
        double weights = monomial_count(states + eq->input_count, degree) * states;
        Form form = {name_with(contest, NAMES[degree], hidden), .hidden = hidden, .degree = degree,
                     .open_layer = LAYER_DIRECT, .parent = parent};
        if (weights <= fmin(MOST_POLYNOMIAL_WEIGHTS, cells / CELLS_PER_WEIGHT) &&
            !enter(contest, form, err))
            return false;
    }
    return true;
}

bool enter_shallow_network(Contest *contest, int hidden, const Candidate *parent, Error *err) {
    return enter(contest,
                 (Form){name_with(contest, "shallow network", hidden), .hidden = hidden,
                        .open_layer = LAYER_DIRECT, .shallow = true, .parent = parent},
                 err);
}

static int best_layer(const Contest *contest) {
    const Candidate *best = nullptr;
    for (const Candidate *c = contest->candidates; c != contest->candidates + contest->judged; c++)
        if (!c->form.degree && !c->form.text && !c->form.shallow &&
            (!best || c->score < best->score))
            best = c;
    return best ? best->form.open_layer : LAYER_OPEN;
}

static bool has_open_terms(const Equations *equations) {
    for (int i = 0; i < equations->term_count; i++)
        if (equations->terms[i].layer == LAYER_OPEN) return true;
    return false;
}

/* The last hidden layer is the direct path to the output. After it comes all of them at once. */
bool enter_deep_networks(Contest *contest, int hidden, Error *err) {
    const Problem *problem = contest->view->problem;
    int depth = problem->wishes.layers.depth == UNSET ? 2 : problem->wishes.layers.depth;
    Form form = {name_with(contest, "network", hidden), .hidden = hidden,
                 .open_layer = best_layer(contest)};
    if (!has_open_terms(problem->equations) || form.open_layer != LAYER_OPEN)
        return enter(contest, form, err);
    for (int layer = 1; layer <= max_int(depth + (depth > 1), 1); layer++) {
        form.open_layer = layer < depth              ? layer
                          : layer == depth || !depth ? LAYER_DIRECT
                                                     : LAYER_ALL;
        const char *place = form.open_layer == LAYER_DIRECT ? "on the direct path"
                            : form.open_layer == LAYER_ALL
                                ? "at all layers"
                                : text_format(contest->arena, "at layer %d", layer);
        form.name =
            name_with(contest, text_format(contest->arena, "network, terms %s", place), hidden);
        if (!enter(contest, form, err)) return false;
    }
    return true;
}

bool may_be_second_order(const Problem *problem, int hidden) {
    const Equations *eq = problem->equations;
    for (int j = 0; j < eq->output_count; j++)
        if (problem->profile->outputs[j].first_only) return false;
    return knows_no_physics(problem) && eq->state_count + hidden == 2 * eq->output_count;
}

bool enter_second_order(Contest *contest, Form form, Error *err) {
    const Equations *eq = contest->view->problem->equations;
    Text text = {.arena = contest->arena};
    text_add(&text, "%s%s", columns_part(text.arena, *eq), second_order_rates(text.arena, eq));
    for (int i = 0; i < eq->term_count; i++)
        text_add(&text, "inject %s\n", eq->terms[i].text);
    form.name = text_format(text.arena, "%s, second order", form.name);
    form.text = text_string(&text);
    form.open_layer = LAYER_DIRECT;
    form.hides = true;
    return enter(contest, form, err);
}

bool enter_output_map(Contest *contest, int hidden, Form form, Error *err) {
    const Problem *problem = contest->view->problem;
    Equations eq = *problem->equations;
    Text text = {.arena = contest->arena};
    if (!eq.input_count || eq.term_count || !knows_no_physics(problem)) return true;
    for (int i = 0; i < eq.state_count; i++)
        if (is_bounded(eq.states[i].bounds)) return true;
    Names states = hidden_names(text.arena, eq.state_count + hidden, columns_part(text.arena, eq));
    text_add(&text, "hidden %s\n", names_join(text.arena, states));
    eq.state_count = 0;
    text_add(&text, "%s", known_part(text.arena, eq));
    for (int i = 0; i < eq.input_count; i++)
        names_add(text.arena, &states, name_in_equations(text.arena, eq.inputs[i].name));
    for (int j = 0; j < eq.output_count; j++)
        text_add(&text, "observe %s = %.12g + net(%s)\n",
                 name_in_equations(text.arena, eq.outputs[j].name),
                 contest->view->profile->outputs[j].values.mean, names_join(text.arena, states));
    form.name =
        name_with(contest, text_format(text.arena, "%s with an output map", form.name), hidden);
    form.text = text_string(&text);
    form.hides = true;
    return enter(contest, form, err);
}
