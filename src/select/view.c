#include "select/view.h"

#include "data/thin.h"
#include "select/sample.h"

constexpr int ROWS_PER_TIME_SCALE = 8;
constexpr int MOST_TRIALS = 48;
constexpr int PARTS = 4;
constexpr int FEW_COLUMNS = 4;
constexpr int USUAL_WARMUP = 10;
constexpr int LONGEST_WHOLE_RUN = 100;
constexpr int FEWEST_ROWS_TO_SPLIT = 12;

/* In typical steps: no window crosses a longer gap. */
constexpr double LONGEST_GAP = 2000;
/* Noise over a column's scale; a derivative's noise over its size; a step over the time scale. */
constexpr double CLEAN = 1e-3;
constexpr double CLEAN_DERIVATIVE = 0.02;
constexpr double FINE_STEP = 0.5;

[[nodiscard]] static bool thin(Arena *arena, View *view, Error *err) {
    const Problem *problem = view->problem;
    size_t harmless =
        (size_t)fmin(problem->profile->time_scale / problem->profile->step / ROWS_PER_TIME_SCALE,
                     (double)problem->series->rows);
    size_t longest = spans_longest(spans_of_runs(arena, problem->series));
    view->stride = min_size(min_size(harmless, longest / 50),
                            ceil_div(problem->series->rows, budget_of(problem)->search_rows / 2));
    if (view->stride < 2) return (view->stride = 1);
    uint64_t held = 0;
    for (int i = 0; i < problem->series->inputs; i++)
        held |= (uint64_t)(problem->equations->inputs[i].interpolation == INPUT_HELD) << i;
    Series *series = NEW(arena, Series, 1);
    Profile *profile = NEW(arena, Profile, 1);
    view->series = series;
    view->profile = profile;
    return arena_ok(arena, err) &&
           series_thin(arena, problem->series, problem->profile, view->stride, held, series, err) &&
           profile_make(arena, series, profile, err);
}

static Spans unbroken_spans(Arena *arena, const View *view) {
    const Series *series = view->series;
    double longest = LONGEST_GAP * view->profile->step;
    Spans spans = {};
    for (size_t r = 0; r < series->run_count; r++)
        for (size_t begin = series->runs[r].begin, row = begin + 1; row <= series->runs[r].end;
             row++)
            if (row == series->runs[r].end || series->time[row] - series->time[row - 1] > longest) {
                (void)PUSH(arena, spans.at, spans.count, (Span){r, begin, row});
                begin = row;
            }
    return spans;
}

static const char *judge_derivatives(const View *view) {
    const Equations *eq = view->problem->equations;
    const Profile *profile = view->profile;
    for (int i = 0; i < eq->state_count; i++)
        if (eq->states[i].output == NONE || profile->outputs[eq->states[i].output].first_only)
            return "some states are not measured";
    if (eq->output_count > eq->state_count) return "some columns are functions of the states";
    if (profile->replicates) return "some times are repeated";
    if (20 * profile->empty_cells > view->series->rows) return "many cells are empty";
    if (profile->step > FINE_STEP * profile->time_scale) return "the rows are far apart";
    for (int j = 0; j < eq->output_count; j++)
        if (profile->outputs[j].noise > CLEAN_DERIVATIVE * profile->outputs[j].rate * profile->step)
            return "noise would swamp the derivatives";
    return nullptr;
}

static void set_lengths(View *view) {
    const Equations *eq = view->problem->equations;
    const Profile *profile = view->profile;
    size_t usual = ceil_div(spans_rows(view->searched), view->searched.count),
           longest = spans_longest(view->searched);
    bool pinned = false;
    for (int j = 0; j < eq->output_count; j++) {
        view->noise +=
            square(profile->outputs[j].noise / profile->outputs[j].scale) / eq->output_count;
        pinned |= profile->outputs[j].first_only;
    }
    for (int i = 0; i < eq->state_count; i++)
        pinned |= eq->states[i].start != NO_NODE || eq->states[i].kind == STATE_PER_RUN;
    view->noise = sqrt(view->noise);
    view->whole_runs = pinned && longest <= LONGEST_WHOLE_RUN;
    view->pace = (size_t)clamp(profile->time_scale / profile->step, 2, 40);
    view->horizon = min_size(40 * view->pace + 100, longest);
    view->warmup = (size_t)clamp((double)usual / 4, 1, USUAL_WARMUP);
    if (view->problem->wishes.warmup != UNSET)
        view->warmup = ceil_div((size_t)view->problem->wishes.warmup, view->stride);
    view->look_back =
        view->whole_runs ? 2 * longest : max_size(view->warmup, max_size(50, 6 * view->pace));
    view->against_derivatives = judge_derivatives(view);
    if (!view->against_derivatives && view->noise < CLEAN) view->look_back = view->warmup;
}

/* Forecasts start along the span. They may see the rows before it, back to `first`. */
static void add_trials(Arena *arena, const View *view, Span span, size_t first, size_t spacing,
                       Trials *trials) {
    size_t begin = max_size(span.begin, first + min_size(view->warmup, span.end - first - 1));
    for (size_t seen = begin; seen < span.end; seen += spacing) {
        if (seen > begin && (view->whole_runs || 3 * (span.end - seen) < span_rows(span))) break;
        size_t from = seen - min_size(view->look_back, seen - first);
        if (seen > from)
            trials_add(arena, trials,
                       (Span){span.run, from, min_size(seen + view->horizon, span.end)}, seen);
    }
}

static bool holds_out_runs(const View *view) {
    Spans spans = view->searched;
    return spans.count >= PARTS &&
           (view->whole_runs || 3 * spans_longest(spans) < spans_rows(spans));
}

/* Holds out a quarter: whole runs if there are enough, and otherwise a block of each. The first
 * fold holds out the end, as a real forecast does. */
static Fold make_fold(Arena *arena, const View *view, size_t index) {
    static const size_t ORDER[PARTS] = {3, 1, 0, 2};
    Spans spans = view->searched;
    size_t rows = spans_rows(spans),
           spacing = max_size(rows / PARTS / MOST_TRIALS, max_size(view->horizon / 8, 1));
    bool by_runs = holds_out_runs(view);
    Fold fold = {};
    for (size_t i = 0; i < spans.count; i++) {
        Span span = spans.at[i], out = span;
        size_t part = (ORDER[index] + spans.count - 1 - i) % PARTS;
        if (by_runs && part != PARTS - 1) out.begin = out.end;
        if (!by_runs)
            out = (Span){span.run, span.begin + span_rows(span) * part / PARTS,
                         span.begin + span_rows(span) * (part + 1) / PARTS};
        const Span kept[] = {{span.run, span.begin, out.begin}, {span.run, out.end, span.end}};
        for (int k = 0; k < COUNT_OF(kept); k++)
            if (span_rows(kept[k])) (void)PUSH(arena, fold.train.at, fold.train.count, kept[k]);
        if (span_rows(out)) add_trials(arena, view, out, span.begin, spacing, &fold.trials);
    }
    return fold;
}

static void make_folds(Arena *arena, View *view) {
    const Budget *budget = budget_of(view->problem);
    size_t rows = spans_rows(view->searched);
    /* A few runs show only a few starts, so each of them is worth holding out. */
    double affordable = (double)budget->fold_rows / (double)rows *
                        (holds_out_runs(view) ? 2.5 : 1) *
                        fmin((double)FEW_COLUMNS / view->series->outputs, 1);
    view->held_out = !training_is_given(&view->problem->wishes) && rows >= FEWEST_ROWS_TO_SPLIT;
    view->fold_count = view->held_out ? (int)clamp(affordable, 1, budget->most_folds) : 1;
    for (int f = 0; f < view->fold_count && view->held_out; f++) {
        view->folds[f] = make_fold(arena, view, (size_t)f);
        view->held_out = view->folds[f].trials.count > 0;
    }
    if (view->held_out) return;
    view->fold_count = 1;
    view->folds[0] = (Fold){.train = view->searched};
    Spans tried = spans_sample(
        arena, spans_tile(arena, view->searched, view->horizon + view->look_back), MOST_TRIALS / 3);
    for (size_t i = 0; i < tried.count; i++)
        add_trials(arena, view, tried.at[i], tried.at[i].begin, SIZE_MAX / 2,
                   &view->folds[0].trials);
}

bool view_make(Arena *arena, const Problem *problem, View *view, Error *err) {
    const Budget *budget = budget_of(problem);
    bool given = training_is_given(&problem->wishes);
    *view = (View){
        .problem = problem, .series = problem->series, .profile = problem->profile, .stride = 1};
    bool counts_rows = problem->wishes.window != UNSET || problem->wishes.substeps != UNSET;
    if (!given && !counts_rows && !thin(arena, view, err)) return false;
    Spans spans = unbroken_spans(arena, view);
    if (!arena_ok(arena, err)) return false;
    Spans distinct = given ? spans : without_repeats(arena, view, spans);
    if (!arena_ok(arena, err)) return false;
    view->searched = given ? spans : representative(arena, view, distinct, budget->search_rows);
    view->final = given ? spans : representative(arena, view, spans, budget->final_rows);
    if (!arena_ok(arena, err)) return false;
    set_lengths(view);
    make_folds(arena, view);
    return arena_ok(arena, err);
}
