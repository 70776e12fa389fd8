#include "discover/dead_time.h"

#include "discover/design.h"
#include "estimate/arx.h"

#include <string.h>

const Series *delayed_series(Arena *arena, const Series *series, const double *lags) {
    Series *delayed = CLONE(arena, Series, series, 1);
    double *inputs = NEW(arena, double, series->rows * series->inputs),
           *slopes = NEW(arena, double, series->rows * series->inputs);
    if (arena->failed) return nullptr;
    delayed->input = inputs, delayed->slope = slopes;
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++)
        for (int i = 0; i < series->inputs; i++)
            for (size_t row = run->begin, from = row; row < run->end; row++) {
                /* The nearest row, as times jitter. */
                while (from < row &&
                       (lags[i] == 0 || (series->time[from] + series->time[from + 1]) / 2 <=
                                            series->time[row] - lags[i]))
                    from++;
                input_at(delayed, row)[i] = input_at(series, from)[i];
            }
    arena->failed |= !series_find_slopes(delayed, &(Error){});
    return delayed;
}

typedef struct {
    LogScore scores[MOST_FOLDS];
    double cost; /* of errors of one step */
    int hidden;
} Likeliest;

/* Of the linear models with `first` to `last` hidden states, on inputs that are so many rows late.
 */
[[nodiscard]] static bool fit_linear(const Partition *given, const int *rows, int first, int last,
                                     Likeliest *best, Error *err) {
    Arena arena = {};
    Partition partition = *given;
    Selection *selection = NEW(&arena, Selection, 1);
    double lags[given->series->inputs];
    for (int i = 0; i < given->series->inputs; i++)
        lags[i] = rows[i] * given->summary->step;
    partition.series = delayed_series(&arena, given->series, lags);
    if (!arena_ok(&arena, err)) return arena_free(&arena), false;
    *selection = (Selection){.arena = &arena, .partition = &partition};
    *best = (Likeliest){.cost = INFINITY};
    bool ok = true;
    bool prompt =
        dot(lags, lags, (size_t)given->series->inputs) == 0; /* then feed-through is a rival too */
    for (int k = first; ok && k <= last + prompt; k++) {
        Design design = k <= last ? (Design){{KIND_LINEAR, k, [OBSERVED] = given->feedback}}
                                  : (Design){{KIND_LINEAR, STATES_AHEAD, [MAPPED] = true}};
        Form form = design_form(&arena, &partition, &design);
        ok = arena_ok(&arena, err) &&
             (!design_suits(&partition, &design) || selection_enter(selection, form, err));
    }
    ok = ok && selection_judge(selection, "Trying a dead time", err);
    for (const Candidate *c = selection->candidates;
         ok && c != selection->candidates + selection->count; c++) {
        if (!selection_admits(selection, c) || !(one_step_cost(&partition, c) < best->cost))
            continue;
        *best = (Likeliest){.cost = one_step_cost(&partition, c),
                            .hidden =
                                c->model->system.state_count - given->problem->system->state_count};
        memcpy(best->scores, c->scores, sizeof c->scores);
    }
    selection_end(selection, nullptr);
    arena_free(&arena);
    return ok;
}

/* The regression is late where a response begins gently, so each lag shrinks for as long as that
 * helps. */
[[nodiscard]] static bool shorten(const Partition *partition, int *rows, Likeliest *best,
                                  Error *err) {
    for (int i = 0; i < partition->series->inputs; i++)
        for (int cut = max_int(rows[i] / 4, 1); cut && rows[i];) {
            Likeliest shorter;
            cut = min_int(cut, rows[i]);
            rows[i] -= cut;
            if (!fit_linear(partition, rows, best->hidden,
                            best->hidden + (best->hidden < STATES_AHEAD), &shorter, err))
                return false;
            if (shorter.cost < best->cost)
                *best = shorter;
            else
                rows[i] += cut, cut /= 2;
        }
    return true;
}

[[nodiscard]] static bool judge_dead_times(const Partition *partition, double *lags, Error *err) {
    int inputs = partition->series->inputs, rows[inputs], none[inputs] = {};
    Likeliest with, without;
    if (!dead_times(partition->series, partition->summary, partition->folds->train, rows, err))
        return false;
    if (!memcmp(rows, none, sizeof rows)) return true;
    if (!fit_linear(partition, rows, 0, STATES_AHEAD, &with, err) ||
        !shorten(partition, rows, &with, err))
        return false;
    if (!memcmp(rows, none, sizeof rows)) return true;
    if (!fit_linear(partition, none, 0, STATES_AHEAD + 1, &without, err)) return false;
    /* The simpler must be a standard error behind to lose, and delays are simpler only if they save
     * a state. */
    bool helps = with.cost + 2 * RETRAINING_SPREAD < without.cost &&
                 (partition->feedback ||
                  standard_errors_behind(with.scores, without.scores, partition->fold_count) <
                      (with.hidden < without.hidden ? 1 : -1));
    for (int i = 0; helps && i < inputs; i++)
        lags[i] = rounded(rows[i] * partition->summary->step, 10);
    return true;
}

bool choose_dead_times(const Problem *problem, double *lags, bool *feedback, Error *err) {
    Arena arena = {};
    Partition partition;
    if (!problem->series->inputs || !knows_no_physics(problem) || problem->system->term_count ||
        system_states_noise(problem->system) || problem->system->disturbance_count ||
        training_is_given(&problem->settings))
        return true;
    bool ok = partition_make(&arena, problem, &partition, err) &&
              (!is_driven(&partition) || !partition.held_out || partition.whole_runs ||
               judge_dead_times(&partition, lags, err));
    *feedback = ok && partition.feedback;
    arena_free(&arena);
    return ok;
}

static int delay_input(Graph *graph, Node node, const void *context) {
    const double *lags = context;
    if (node.op != OP_INPUT || lags[node.index] == 0) return NO_NODE;
    return graph_written(graph, OP_DELAY, graph_leaf(graph, OP_INPUT, node.index),
                         graph_number(graph, lags[node.index]), NO_NODE);
}

bool model_delay_inputs(Model *model, const double *lags, Error *err) {
    System *system = &model->system;
    for (State *state = system->states; state != system->states + system->state_count; state++)
        graph_rewrite(&system->graph, delay_input, lags, &state->rate, 1), state->open = false;
    for (int j = 0; j < system->output_count; j++)
        graph_rewrite(&system->graph, delay_input, lags, &system->outputs[j].value, 1);
    for (int i = 0; i < system->term_count; i++)
        graph_rewrite(&system->graph, delay_input, lags, &system->terms[i].value, 1);
    for (int i = 0; i < system->definition_count; i++)
        graph_rewrite(&system->graph, delay_input, lags, &system->definitions[i].value, 1);
    system->open_count = 0;
    model_drop_encoder(model); /* it has read the delayed inputs */
    *system = system_draft(&model->arena, system);
    return system_complete(system, err);
}
