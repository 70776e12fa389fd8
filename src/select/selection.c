#include "select/selection.h"

#include "select/race.h"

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

bool selection_judge(Selection *selection, const char *stage, Error *err) {
    bool ok = selection->judged == selection->count || race(selection, stage, err);
    selection->judged = selection->count;
    return ok;
}

int opacity(const Candidate *candidate) {
    if (candidate->form.patchwork) return 3;
    if (candidate->form.net_size > 0) return 1;
    return has_hidden_layers(candidate->model) || candidate->form.degree > 1 ? 2 : 0;
}

static bool is_simpler(const Candidate *a, const Candidate *b) {
    return opacity(a) != opacity(b) ? opacity(a) < opacity(b)
                                    : a->model->field_size < b->model->field_size;
}

static double training_cells(const Partition *partition) {
    return (double)spans_rows(partition->folds->train) * partition->series->outputs;
}

bool refutes(const Partition *partition, const Candidate *rival, const Candidate *simple) {
    double cells = training_cells(partition) / rival->folds->facts->correlation;
    double more = max_int(rival->model->field_size - simple->model->field_size, 1),
           rarity = log(fmax(cells, M_E));
    return rival->score < simple->score &&
           2 * cells * log(fmax(simple->fit, EXACT) / fmax(rival->fit, EXACT)) >
               more + 2 * sqrt(more * rarity) + 2 * rarity;
}

static bool is_refuted(const Selection *selection, const bool *eligible, const Candidate *simple) {
    for (int i = 0; i < selection->judged; i++)
        if (eligible[i] && refutes(selection->partition, selection->candidates + i, simple))
            return true;
    return false;
}

double one_step_cost(const Partition *partition, const Candidate *candidate) {
    double cells = training_cells(partition);
    return 2 * log(candidate->folds->facts->innovation) +
           candidate->model->field_size * log(cells) / cells;
}

const Candidate *selection_causal(const Selection *selection) {
    const Partition *partition = selection->partition;
    const Candidate *best = nullptr;
    for (const Candidate *c = selection->candidates; c != selection->candidates + selection->judged;
         c++)
        if (partition->feedback && has_finished(c) && is_linear(c) && c->form.observed &&
            !c->form.mapped &&
            (!best || one_step_cost(partition, c) < one_step_cost(partition, best)))
            best = c;
    return best;
}

/* A drift can swamp the free runs, and then they would pass a linear model of too low an order. */
static bool misses_a_mode(const Selection *selection, const Candidate *candidate) {
    const Partition *partition = selection->partition;
    if (!is_linear(candidate) || !is_driven(partition)) return false;
    double cost = one_step_cost(partition, candidate);
    for (const Candidate *c = selection->candidates; c != selection->candidates + selection->judged;
         c++)
        if (has_finished(c) && is_linear(c) && c->scores->runs_away == 0 &&
            one_step_cost(partition, c) + 2 * log(MISSED_MODE) < cost)
            return true;
    return false;
}

bool selection_admits(const Selection *selection, const Candidate *candidate) {
    const Partition *partition = selection->partition;
    const Candidate *causal = selection_causal(selection);
    if (!has_finished(candidate)) return false;
    if (!causal || causal->yardstick) return !misses_a_mode(selection, candidate);
    /* Feed-through wins at one step by inverting the controller; but that cannot run freely, not
     * knowing the set point. */
    bool worse = one_step_cost(partition, candidate) > one_step_cost(partition, causal) ||
                 candidate->folds->facts->innovation > causal->folds->facts->innovation;
    return !worse && (!candidate->form.mapped ||
                      standard_errors_behind(causal->scores, candidate->scores,
                                             partition->fold_count) > BEYOND_CHANCE);
}

/* The simplest within a standard error of the best. */
static Candidate *choose(Selection *selection, const bool *eligible, double most_error) {
    const Partition *partition = selection->partition;
    Candidate *best = nullptr, *simplest = nullptr, *c = selection->candidates;
    for (int i = 0; i < selection->judged; i++)
        if (eligible[i] && (!best || c[i].score < best->score)) best = c + i;
    for (int i = 0; i < selection->judged; i++, c++)
        if (eligible[i] && c->score <= most_error && (!simplest || is_simpler(c, simplest)) &&
            standard_errors_behind(c->scores, best->scores, partition->fold_count) < 1 &&
            !is_refuted(selection, eligible, c))
            simplest = c;
    return simplest ? simplest : best;
}

const Candidate *selection_best(const Selection *selection, Among *among) {
    const Candidate *best = nullptr;
    for (const Candidate *c = selection->candidates; c != selection->candidates + selection->judged;
         c++)
        if (has_finished(c) && among(c) && (!best || c->score < best->score)) best = c;
    return best;
}

Candidate *selection_simplest(Selection *selection, Among *among) {
    bool eligible[MOST_CANDIDATES];
    for (int i = 0; i < selection->judged; i++)
        eligible[i] = among(selection->candidates + i) && has_finished(selection->candidates + i) &&
                      (selection->partition->feedback ||
                       !misses_a_mode(selection, selection->candidates + i));
    return choose(selection, eligible, WORST_ERROR);
}

Candidate *selection_leader(Selection *selection) {
    bool eligible[MOST_CANDIDATES], linear[MOST_CANDIDATES];
    for (int i = 0; i < selection->judged; i++) {
        const Candidate *c = selection->candidates + i;
        eligible[i] = !c->yardstick && selection_admits(selection, c);
        linear[i] = eligible[i] && is_linear(c);
    }
    const Candidate *floor = choose(selection, linear, WORST_ERROR);
    return choose(selection, eligible, floor ? floor->score * exp(RETRAINING_SPREAD) : WORST_ERROR);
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
