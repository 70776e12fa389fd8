#include "commands/finish.h"

#include "select/score.h"

[[nodiscard]] static bool calibrate(Arena *arena, const Partition *partition, const Blend *blend,
                                    Error *err) {
    Model *model = blend->shares[0]->model;
    Misses misses = {};
    if (partition->problem->settings.recipe != UNSET)
        return true; /* the papers' bands are the members' spread */
    for (int f = 0; f < partition->fold_count; f++) {
        Fitted members[BLEND_SHARES];
        for (int s = 0; s < blend->count; s++) {
            const Candidate *share = blend->shares[s];
            members[s] =
                (Fitted){share->model, .member = share->finished ? share->folds + f
                                                                 : model->members + model->best};
        }
        if (!add_misses(arena, partition, members, blend->count, partition->folds[f].trials,
                        &misses, err))
            return false;
    }
    return bands_calibrate(model, misses, err);
}

[[nodiscard]] static bool keep_run_params(Arena *arena, const Partition *partition, Model *model,
                                          Error *err) {
    const Series *series = partition->series;
    if (!model->system.effect_count) return true;
    Trials trials = {};
    Names labels = {};
    for (size_t r = 0; r < series->run_count; r++) {
        Run run = series->runs[r];
        Span span = {r, run.begin, min_size(run.end, run.begin + (size_t)model->starting.rows)};
        trials_add(arena, &trials, span, span.end);
        names_add(&model->arena, &labels, text_format(&model->arena, "%s", run.label));
    }
    model->findings.run_index = names_index(&model->arena, labels);
    Prediction prediction = {
        .values = NEW(arena, double, trials.rows * series->outputs),
        .starts = NEW(&model->arena, double, trials.count *latent_count(&model->system))};
    if (!arena_ok(arena, err) || !arena_ok(&model->arena, err) ||
        !predict(model, model->members + model->best, series, trials, prediction, err))
        return false;
    model->findings.runs = labels;
    model->findings.run_states = prediction.starts;
    return true;
}

/* Thinning smoothed some of the noise away, and rows in the partition stand for several. */
static void undo_thinning(const Partition *partition, Model *model) {
    if (partition->stride == 1) return;
    if (model->starting.warmup > 1) model->starting.warmup *= (int)partition->stride;
    if (partition->problem->settings.warmup != UNSET)
        model->starting.warmup = partition->problem->settings.warmup;
    if (model->starting.rows > 1) model->starting.rows *= (int)partition->stride;
    for (Member *member = model->members; member != model->members + model->member_count;
         member++) {
        double before = 0, after = 0, raw_noise = 0;
        for (int j = 0; j < partition->series->outputs; j++) {
            const OutputSummary *raw = partition->problem->summary->outputs + j;
            double smooth = fmin(partition->summary->outputs[j].noise, member->noise[j]);
            before += square(member->noise[j] / raw->scale);
            member->noise[j] =
                sqrt(square(member->noise[j]) + fmax(square(raw->noise) - square(smooth), 0));
            after += square(member->noise[j] / raw->scale);
            raw_noise += square(raw->noise / raw->scale);
        }
        if (after == 0) continue;
        double rows = (double)partition->stride * before / after;
        member->facts->correlation = fmax(member->facts->correlation * rows, 1);
        member->facts->start_variance =
            fmax(member->facts->start_variance * rows, raw_noise / after);
    }
}

/* One start serves all members, so it looks as far back as any of them needs. */
static void join_components(const Blend *blend) {
    Model *model = blend->shares[0]->model;
    for (int s = 1; s < blend->count; s++) {
        Starting other = blend->shares[s]->model->starting;
        model->starting.warmup = max_int(model->starting.warmup, other.warmup);
        model->starting.rows = max_int(model->starting.rows, other.rows);
    }
    for (int s = 1; s < blend->count; s++) {
        Candidate *share = blend->shares[s];
        if (!blend_introduces(blend, s) || !share->model->member_count) continue;
        model_add_component(model, share->model);
        share->model = nullptr;
    }
}

bool ensemble_finish(Arena *arena, const Partition *partition, const Blend *blend, Error *err) {
    if (!calibrate(arena, partition, blend, err) ||
        !keep_run_params(arena, partition, blend->shares[0]->model, err))
        return false;
    for (int s = 0; s < blend->count; s++)
        if (blend_introduces(blend, s)) undo_thinning(partition, blend->shares[s]->model);
    join_components(blend);
    return true;
}

bool ensemble_salvage(const Partition *partition, const Candidate *candidate, Error *err) {
    Model *model = candidate->model;
    for (int f = 0; f < (candidate->finished ? partition->fold_count : 1); f++) {
        if (f && !fold_is_sound(candidate, f)) continue;
        if (!model_add_members(model, 1, err)) return false;
        member_copy(model->members + model->member_count - 1, candidate->folds + f);
    }
    bands_assume(model, partition->summary->step, candidate->finished ? candidate->score : 1);
    undo_thinning(partition, model);
    return true;
}
