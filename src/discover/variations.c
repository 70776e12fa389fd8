#include "discover/variations.h"

constexpr double CLEARLY_SMOOTH = 0.8;
constexpr double CLEARLY_LIMITED = 0.99;
/* A trait that did not help is tried again once the error is this share of what it was. */
constexpr double MUCH_BETTER = 0.4;

static bool may_be_smooth(const Partition *partition) {
    bool any = false;
    for (int i = 0; i < partition->series->inputs; i++)
        any |= input_may_be_smooth(partition, i);
    return any;
}

static bool may_be_limited(const Candidate *leader, const Problem *problem) {
    const System *system = problem->system;
    for (int i = 0; i < system->state_count && leader->model->system.states->output != NONE; i++) {
        if (!system->states[i].open || system->states[i].output == NONE) continue;
        const OutputSummary *column = problem->summary->outputs + system->states[i].output;
        if ((column->rests_low && isinf(system->states[i].bounds.low)) ||
            (column->rests_high && isinf(system->states[i].bounds.high)))
            return true;
    }
    return false;
}

static Form varied(Selection *selection, const Candidate *leader, const char *how) {
    Form form = leader->form;
    form.name = text_format(selection->arena, "%s, %s", form.name, how);
    return form;
}

bool try_traits(Selection *selection, Error *err) {
    const Candidate *leader = selection_leader(selection), *smooth = nullptr, *limited = nullptr;
    if (!leader || leader == selection->varied) return true;
    if (selection->varied && leader->score > MUCH_BETTER * selection->varied->score) return true;
    selection->varied = leader;
    if (!selection->traits.smooth && !leader->form.traits.smooth &&
        may_be_smooth(selection->partition)) {
        Form form = varied(selection, leader, "smooth inputs");
        form.traits.smooth = true;
        if (!(smooth = selection_enter(selection, form, err))) return false;
    }
    if (!selection->traits.limited && !leader->form.traits.limited &&
        may_be_limited(leader, selection->partition->problem)) {
        Form form = varied(selection, leader, "saturating");
        form.traits.limited = true;
        if (!(limited = selection_enter(selection, form, err))) return false;
    }
    if (!selection_judge(selection, "Trying other readings of the columns", err)) return false;
    if (smooth && smooth->score < CLEARLY_SMOOTH * leader->score)
        selection->traits.smooth = smooth->form.traits.smooth;
    selection->traits.limited |= limited && limited->score < CLEARLY_LIMITED * leader->score;
    return true;
}

bool try_remedies(Selection *selection, Error *err) {
    const Candidate *leader = selection_leader(selection);
    if (!leader || !leader->schedule.trajectory.lm_steps || selection_is_solved(selection) ||
        leader->folds->facts->correlation < WHITE_RESIDUALS)
        return true;
    Form longer = varied(selection, leader, "long windows");
    Form firmer = varied(selection, leader, "strong penalty");
    Form looser = varied(selection, leader, "weak penalty");
    longer.long_windows = true;
    firmer.firmness = 1;
    looser.firmness = -1;
    bool can_lengthen = selection->partition->problem->settings.window == UNSET &&
                        2 * leader->schedule.last_window < selection->partition->horizon;
    return (!can_lengthen || selection_enter(selection, longer, err)) &&
           (!leader->model->params_at || leader->form.degree == 1 ||
            (selection_enter(selection, firmer, err) && selection_enter(selection, looser, err))) &&
           selection_judge(selection, "Trying variations of the leader", err);
}
