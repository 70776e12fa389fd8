#include "report/responses.h"

#include "analyze/printing.h"
#include "report/figures.h"
#include "report/page.h"

constexpr int MOST_RESPONSES_DRAWN = 12;

static void add_curve(Figure *figure, const Analysis *analysis, Plot plot, const double *x,
                      Curve curve, size_t count) {
    figure_add(figure, plot);
    if (analysis->chosen->fitted.of > 1)
        figure_mark(figure, (Mark){MARK_BAND, BLUE, "range of the members", count, x, nullptr,
                                   curve.low, curve.high, .loose = true});
    figure_mark(figure, (Mark){MARK_LINE, BLUE, "best member", count, x, curve.value});
}

static void add_response(Figure *figure, const Analysis *analysis, const Response *response) {
    Arena *arena = figure->arena;
    const Model *model = analysis->chosen->given.model;
    const char *input = model->system.inputs[response->input].name,
               *output = model->system.outputs[response->output].name,
               *unit = unit_at(model->roles.input_units, response->input), *time = time_unit(model);
    Axis frequency = {text_format(arena, "frequency (rad/%s)", *time ? time : "time"), .log = true};
    add_curve(figure, analysis,
              (Plot){text_format(arena, "%s steps by 1%s%s", input, *unit ? " " : "", unit),
                     {with_unit(arena, "time", time)},
                     {with_unit(arena, text_format(arena, "change in %s", output),
                                unit_at(model->roles.units, response->output))}},
              response->times, response->step, STEP_POINTS);
    const char *title = text_format(arena, "%s to %s", input, output);
    add_curve(figure, analysis, (Plot){title, frequency, {"magnitude", .log = true}},
              response->frequencies, response->magnitude, FREQUENCY_POINTS);
    add_curve(figure, analysis, (Plot){title, frequency, {"phase (degrees)"}},
              response->frequencies, response->phase, FREQUENCY_POINTS);
}

static const char *cell_of(Arena *arena, Quantity own) {
    if (!isfinite(own.value)) return isnan(own.value) ? "" : "integrates";
    return text_format(arena, own.spread > 0 ? "%g\u00a0\u00b1%g" : "%g", rounded(own.value, 3),
                       rounded(own.spread, 1));
}

static Result *traits_table(const System *system, const Response *const *responses, int count) {
    static const char *const HEADINGS[TRAITS] = {"gain at rest",  "dead time",     "rise time",
                                                 "settling time", "overshoot (%)", "bandwidth"};
    Result *table = result_new((size_t)count);
    if (!table) return nullptr;
    const char **inputs = result_add_texts(table, "input"),
               **outputs = result_add_texts(table, "output");
    for (int r = 0; !table->arena.failed && r < count; r++) {
        inputs[r] = system->inputs[responses[r]->input].name;
        outputs[r] = system->outputs[responses[r]->output].name;
    }
    for (Trait trait = 0; trait < TRAITS; trait++) {
        bool any = trait != TRAIT_DEAD_TIME;
        for (int r = 0; r < count; r++)
            any |= responses[r]->traits[trait].value > 0;
        const char **cells = any ? result_add_texts(table, HEADINGS[trait]) : nullptr;
        for (int r = 0; cells && r < count; r++)
            cells[r] = cell_of(&table->arena, readable_trait(responses[r], trait));
    }
    return table;
}

static const char *operating_point(Arena *arena, const Analysis *analysis) {
    const Dynamics *chosen = analysis->chosen;
    const System *system = &chosen->fitted.model->system;
    Text text = {.arena = arena};
    text_add(&text, "For small changes from %s, with",
             analysis->at_rest ? "rest" : "the mean state, which is not at rest");
    for (int i = 0; i < min_int(chosen->inputs, MOST_COLUMNS_DRAWN); i++)
        text_add(&text, "%s %s = %.4g", i ? "," : "", system->inputs[i].name,
                 chosen->usual[latent_count(system) + 1 + i]);
    text_add(&text, ". A nonlinear model answers differently elsewhere.");
    if (chosen->fitted.of > 1) text_add(&text, " After \u00b1 is the members' standard deviation.");
    return text_string(&text);
}

void page_responses(Text *page, const Analysis *analysis) {
    const Model *model = analysis->chosen->given.model;
    const Response *drawn[MOST_RESPONSES_DRAWN];
    Figure figure = {.arena = page->arena, .columns = 3};
    int count = 0, all = 0;
    for (int r = 0; r < analysis->responses.count; r++) {
        const Response *response = analysis->responses.at + r;
        if (!response->paths || model->roles.covariates[response->input] ||
            all++ >= MOST_RESPONSES_DRAWN)
            continue;
        add_response(&figure, analysis, drawn[count++] = response);
    }
    if (!count) return;
    page_heading(page, "Step and frequency responses");
    page_paragraph(page, "%s%s", operating_point(page->arena, analysis),
                   all > count ? text_format(page->arena, " Shown are %d of the %d.", count, all)
                               : "");
    page_table(page, traits_table(&model->system, drawn, count));
    figure_write(page, &figure);
}
