#include "discover/tried.h"

#include <string.h>

const Candidate *find_tried(const Search *search, const Design *design, Feature feature) {
    for (int c = 0; c < search->selection->count; c++) {
        const Design *tried = search->designs + c;
        if (tried->formula == design->formula &&
            !memcmp(tried->at, design->at,
                    (feature == FEATURES ? FEATURES : STRUCTURE) * sizeof(int)) &&
            (feature == FEATURES || tried->at[feature] == design->at[feature]))
            return search->selection->candidates + c;
    }
    return nullptr;
}

const Candidate *linear_parent(const Search *search, int hidden, bool mapped) {
    const Candidate *best = nullptr, *c = search->selection->candidates;
    for (const Design *d = search->designs; d != search->designs + search->selection->judged;
         d++, c++)
        if (is_linear(c) && d->at[HIDDEN] <= hidden && d->at[MAPPED] <= mapped && has_finished(c) &&
            takes_a_state_space(c->model) && (!best || c->score < best->score))
            best = c;
    return best;
}

void search_enter(Search *search, Design design, const Candidate *origin) {
    Selection *selection = search->selection;
    if (search->err->status != ODEFIT_OK || selection->count == MOST_CANDIDATES ||
        !design_suits(search->partition, &design) || find_tried(search, &design, FEATURES))
        return;
    Form form = design_form(selection->arena, search->partition, &design);
    if (design.at[KIND] != KIND_DEEP && !design.formula && !design.at[VELOCITIES])
        form.parent = origin ? origin->form.parent
                             : linear_parent(search, design.at[HIDDEN], design.at[MAPPED]);
    form.origin = origin;
    if (origin && memcmp(design.at, design_of(search, origin).at, STRUCTURE * sizeof(int)) != 0)
        form.origin = nullptr, form.parent = origin;
    search->designs[selection->count] = design;
    Candidate *candidate = arena_ok(selection->arena, search->err)
                               ? selection_enter(selection, form, search->err)
                               : nullptr;
    if (candidate) candidate->yardstick = is_linear(candidate) && wants_network(search->problem);
}

Design fresh_design(Search *search, Kind kind, int hidden) {
    const Candidate *leader = selection_leader(search->selection);
    Traits traits = leader ? leader->form.traits : (Traits){};
    return (Design){{kind, hidden, [SMOOTH] = traits.smooth, [LIMITED] = traits.limited}};
}

Design design_with(Design design, Feature feature, int value) {
    design.at[feature] = value;
    if (design.at[MAPPED]) design.at[LIMITED] = false;
    return design;
}

bool can_grow(const Candidate *candidate) {
    return candidate->form.shallow && has_finished(candidate) &&
           takes_a_state_space(candidate->model) && !candidate->model->system.term_count &&
           !candidate->model->system.param_count;
}

void search_vary(Search *search, const Candidate *candidate, Feature feature, int value) {
    Design design = design_with(design_of(search, candidate), feature, value);
    if (feature < STRUCTURE) design.at[PATIENCE] = 0;
    if (!find_tried(search, &design, feature))
        search_enter(search, design,
                     feature < STRUCTURE && !can_grow(candidate) ? nullptr : candidate);
}
