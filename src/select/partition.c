#include "select/partition.h"

#include "estimate/arx.h"
#include "select/constants.h"
#include "select/sample.h"

constexpr int MOST_TRIALS = 48;
constexpr int PARTS = 4;
constexpr int FEW_COLUMNS = 4;
constexpr int LONGEST_WHOLE_RUN = 100;
constexpr int FEWEST_ROWS_TO_SPLIT = 12;

/* In typical steps. No window crosses a longer gap, if the rows before it show the dynamics by
 * themselves: a column spreads over this share of its scale. */
constexpr double TELLING_SPREAD = 0.5;
constexpr double LONGEST_GAP = 2000;
/* Noise over a column's scale; a derivative's noise over its size; a step over the time scale. */
constexpr double CLEAN = 1e-3;
constexpr double CLEAN_DERIVATIVE = 0.02;
constexpr double FINE_STEP = 0.5;

static bool shows_dynamics(const Partition *partition, size_t begin, size_t end) {
    for (int j = 0; j < partition->series->outputs; j++) {
        Moments values = {};
        for (size_t row = begin; row < end; row++)
            moments_add(&values, measured_at(partition->series, row)[j]);
        if (moments_deviation(&values) > TELLING_SPREAD * partition->summary->outputs[j].scale)
            return true;
    }
    return false;
}

Spans unbroken_spans(Arena *arena, const Partition *partition) {
    const Series *series = partition->series;
    double longest = LONGEST_GAP * partition->summary->step;
    Spans spans = {};
    for (size_t r = 0; r < series->run_count; r++)
        for (size_t begin = series->runs[r].begin, row = begin + 1; row <= series->runs[r].end;
             row++)
            if (row == series->runs[r].end ||
                (series->time[row] - series->time[row - 1] > longest &&
                 partition->problem->system->net_count && !partition->anchored &&
                 shows_dynamics(partition, begin, row))) {
                (void)PUSH(arena, spans.at, spans.count, (Span){r, begin, row});
                begin = row;
            }
    return spans;
}

static const char *judge_derivatives(const Partition *partition) {
    const System *system = partition->problem->system;
    const Summary *summary = partition->summary;
    for (int i = 0; i < system->state_count; i++)
        if (system->states[i].output == NONE ||
            summary->outputs[system->states[i].output].first_only)
            return "some states are not measured";
    if (system->effect_count) return "some params differ between runs";
    if (!system_is_continuous(system)) return "the equations say how runs start, or make them jump";
    if (system->output_count > system->state_count)
        return "some columns are functions of the states";
    if (summary->replicates) return "some times are repeated";
    if (20 * summary->empty_cells > partition->series->rows) return "many cells are empty";
    if (summary->step > FINE_STEP * summary->time_scale) return "the rows are far apart";
    for (int j = 0; j < system->output_count; j++)
        if (summary->outputs[j].noise > CLEAN_DERIVATIVE * summary->outputs[j].rate * summary->step)
            return "noise would swamp the derivatives";
    return nullptr;
}

static void set_lengths(Partition *partition) {
    const System *system = partition->problem->system;
    const Summary *summary = partition->summary;
    size_t usual = ceil_div(spans_rows(partition->searched), partition->searched.count),
           longest = spans_longest(partition->searched);
    bool pinned = system->effect_count;
    for (int j = 0; j < system->output_count; j++) {
        partition->noise +=
            square(summary->outputs[j].noise / summary->outputs[j].scale) / system->output_count;
        partition->scatter +=
            square(summary->outputs[j].scatter / summary->outputs[j].scale) / system->output_count;
        pinned |= summary->outputs[j].first_only;
    }
    for (int i = 0; i < system->state_count; i++)
        pinned |= system->states[i].start != NO_NODE;
    partition->noise = sqrt(partition->noise);
    partition->scatter = sqrt(partition->scatter);
    partition->whole_runs = partition->anchored || (pinned && longest <= LONGEST_WHOLE_RUN);
    partition->pace = (size_t)clamp(summary->time_scale / summary->step, 2, 40);
    partition->horizon =
        partition->anchored ? longest : min_size(40 * partition->pace + 100, longest);
    partition->warmup = (size_t)clamp((double)usual / 4, 1, USUAL_WARMUP);
    if (partition->problem->settings.warmup != UNSET)
        partition->warmup = (size_t)partition->problem->settings.warmup;
    partition->look_back = partition->whole_runs
                               ? 2 * longest
                               : max_size(partition->warmup, max_size(50, 6 * partition->pace));
    partition->against_derivatives = judge_derivatives(partition);
    if (!partition->against_derivatives && partition->noise < CLEAN)
        partition->look_back = partition->warmup;
}

/* Forecasts start along the span. They may see the rows before it, back to `first`. */
static void add_trials(Arena *arena, const Partition *partition, Span span, size_t first,
                       size_t spacing, Trials *trials) {
    size_t begin = max_size(span.begin, first + min_size(partition->warmup, span.end - first - 1));
    for (size_t seen = begin; seen < span.end; seen += spacing) {
        if (seen > begin && (partition->whole_runs || 3 * (span.end - seen) < span_rows(span)))
            break;
        size_t from = seen - min_size(partition->look_back, seen - first);
        if (seen > from)
            trials_add(arena, trials,
                       (Span){span.run, from, min_size(seen + partition->horizon, span.end)}, seen);
    }
}

static bool holds_out_runs(const Partition *partition) {
    Spans spans = partition->searched;
    return spans.count >= PARTS &&
           (partition->whole_runs || 3 * spans_longest(spans) < spans_rows(spans));
}

/* Holds out a quarter: whole runs if there are enough, and otherwise a block of each. The first
 * fold holds out the end, as a real forecast does. */
static Fold make_fold(Arena *arena, const Partition *partition, size_t index) {
    static const size_t ORDER[PARTS] = {3, 1, 0, 2};
    Spans spans = partition->searched;
    size_t rows = spans_rows(spans),
           spacing = max_size(rows / PARTS / MOST_TRIALS, max_size(partition->horizon / 8, 1));
    bool by_runs = holds_out_runs(partition);
    Fold fold = {};
    for (size_t i = 0; i < spans.count; i++) {
        Span span = spans.at[i], out = span;
        size_t part = partition->anchored && !by_runs
                          ? PARTS - 1
                          : (ORDER[index] + spans.count - 1 - i) % PARTS;
        if (by_runs && part != PARTS - 1) out.begin = out.end;
        if (!by_runs)
            out = (Span){span.run, span.begin + span_rows(span) * part / PARTS,
                         span.begin + span_rows(span) * (part + 1) / PARTS};
        const Span kept[] = {{span.run, span.begin, out.begin}, {span.run, out.end, span.end}};
        for (int k = 0; k < COUNT_OF(kept); k++)
            if (span_rows(kept[k])) (void)PUSH(arena, fold.train.at, fold.train.count, kept[k]);
        if (span_rows(out)) add_trials(arena, partition, out, span.begin, spacing, &fold.trials);
    }
    return fold;
}

static void make_folds(Arena *arena, Partition *partition) {
    const Budget *budget = budget_of(partition->problem);
    size_t rows = spans_rows(partition->searched);
    /* A few runs show only a few starts, so each of them is worth holding out. */
    double affordable = (double)budget->fold_rows / (double)rows *
                        (holds_out_runs(partition) ? 2.5 : 1) *
                        fmin((double)FEW_COLUMNS / partition->series->outputs, 1);
    partition->held_out =
        !training_is_given(&partition->problem->settings) && rows >= FEWEST_ROWS_TO_SPLIT;
    partition->fold_count =
        partition->held_out && (!partition->anchored || holds_out_runs(partition))
            ? (int)clamp(affordable, 1, budget->most_folds)
            : 1;
    for (int f = 0; f < partition->fold_count && partition->held_out; f++) {
        partition->folds[f] = make_fold(arena, partition, (size_t)f);
        partition->held_out = partition->folds[f].trials.count > 0;
    }
    if (partition->held_out) return;
    partition->fold_count = 1;
    partition->folds[0] = (Fold){.train = partition->searched};
    Spans tried = spans_sample(
        arena, spans_tile(arena, partition->searched, partition->horizon + partition->look_back),
        MOST_TRIALS / 3);
    for (size_t i = 0; i < tried.count; i++)
        add_trials(arena, partition, tried.at[i], tried.at[i].begin, SIZE_MAX / 2,
                   &partition->folds[0].trials);
}

bool partition_make(Arena *arena, const Problem *problem, Partition *partition, Error *err) {
    const Budget *budget = budget_of(problem);
    bool given = training_is_given(&problem->settings);
    *partition =
        (Partition){.problem = problem, .series = problem->series, .summary = problem->summary};
    partition->anchored = is_anchored(problem);
    Spans spans = unbroken_spans(arena, partition);
    if (!arena_ok(arena, err)) return false;
    given |= partition->anchored;
    Spans distinct = given ? spans : without_repeats(arena, partition, spans);
    if (!arena_ok(arena, err)) return false;
    partition->searched =
        given ? spans : representative(arena, partition, distinct, budget->search_rows);
    partition->final = given ? spans : representative(arena, partition, spans, budget->final_rows);
    if (!arena_ok(arena, err)) return false;
    set_lengths(partition);
    make_folds(arena, partition);
    bool may_loop = is_driven(partition) && partition->held_out && !partition->whole_runs &&
                    knows_no_physics(problem);
    partition->feedback = problem->feedback;
    return arena_ok(arena, err) &&
           (!may_loop || problem->feedback ||
            shows_feedback(problem->series, problem->summary, partition->folds->train,
                           &partition->feedback, err));
}

bool leaves_only_noise(const Partition *partition, const Member *member) {
    double fit = sqrt(member->facts->train_loss);
    /* Between far rows, what passes for noise may be signal. It is not, if a model that follows
     * most of the motion leaves just as much. */
    bool is_noise = partition->pace > 2 || (NEAR_NOISE * fit > partition->scatter && fit < 0.5);
    return fit < SOLVED || (is_noise && fit < NEAR_NOISE * partition->scatter &&
                            member->facts->correlation < WHITE_RESIDUALS);
}
