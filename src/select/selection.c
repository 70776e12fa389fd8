#include "select/selection.h"

/* To beat a simpler candidate takes this share of its score; to add a state, the second; and
 * where luck could explain the lead, the third as well. */
constexpr double CLEARLY = 0.96;
constexpr double VERY_CLEARLY = 0.88;
constexpr double BEYOND_LUCK = 0.7;
/* Scores under this are equal: they show the solver's error and not the model's. */
constexpr double EXACT = 2e-6;
/* Residuals this small, over the columns' scales, leave nothing to find. */
constexpr double SOLVED = 1e-5;
/* After the screening, a candidate goes on if its score is within this factor of the best. */
constexpr double HOPEFUL = 3;
constexpr double HOPEFUL_AMONG_LAYERS = 1.5;

constexpr double BIAS_OF_TRIES = 3;
constexpr double TRUSTED_SCORE = 5;
/* Residuals count as noise under this share of the columns' scales, or if they are within a factor
 * of the estimated noise and do not run together. */
constexpr double NEGLIGIBLE_FIT = 2e-3;
constexpr double NEAR_NOISE = 1.25;

constexpr int SCREENING_SHARE = 4;
constexpr int LEAST_SCREENING_STEPS = 10;

Candidate *selection_enter(Selection *selection, Form form, Error *err) {
    if (selection->count == MOST_CANDIDATES) {
        error_set(err, ODEFIT_BAD_USAGE, "more than %d candidates", MOST_CANDIDATES);
        return nullptr;
    }
    Candidate *candidate = selection->candidates + selection->count++;
    form.traits.smooth |= selection->traits.smooth;
    form.traits.limited |= selection->traits.limited;
    return candidate_make(selection->partition, form, candidate, err) ? candidate : nullptr;
}

/* Streams depend on the candidate's place, its try and its fold, and on nothing that ran before. */
static Entry entry_for(const Selection *selection, Candidate *candidate, int try, int fold) {
    const Fold *data = selection->partition->folds + fold;
    uint64_t place = (uint64_t)(candidate - selection->candidates);
    return (Entry){.candidate = candidate,
                   .schedule = candidate->tries[try],
                   .spans = data->train,
                   .fold = fold,
                   .trials = data->trials,
                   .stream = (place + 1) << 32 | (uint64_t)try << 16 | (uint64_t)fold};
}

static double entry_score(const Entry *entry) {
    double score = tally_score(&entry->tally);
    return isinf(entry->member.facts->train_loss) ? INFINITY : isnan(score) ? 1 : score;
}

bool leaves_only_noise(const Partition *partition, const Member *member) {
    double fit = sqrt(member->facts->train_loss);
    /* Between far rows, what passes for noise may be signal. */
    return fit < NEGLIGIBLE_FIT || (partition->pace > 2 && fit < NEAR_NOISE * partition->scatter &&
                                    member->facts->correlation < WHITE_RESIDUALS);
}

/* Free starts that leave more than noise, or forecast far worse than they fit, may have got by on
 * luck, which other folds will not share. */
static double try_merit(const Partition *partition, const Entry *entry) {
    bool exact = leaves_only_noise(partition, &entry->member) &&
                 entry_score(entry) <
                     TRUSTED_SCORE * fmax(sqrt(entry->member.facts->train_loss), NEGLIGIBLE_FIT);
    return entry_score(entry) * (entry->schedule.seen_rows || exact ? 1 : BIAS_OF_TRIES);
}

/* A model with no net converges in a few steps, so its screening is its whole training. */
static bool has_short_screening(const Candidate *candidate) {
    return candidate->model->params_at > 0;
}

[[nodiscard]] static bool run_screening(Selection *selection, const char *stage, int *best_tries,
                                        Error *err) {
    Entry *entries = NEW(selection->arena, Entry, 0);
    size_t count = 0;
    for (Candidate *c = selection->candidates + selection->judged;
         c != selection->candidates + selection->count; c++)
        for (int try = 0; try < c->try_count; try++) {
            Entry entry = entry_for(selection, c, try, 0);
            Phase *phases[] = {&entry.schedule.derivative, &entry.schedule.trajectory};
            for (int i = 0; i < COUNT_OF(phases) && has_short_screening(c); i++)
                phases[i]->lm_steps =
                    min_int(phases[i]->lm_steps,
                            max_int(phases[i]->lm_steps / SCREENING_SHARE, LEAST_SCREENING_STEPS));
            (void)PUSH(selection->arena, entries, count, entry);
        }
    if (!arena_ok(selection->arena, err) ||
        !entries_train(selection->arena, selection->partition, stage, entries, count, err))
        return false;
    for (int index = selection->judged; index < selection->count;
         entries += selection->candidates[index++].try_count) {
        Candidate *candidate = selection->candidates + index;
        int best = 0;
        for (int try = 1; try < candidate->try_count; try++)
            if (try_merit(selection->partition, entries + try) <
                0.99 * try_merit(selection->partition, entries + best))
                best = try;
        candidate->score = entry_score(entries + best);
        candidate->folds[0] = entries[best].member;
        candidate->fit = sqrt(entries[best].member.facts->train_loss);
        best_tries[index] = best;
        candidate->schedule = candidate->tries[best];
    }
    return true;
}

static bool same_but_for_layer(Form a, Form b) {
    return a.system == b.system && a.hidden == b.hidden && a.degree == b.degree &&
           a.shallow == b.shallow && a.open_layer != b.open_layer;
}

static bool is_hopeful(const Selection *selection, const Candidate *candidate) {
    for (const Candidate *other = selection->candidates;
         other != selection->candidates + selection->count; other++) {
        bool twins = other - selection->candidates >= selection->judged &&
                     same_but_for_layer(other->form, candidate->form);
        if (has_short_screening(candidate) && candidate->form.degree != 1 && !other->yardstick &&
            candidate->score > (twins ? HOPEFUL_AMONG_LAYERS : HOPEFUL) * fmax(other->score, EXACT))
            return false;
    }
    return isfinite(candidate->score);
}

/* The first fold goes on from the screening. It has seen the others' held-out rows, so they start
 * afresh, unless there is no net that could remember them. */
[[nodiscard]] static bool run_final(Selection *selection, const char *stage, const int *best_tries,
                                    Error *err) {
    int folds = selection->partition->fold_count;
    Entry *entries = nullptr;
    size_t count = 0;
    for (int index = selection->count - 1; index >= selection->judged; index--) {
        Candidate *candidate = selection->candidates + index;
        for (int fold = 0; fold < folds && is_hopeful(selection, candidate); fold++) {
            Entry entry = entry_for(selection, candidate, best_tries[index], fold);
            if (!fold || !has_short_screening(candidate))
                entry.from = candidate->folds, entry.schedule = schedule_onward(entry.schedule);
            (void)PUSH(selection->arena, entries, count, entry);
        }
    }
    if (!arena_ok(selection->arena, err) ||
        !entries_train(selection->arena, selection->partition, stage, entries, count, err))
        return false;
    for (const Entry *entry = entries; entry != entries + count; entry += folds) {
        Candidate *candidate = entry->candidate;
        for (int fold = 0; fold < folds; fold++) {
            candidate->folds[fold] = entry[fold].member;
            candidate->fold_scores[fold] = entry_score(entry + fold);
        }
        candidate->score =
            isinf(entry_score(entry)) ? INFINITY : score_over_folds(candidate->fold_scores, folds);
        candidate->fit = sqrt(entry->member.facts->train_loss);
        candidate->finished = true;
    }
    return true;
}

bool selection_judge(Selection *selection, const char *stage, Error *err) {
    int best_tries[MOST_CANDIDATES] = {};
    if (selection->judged == selection->count) return true;
    bool ok = run_screening(selection, stage, best_tries, err) &&
              run_final(selection, text_format(selection->arena, "%s, the best in full", stage),
                        best_tries, err);
    selection->judged = selection->count;
    return ok;
}

static bool is_bare_network(const Candidate *candidate) {
    return has_hidden_layers(candidate->model) && candidate->form.net_size == 0;
}

/* Terms that carry most of the rates make a model simpler than a network alone of any size. A
 * patchwork of terms is no explanation, and worse outside the data than a network. */
static bool is_simpler(const Candidate *a, const Candidate *b) {
    int states = a->model->system.state_count - b->model->system.state_count;
    int size = a->model->field_size - b->model->field_size;
    int freedom =
        (a->form.long_windows - a->form.firmness) - (b->form.long_windows - b->form.firmness);
    int guided = (int)(is_bare_network(a) && b->form.net_size > 0) -
                 (is_bare_network(b) && a->form.net_size > 0);
    if (a->form.patchwork != b->form.patchwork) guided = a->form.patchwork - b->form.patchwork;
    if (!size) size = a->form.family - b->form.family;
    return (states ? states : guided ? guided : size ? size : freedom) < 0;
}

static bool beats(const Candidate *challenger, const Candidate *holder) {
    bool adds_state = challenger->model->system.state_count > holder->model->system.state_count;
    double margin = !is_simpler(holder, challenger)            ? 1
                    : adds_state || challenger->form.patchwork ? VERY_CLEARLY
                                                               : CLEARLY;
    /* A variation is a second draw of the leader, which luck alone can put ahead. And where errors
     * are not noise, a network alone does worse outside the data than held-out rows can show. */
    bool redrawn = (challenger->form.long_windows && !holder->form.long_windows) ||
                   (challenger->form.firmness < 0 && holder->form.firmness >= 0);
    bool displaces_terms = is_bare_network(challenger) && !adds_state && holder->form.found &&
                           holder->folds->facts->correlation >= WHITE_RESIDUALS;
    if (redrawn || displaces_terms) margin *= BEYOND_LUCK;
    return fmax(challenger->score, EXACT) < margin * fmax(holder->score, EXACT);
}

static bool may_lead(const Candidate *candidate) {
    return candidate->finished && isfinite(candidate->score) && !candidate->yardstick;
}

Candidate *selection_leader(Selection *selection) {
    Candidate *leader = nullptr, *end = selection->candidates + selection->judged;
    for (Candidate *candidate = selection->candidates; candidate != end; candidate++) {
        bool stands = may_lead(candidate);
        for (const Candidate *other = selection->candidates; stands && other != end; other++)
            stands = !may_lead(other) || !beats(other, candidate);
        if (stands && (!leader || is_simpler(candidate, leader))) leader = candidate;
    }
    /* Margins can make a ring in which each is beaten; then the lowest score leads. */
    for (Candidate *candidate = selection->candidates, *stood = leader; !stood && candidate != end;
         candidate++)
        if (may_lead(candidate) && (!leader || candidate->score < leader->score))
            leader = candidate;
    return leader;
}

Candidate *selection_best_so_far(Selection *selection) {
    Candidate *leader = selection_leader(selection), *best = nullptr;
    for (Candidate *c = selection->candidates; c != selection->candidates + selection->count; c++)
        if (c->folds->facts && isfinite(c->folds->facts->train_loss) &&
            (!best || c->score < best->score))
            best = c;
    return leader ? leader : best;
}

bool selection_is_solved(Selection *selection) {
    const Candidate *leader = selection_leader(selection);
    return leader && leader->fit < SOLVED && leader->score < 100 * SOLVED;
}

void selection_end(Selection *selection, const Model *kept) {
    for (int i = 0; i < selection->count; i++)
        if (selection->candidates[i].model != kept) model_free(selection->candidates[i].model);
}
