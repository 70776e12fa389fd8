#include "select/variations.h"

constexpr double CLEARLY_SMOOTH = 0.8;
constexpr double CLEARLY_LIMITED = 0.99;
/* A trait that did not help is tried again once the error is this share of what it was. */
constexpr double MUCH_BETTER = 0.4;

/* An input that changes at every row may be a sample of a smooth signal. */
static uint64_t may_be_smooth(const View *view) {
    uint64_t inputs = 0;
    for (int i = view->problem->written_inputs; i < view->series->inputs; i++)
        inputs |= (uint64_t)!view->profile->inputs[i].stepwise << i;
    return view->stride > 1 ? 0 : inputs;
}

static bool may_be_limited(const Candidate *leader, const Problem *problem) {
    const Equations *eq = problem->equations;
    for (int i = 0; i < eq->state_count && leader->model->equations.states->output != NONE; i++) {
        if (!eq->states[i].open || eq->states[i].output == NONE) continue;
        const OutputProfile *column = problem->profile->outputs + eq->states[i].output;
        if ((column->rests_low && isinf(eq->states[i].bounds.low)) ||
            (column->rests_high && isinf(eq->states[i].bounds.high)))
            return true;
    }
    return false;
}

static Form varied(Contest *contest, const Candidate *leader, const char *how) {
    Form form = leader->form;
    form.name = text_format(contest->arena, "%s, %s", form.name, how);
    return form;
}

bool try_traits(Contest *contest, Error *err) {
    const Candidate *leader = contest_leader(contest), *smooth = nullptr, *limited = nullptr;
    if (!leader || leader == contest->varied) return true;
    if (contest->varied && leader->score > MUCH_BETTER * contest->varied->score) return true;
    contest->varied = leader;
    if (!contest->traits.smooth && !leader->form.traits.smooth && may_be_smooth(contest->view)) {
        Form form = varied(contest, leader, "smooth inputs");
        form.traits.smooth = may_be_smooth(contest->view);
        if (!(smooth = contest_enter(contest, form, err))) return false;
    }
    if (!contest->traits.limited && !leader->form.traits.limited &&
        may_be_limited(leader, contest->view->problem)) {
        Form form = varied(contest, leader, "saturating");
        form.traits.limited = true;
        if (!(limited = contest_enter(contest, form, err))) return false;
    }
    if (!contest_judge(contest, "Trying other readings of the columns", err)) return false;
    if (smooth && smooth->score < CLEARLY_SMOOTH * leader->score)
        contest->traits.smooth = smooth->form.traits.smooth;
    contest->traits.limited |= limited && limited->score < CLEARLY_LIMITED * leader->score;
    return true;
}

bool try_remedies(Contest *contest, Error *err) {
    const Candidate *leader = contest_leader(contest);
    if (!leader || !leader->schedule.trajectory.lm_steps || contest_is_solved(contest) ||
        leader->folds->facts->correlation < WHITE_RESIDUALS)
        return true;
    Form longer = varied(contest, leader, "long windows");
    Form firmer = varied(contest, leader, "strong penalty");
    Form looser = varied(contest, leader, "weak penalty");
    longer.long_windows = true;
    firmer.firmness = 1;
    looser.firmness = -1;
    bool can_lengthen = contest->view->problem->wishes.window == UNSET &&
                        2 * leader->schedule.last_window < contest->view->horizon;
    return (!can_lengthen || contest_enter(contest, longer, err)) &&
           (!leader->model->params_at || leader->form.degree == 1 ||
            (contest_enter(contest, firmer, err) && contest_enter(contest, looser, err))) &&
           contest_judge(contest, "Trying variations of the leader", err);
}
