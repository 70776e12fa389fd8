#include "discover/formulas.h"

#include "discover/coordinates.h"
#include "discover/design.h"
#include "discover/distil.h"
#include "discover/pursuit.h"

/* Noise swamps higher ones, unless each column has just one. */
constexpr int MOST_DERIVATIVES = 2;

static void free_model(void *model) {
    model_free(model);
}

/* Adds the system's nets to the forms, if collocation can follow it. */
[[nodiscard]] static bool add_form(Selection *selection, const System *system, Unknowns *forms,
                                   int *count, Error *err) {
    Arena *arena = selection->arena;
    Candidate candidate;
    Form form = {.system = system,
                 .degree = 1,
                 .open_layer = LAYER_DIRECT,
                 .hides = true,
                 .traits = selection->traits};
    bool made = candidate_make(selection->partition, form, &candidate, err);
    if (!arena_on_free(arena, free_model, candidate.model)) model_free(candidate.model);
    if (!made || !arena_ok(arena, err)) return false;
    forms[*count] = unknowns_of(arena, candidate.model);
    *count += can_pursue(forms + *count);
    return arena_ok(arena, err);
}

static Drafts drafts_for(Arena *arena, const Partition *partition, int added) {
    const System *given = partition->problem->system;
    int hidden = given->state_count - given->output_count + added;
    Drafts drafts = {};
    if (knows_no_physics(partition->problem) && hidden)
        return hidden > max_int(given->output_count, MOST_DERIVATIVES)
                   ? drafts
                   : drafts_with_derivatives(arena, partition, hidden);
    if (knows_no_physics(partition->problem))
        drafts = drafts_that_conserve(arena, partition, partition->folds->train);
    if (!added) drafts.at[drafts.count++] = nullptr;
    return drafts;
}

/* Where they hold, long windows pin the constants down best. */
[[nodiscard]] static bool enter_formula(Selection *selection, const char *name, Discovery found,
                                        bool foreseeable, Error *err) {
    const System *given = selection->partition->problem->system;
    if (!found.system) return true;
    int added = found.system->state_count - given->state_count;
    Form form = {name_with(selection->arena, name, added),
                 found.system,
                 .found = !found.patchwork,
                 .patchwork = found.patchwork,
                 .long_windows = foreseeable,
                 .hides = found.system->state_count > given->output_count,
                 .provenance = found.provenance};
    return arena_ok(selection->arena, err) && selection_enter(selection, form, err);
}

bool enter_found_terms(Selection *selection, int added, Discoveries *found, Error *err) {
    const Partition *partition = selection->partition;
    Drafts drafts = drafts_for(selection->arena, partition, added);
    Unknowns forms[MOST_DRAFTS + 1];
    int count = 0;
    *found = (Discoveries){};
    if (!arena_ok(selection->arena, err)) return false;
    for (int i = 0; i < drafts.count; i++)
        if (!add_form(selection, drafts.at[i], forms, &count, err)) return false;
    return !count ||
           (discover(selection->arena, partition, forms, count, nullptr, found, err) &&
            enter_formula(selection, "found terms", found->whole, found->foreseeable, err) &&
            enter_formula(selection, "leading terms", found->leading, false, err));
}

/* A black box's hidden states are in no coordinates that would give short formulas. Without those,
 * its terms have been sought before, and only a network that leaves noise shows that some were
 * missed. */
static const Candidate *network_to_read(Selection *selection) {
    const Partition *partition = selection->partition;
    const Candidate *leader = selection_leader(selection), *best = nullptr;
    if (!leader || !has_hidden_layers(leader->model) || wants_network(partition->problem))
        return nullptr;
    for (const Candidate *c = selection->candidates; c != selection->candidates + selection->judged;
         c++)
        if (c->finished && has_hidden_layers(c->model) && !c->form.provenance &&
            c->model->system.state_count == leader->model->system.state_count &&
            (!best || c->score < best->score))
            best = c;
    if (!best || !knows_no_physics(partition->problem)) return best;
    return model_fully_measured(best->model) && leaves_only_noise(partition, best->folds) ? best
                                                                                          : nullptr;
}

/* The formula that most folds agree on. */
static const Formula *commonest(const Formula *formulas, int folds, int unknowns) {
    const Formula *best = nullptr;
    for (int f = 0, most = 0; f < folds; f++) {
        int votes = 0;
        for (int other = 0; other < folds && isfinite(*formulas[f].cost); other++)
            votes += same_formula(formulas + f, formulas + other, unknowns);
        if (votes > most) most = votes, best = formulas + f;
    }
    return best;
}

/* Trajectories then fit their constants, and the held-out rows choose among their lengths. */
[[nodiscard]] static bool enter_distilled(Selection *selection, const Unknowns *unknowns,
                                          const Distilled *distilled, Error *err) {
    static const char *const NAMES[LENGTHS] = {"terms of the network", "fewer terms of the network",
                                               "fewest terms of the network"};
    Arena *arena = selection->arena;
    int folds = selection->partition->fold_count;
    const Formula *before = nullptr;
    Laws laws;
    Writing writing = {unknowns, &laws};
    if (!laws_make(arena, unknowns->model->kernels.f64, &laws, err)) return false;
    for (int length = 0; length < LENGTHS; length++) {
        const Formula *own = distilled->formulas[length],
                      *chosen = commonest(own, folds, unknowns->count);
        if (!chosen || (before && same_formula(before, chosen, unknowns->count))) continue;
        Provenance *provenance = NEW(arena, Provenance, 1);
        Discovery found = {formula_write(arena, before = chosen, &writing), provenance};
        for (int f = 0; provenance && f < folds; f++)
            if (own + f != chosen && !same_formula(own + f, chosen, unknowns->count))
                provenance->folds[f] = formula_write(arena, own + f, &writing);
        if (!arena_ok(arena, err) || !enter_formula(selection, NAMES[length], found, false, err))
            return false;
    }
    return true;
}

bool enter_network_formulas(Selection *selection, Error *err) {
    const Candidate *network = network_to_read(selection);
    Arena *arena = selection->arena;
    Distilled distilled;
    Discoveries found;
    if (!network) return true;
    Unknowns unknowns = unknowns_of(arena, network->model);
    if (!arena_ok(arena, err) ||
        !distil(arena, selection->partition, network, &unknowns, &distilled, err))
        return false;
    if (!can_pursue(&unknowns)) return enter_distilled(selection, &unknowns, &distilled, err);
    return discover(arena, selection->partition, &unknowns, 1,
                    &(Seeds){distilled.formulas[0], distilled.paths}, &found, err) &&
           enter_formula(selection, "terms of the network", found.whole, found.foreseeable, err);
}
