#include "fit/finish.h"

#include "select/score.h"

[[nodiscard]] static bool calibrate(Arena *arena, const View *view, const Blend *blend,
                                    Error *err) {
    Model *model = blend->shares[0]->model;
    Misses misses = {};
    if (view->problem->wishes.recipe != UNSET)
        return true; /* the papers' bands are the members' spread */
    for (int f = 0; f < view->fold_count; f++) {
        Fitted members[BLEND_SHARES];
        for (int s = 0; s < blend->count; s++) {
            const Candidate *share = blend->shares[s];
            members[s] =
                (Fitted){share->model, .member = share->finished ? share->folds + f
                                                                 : model->members + model->best};
        }
        if (!add_misses(arena, view, members, blend->count, view->folds[f].trials, &misses, err))
            return false;
    }
    return bands_calibrate(model, misses, err);
}

[[nodiscard]] static bool keep_run_params(Arena *arena, const View *view, Model *model,
                                          Error *err) {
    const Series *series = view->series;
    if (!model_count_states(model, STATE_PER_RUN)) return true;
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
        .starts = NEW(&model->arena, double, trials.count * model->equations.state_count)};
    if (!arena_ok(arena, err) || !arena_ok(&model->arena, err) ||
        !predict(model, model->members + model->best, series, trials, prediction, err))
        return false;
    model->findings.runs = labels;
    model->findings.run_states = prediction.starts;
    return true;
}

/* Thinning smoothed some of the noise away, and rows in the view stand for several. */
static void undo_thinning(const View *view, Model *model) {
    if (view->stride == 1) return;
    if (model->starting.warmup > 1) model->starting.warmup *= (int)view->stride;
    if (view->problem->wishes.warmup != UNSET)
        model->starting.warmup = view->problem->wishes.warmup;
    if (model->starting.rows > 1) model->starting.rows *= (int)view->stride;
    for (Member *member = model->members; member != model->members + model->member_count;
         member++) {
        double before = 0, after = 0, raw_noise = 0;
        for (int j = 0; j < view->series->outputs; j++) {
            const OutputProfile *raw = view->problem->profile->outputs + j;
            double smooth = fmin(view->profile->outputs[j].noise, member->noise[j]);
            before += square(member->noise[j] / raw->scale);
            member->noise[j] =
                sqrt(square(member->noise[j]) + fmax(square(raw->noise) - square(smooth), 0));
            after += square(member->noise[j] / raw->scale);
            raw_noise += square(raw->noise / raw->scale);
        }
        if (after == 0) continue;
        double rows = (double)view->stride * before / after;
        member->facts->correlation = fmax(member->facts->correlation * rows, 1);
        member->facts->start_variance =
            fmax(member->facts->start_variance * rows, raw_noise / after);
    }
}

/* One start serves all members, so it looks as far back as any of them needs. */
static void join_allies(const Blend *blend) {
    Model *model = blend->shares[0]->model;
    for (int s = 1; s < blend->count; s++) {
        Starting other = blend->shares[s]->model->starting;
        model->starting.warmup = max_int(model->starting.warmup, other.warmup);
        model->starting.rows = max_int(model->starting.rows, other.rows);
    }
    for (int s = 1; s < blend->count; s++) {
        Candidate *share = blend->shares[s];
        if (!blend_introduces(blend, s) || !share->model->member_count) continue;
        model_add_ally(model, share->model);
        share->model = nullptr;
    }
}

bool ensemble_finish(Arena *arena, const View *view, const Blend *blend, Error *err) {
    if (!calibrate(arena, view, blend, err) ||
        !keep_run_params(arena, view, blend->shares[0]->model, err))
        return false;
    for (int s = 0; s < blend->count; s++)
        if (blend_introduces(blend, s)) undo_thinning(view, blend->shares[s]->model);
    join_allies(blend);
    return true;
}

bool ensemble_salvage(const View *view, const Candidate *candidate, Error *err) {
    Model *model = candidate->model;
    for (int f = 0; f < (candidate->finished ? view->fold_count : 1); f++) {
        if (f && !fold_is_sound(candidate, f)) continue;
        if (!model_add_members(model, 1, err)) return false;
        member_copy(model->members + model->member_count - 1, candidate->folds + f);
    }
    bands_assume(model, view->profile->step, candidate->finished ? candidate->score : 1);
    undo_thinning(view, model);
    return true;
}
