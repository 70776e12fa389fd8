#include "report/findings.h"

static const char *compared(Arena *arena, double score, double other, const char *name) {
    double ratio = other / score;
    if (isnan(ratio)) return "";
    if (isinf(other)) return text_format(arena, " %s diverges.", name);
    const char *how = ratio >= 1.1   ? text_format(arena, "%.3g times as much", ratio)
                      : ratio > 0.91 ? "about the same"
                                     : "less than this model";
    return text_format(arena, " %s is off by %.3g%%, %s.", name, 100 * other, how);
}

void page_verdict(Text *page, const Model *model, double linear_score) {
    const Findings *findings = &model->findings;
    const Clock *clock = &model->roles.clock;
    double score = findings->score;
    const char *verdict = !(score < NO_BETTER_THAN_THE_MEAN * findings->constant_score)
                              ? "no better than the mean"
                          : score < 0.01 ? "almost exactly"
                          : score < 0.15 ? "well"
                          : score < 0.5  ? "fairly well"
                                         : "only roughly";
    for (int i = 0; i < model->inference.warnings.count; i++)
        page_paragraph(page, "\u26a0 %s", model->inference.warnings.at[i]);
    text_add(page, "<p><strong>This model forecasts %s data %s.</strong></p>\n",
             findings->held_out ? "held-out" : "its training", verdict);
    page_paragraph(page,
                   "Running freely for up to %.3g %s, it is off by %.3g%% of the columns' standard "
                   "deviation.%s%s",
                   findings->horizon, *clock->unit ? clock->unit : "units of time", 100 * score,
                   compared(page->arena, score, findings->constant_score, "A constant forecast"),
                   compared(page->arena, score, linear_score, "The best linear model"));
    if (model->starting.filtered)
        page_paragraph(page,
                       "The model has disturbances, which no free run can foresee. Judge it by "
                       "its bands and its residuals.");
    if (!findings->held_out && !model->inference.intervals)
        page_paragraph(page, "No rows were held out, because the options fixed the training or the "
                             "data are few. Check the model on other data with 'odefit score'.");
}

void page_candidates(Text *page, const Findings *findings) {
    if (findings->candidate_count < 2) return;
    page_heading(page, "Candidates");
    page_paragraph(page, "Each ran freely over the same held-out rows. The simplest within a "
                         "standard error of the best "
                         "was chosen or, where a blend did better, the one nearest to it.");
    Result *table = result_new((size_t)findings->candidate_count);
    if (table) {
        const char **names = result_add_texts(table, "candidate");
        double *sizes = result_add_numbers(table, "numbers fitted"),
               *scores = result_add_numbers(table, "error / standard deviation");
        for (int i = 0; !table->arena.failed && i < findings->candidate_count; i++) {
            const Verdict *verdict = findings->candidates + i;
            names[i] = verdict->chosen
                           ? text_format(&table->arena, "%s \u2190 chosen", verdict->name)
                           : verdict->name;
            sizes[i] = verdict->size;
            scores[i] = verdict->score;
        }
    }
    page_table(page, table);
}
