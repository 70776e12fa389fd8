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

bool ensemble_finish(Arena *arena, const EveryRow *rows, const Blend *blend, Error *err) {
    if (!every_row_conclude(rows, blend->shares[0], err) ||
        !calibrate(arena, rows->partition, blend, err))
        return false;
    join_components(blend);
    return true;
}

bool ensemble_salvage(const EveryRow *rows, const Candidate *candidate, Error *err) {
    const Partition *partition = rows->partition;
    Model *model = candidate->model;
    for (int f = 0; f < (candidate->finished ? partition->fold_count : 1); f++) {
        if (f && !fold_is_sound(candidate, f)) continue;
        if (!model_add_members(model, 1, err)) return false;
        Member *member = model->members + model->member_count - 1;
        member_copy(member, candidate->folds + f);
        for (int j = 0; rows->subsample->stride > 1 && j < model->system.output_count; j++)
            member->noise[j] =
                hypot(member->noise[j], rows->subsample->sound_summary.outputs[j].noise);
    }
    bands_assume(model, partition->summary->step, candidate->finished ? candidate->score : 1);
    describe_every_row(rows, model);
    return true;
}
