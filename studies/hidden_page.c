/* The hidden-state study's page. */
#include "hidden.h"

constexpr int TEST_RUNS_DRAWN = 2;
constexpr int THIRD = 2;

static const Colour SPECIES_COLOURS[] = {BLUE, ORANGE, GREEN};

static Mark curve(const Trajectories *trajectories, size_t run, int column) {
    size_t first = run * trajectories->rows;
    return (Mark){.count = trajectories->rows,
                  .x = trajectories->time + first,
                  .y = trajectories->columns[column] + first};
}

static void add_curve(Figure *figure, Mark mark, MarkKind kind, Colour colour, const char *label) {
    mark.kind = kind;
    mark.colour = colour;
    mark.label = label;
    figure_mark(figure, mark);
}

static void add_populations(Figure *figure, const char *title, const Trajectories *truth,
                            size_t run, const Trajectories *model) {
    Arena *arena = figure->arena;
    figure_add(figure, (Plot){title, {.label = "t"}, {.label = "population"}, .count = 0});
    for (int j = 0; j < THIRD; j++) {
        Mark learned = curve(model, run, j);
        learned.loose = true;
        add_curve(figure, curve(truth, run, j), MARK_DOTS, SPECIES_COLOURS[j],
                  text_format(arena, "true %s", truth->names.at[j]));
        add_curve(figure, learned, MARK_LINE, SPECIES_COLOURS[j],
                  text_format(arena, "model's %s", truth->names.at[j]));
    }
}

static void write_third_state(Text *page, const Outcome *outcome) {
    Figure figure = {.arena = page->arena, .columns = 3};
    Mark truth = curve(&outcome->test, 0, THIRD), learned = curve(&outcome->forecast, 0, THIRD),
         both = learned;
    both.x = truth.y;
    figure_add(&figure, (Plot){"The third species", {.label = "t"}, {.label = "z"}, .count = 0});
    add_curve(&figure, truth, MARK_LINE, GREEN, "true z");
    figure_add(&figure, (Plot){"The model's third state",
                               {.label = "t"},
                               {.label = "learned state (no unit)"},
                               .count = 0});
    add_curve(&figure, learned, MARK_LINE, PINK, "learned state");
    figure_add(&figure, (Plot){"One against the other",
                               {.label = "z"},
                               {.label = "learned state (no unit)"},
                               .count = 0});
    add_curve(&figure, both, MARK_DOTS, BLACK, nullptr);
    figure_write(page, &figure);
}

static void write_outcome(Text *page, const Outcome *outcome) {
    Arena *arena = page->arena;
    Figure training = {.arena = arena, .columns = SNAPSHOTS},
           forecasts = {.arena = arena, .columns = TEST_RUNS_DRAWN};
    for (int s = 0; s < SNAPSHOTS; s++)
        add_populations(&training,
                        text_format(arena, "After %s",
                                    counted((size_t)outcome->snapshot_steps[s], "step").text),
                        &outcome->train, 0, outcome->snapshots + s);
    for (size_t r = 0; r < TEST_RUNS_DRAWN; r++)
        add_populations(&forecasts, text_format(arena, "Unseen start %zu", r + 1), &outcome->test,
                        r, &outcome->forecast);
    page_heading(page, text_format(arena, "%s (%s)", outcome->kind->title, outcome->system));
    page_paragraph(page, "The fit to one training run as training goes on, and then forecasts over "
                         "five times the training span.");
    figure_write(page, &training);
    figure_write(page, &forecasts);
    if (outcome->forecast.names.count > THIRD) write_third_state(page, outcome);
}

static Result *summary_table(Arena *arena, const Outcome *outcomes, int count) {
    static const char *const NAMES[] = {"best NRMSE", "median", "worst"};
    Result *table = result_new((size_t)count);
    if (!table) return nullptr;
    const char **systems = result_add_texts(table, "system"),
               **cases = result_add_texts(table, "case");
    for (int c = 0; c < COUNT_OF(NAMES); c++) {
        double *column = result_add_numbers(table, NAMES[c]);
        for (int i = 0; !table->arena.failed && i < count; i++) {
            double *errors = CLONE(arena, double, outcomes[i].nrmse, outcomes[i].members);
            systems[i] = outcomes[i].system;
            cases[i] = outcomes[i].kind->title;
            column[i] = errors ? quantile(errors, (size_t)outcomes[i].members, c / 2.) : NAN;
        }
    }
    return table;
}

Text hidden_page(Arena *arena, const Outcome *outcomes, int count) {
    Text page = page_begin(arena, "Learning a system with a hidden species");
    page_paragraph(&page,
                   "The study of Strauss (2020; arXiv 2008.08226). A network is trained through "
                   "the solver on short runs, and "
                   "then forecasts 20 unseen starts. NRMSE is the RMSE after the first %d samples "
                   "over the truth's standard "
                   "deviation, and the median over the starts; 1 is no better than the mean. Each "
                   "row sums up %s.",
                   SEEN_ROWS, counted((size_t)outcomes->members, "network").text);
    page_table(&page, summary_table(arena, outcomes, count));
    for (int i = 0; i < count; i++)
        write_outcome(&page, outcomes + i);
    return page;
}
