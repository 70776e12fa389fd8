#include "commands/log_likelihood.h"

#include "commands/levels.h"
#include "estimate/mixed.h"
#include "infer/forecast.h"

constexpr double TOLERANCE = 1e-10;

/* The posterior at the member's params, which it holds. */
static Posterior *held_posterior(Arena *arena, const Estimation *estimation, const Model *model,
                                 const Estimate *from, Monitor *monitor) {
    const System *system = estimation->system;
    Posterior *posterior =
        arena->failed ? nullptr : posterior_new(arena, estimation, from, monitor);
    if (posterior && posterior->likelihood.filter)
        posterior->likelihood.filter->covariance_tolerance = TOLERANCE;
    for (int i = 0; posterior && i < system->param_count; i++) {
        const Param *param = system->params + i;
        posterior->at.x[i] = param_free(
            estimation->params + i, member_param(model, model->members + model->best, i, nullptr));

        if (!from->latents || param->effect == NONE || !model_is_fitted(model)) continue;
        posterior->at.x[system->param_count + param->effect] =
            log(member_effect_spread(model, model->members + model->best, i));
        posterior->scoring.held[system->param_count + param->effect] = true;
    }
    return posterior;
}

static Posterior *fit_the_rest(Arena *arena, const Estimation *estimation, const Model *model,
                               const Executor *executor) {
    const System *system = estimation->system;
    const double *hidden = model_is_fitted(model) ? model->members[model->best].centre
                                                  : estimation->sizes + system->param_count;
    Estimate from = multistart_new(arena, estimation, executor, 0, 0).best;
    Spans runs = spans_of_runs(arena, estimation->series);
    Posterior *best = nullptr;
    from.tolerance = TOLERANCE;
    for (Approach approach = APPROACH_DIRECT; approach <= APPROACH_SHOOTING; approach++) {
        Posterior *posterior = held_posterior(arena, estimation, model, &from, executor->monitor);
        if (!posterior) return nullptr;
        posterior_set_windows(posterior, runs, hidden);
        if (!system_is_determined(system)) descend(posterior, runs, hidden, approach);
        if (!best || posterior_evaluate(posterior) < best->at.cost - 1) best = posterior;
        posterior_evaluate(best);
        if (system_is_determined(system) || system->effect_count ||
            (isfinite(best->at.cost) && posterior_correlation(best) == 1))
            break;
    }
    if (!system->effect_count) return best;
    from = unpooled(arena, estimation, &best->at);
    best = held_posterior(arena, estimation, model, &from, executor->monitor);
    if (best) polish(best);
    return best;
}

[[nodiscard]] static bool of_equations(Arena *arena, const Model *model, const Dataset *dataset,
                                       const Executor *executor, double *log_likelihood,
                                       Error *err) {
    Summary summary;
    Levels levels;
    if (!summary_make(arena, &dataset->series, &summary, err) ||
        !levels_read(arena, &dataset->layout, &model->system, &levels, err))
        return false;
    Estimation estimation = {&model->system, &dataset->series,   &summary,
                             levels.of_runs, levels.names.count, HOLD_ALL};

    for (int j = 0; model->system.disturbance_count && j < model->system.output_count; j++)
        if (!model->system.outputs[j].noise.law)
            return fail(err, ODEFIT_BAD_USAGE,
                        "with 'disturb', the likelihood needs a 'noise' line for '%s' too",
                        model->system.outputs[j].name);
    if (!estimation_init(&estimation, arena, err)) return false;
    const Posterior *posterior = fit_the_rest(arena, &estimation, model, executor);
    if (!arena_ok(arena, err) || !monitor_check(executor->monitor, err)) return false;
    *log_likelihood = posterior->prior_cost - posterior->at.cost;
    return isfinite(posterior->at.cost) || posterior->likelihood.rollout->status == ROLLOUT_OK ||
           rollout_explain(posterior->likelihood.rollout, err);
}

bool model_log_likelihood(const Model *model, const Dataset *dataset, const Executor *executor,
                          double *log_likelihood, Error *err) {
    Arena arena = {};
    bool ok = model->params_at
                  ? forecast_log_likelihood(model, &dataset->series, executor, log_likelihood, err)
                  : of_equations(&arena, model, dataset, executor, log_likelihood, err);
    arena_free(&arena);
    return ok;
}

Result *log_likelihood_result(Arena *arena, const Model *model, Tables tables,
                              const Options *options, Error *err) {
    Monitor monitor = options_monitor(options);
    Executor executor = options_executor(options, &monitor);
    Dataset dataset;
    double log_likelihood;
    if (!dataset_for_model(arena, tables, model, options, false, &monitor, &dataset, err) ||
        !model_log_likelihood(model, &dataset, &executor, &log_likelihood, err))
        return nullptr;
    Result *result = result_new(1);
    double *cell = result ? result_add_numbers(result, "log_likelihood") : nullptr;
    if (cell) *cell = log_likelihood, result->is_record = true;
    return result_checked(result, err);
}
