#include "commands/tracking.h"

#include "estimate/disturbances.h"
#include "estimate/sample.h"

/* A few numbers need few rows. */
constexpr double ROWS = 1000;
constexpr double LEAST_CORRELATION = 1.5;
/* Of a column's scale. A model that errs by less needs no filter. */
constexpr double NEGLIGIBLE = 1e-4;

static bool needs_tracking(const Problem *problem, const Model *model) {
    const Member *best = model->members + model->best;
    System chosen = model->system;
    bool errs = false;
    if (chosen.disturbance_count) return true;
    for (int j = 0; j < chosen.output_count; j++)
        errs |= best->noise[j] > NEGLIGIBLE * model->scaling.outputs[j].scale;
    chosen.outputs = problem->system->outputs;
    return errs && best->facts->correlation > LEAST_CORRELATION && may_choose_disturbances(&chosen);
}

/* The model's system, without the noise that was chosen for its free runs. */
static System as_stated(Arena *arena, const Problem *problem, const Model *model) {
    System system = system_draft(arena, &model->system);
    for (int j = 0; j < system.output_count; j++)
        if (!problem->system->outputs[find_output(problem->system, system.outputs[j].name)]
                 .noise.law)
            system.outputs[j].noise.law = nullptr;
    return system;
}

[[nodiscard]] static bool keep(const Variant *variant, const Problem *problem, Model *model,
                               Error *err) {
    System *tracked = NEW(&model->arena, System, 1);
    bool *in_noise = NEW(&model->arena, bool, model->system.param_count);
    if (!tracked || !in_noise || !system_mark_noise_params(&model->system, in_noise))
        return fail_memory(err);
    *tracked = as_stated(&model->arena, problem, model);
    scatter_state(&variant->scatter, tracked);
    for (int i = 0; i < model->system.param_count; i++)
        for (Member *member = model->members;
             in_noise[i] && member != model->members + model->member_count; member++)
            member->theta[model->params_at + i] =
                param_free(model->system.params + i,
                           estimate_value(&variant->estimation, &variant->estimate, i));
    return system_complete(tracked, err) && (model->tracked = tracked);
}

[[nodiscard]] static bool choose(Arena *arena, const Problem *problem, Model *model, Error *err) {
    Fitted best = ensemble_member(model, model->best);
    System system = as_stated(arena, problem, model);
    Estimation given = {&system, problem->series, problem->summary, .holding = HOLD_DYNAMICS, best};
    Variant *variant;
    if (!system_complete(&system, err) || !estimation_init(&given, arena, err)) return false;
    Sample sample = sample_rows(arena, &given, ROWS, false);
    Estimate from = {sample.spans, 1, NEW(arena, double, system.param_count)};
    if (!arena_ok(arena, err)) return false;
    for (int i = 0; i < system.param_count; i++)
        from.x[i] = param_free(given.params + i, member_param(model, best.member, i, nullptr));
    return choose_disturbances(arena, &given, &from,
                               (SearchSettings){&problem->executor, .robust = problem->robust},
                               &variant, err) &&
           (isinf(variant->estimate.cost) || keep(variant, problem, model, err));
}

bool fit_tracking(const Problem *problem, Model *model, Error *err) {
    Arena arena = {};
    bool ok = !needs_tracking(problem, model) || choose(&arena, problem, model, err);
    arena_free(&arena);
    return ok;
}
