#include "commands/estimation.h"

#include "commands/estimated_model.h"
#include "commands/log_likelihood.h"
#include "commands/noise_notices.h"
#include "jobs/denormals.h"

#include <string.h>

/* Of a search, and again of its profiles: about 5, 20 and 160 seconds of one core. */
static constexpr double BUDGETS[] = {
    [EFFORT_QUICK] = 1e8, [EFFORT_NORMAL] = 4e8, [EFFORT_THOROUGH] = 3.2e9};
constexpr int MOST_PAIRS = 8;
constexpr int MOST_RESTARTS = 3;
/* In spreads of the law's core. */
constexpr double OUTLYING = 5;

bool is_estimation(const Problem *problem) {
    const Settings *settings = &problem->settings;
    const int expert[] = {settings->recipe, settings->method, settings->optimizer,
                          settings->steps,  settings->window, settings->substeps};
    for (int i = 0; i < COUNT_OF(expert); i++)
        if (expert[i] != UNSET) return false;
    return !problem->system->net_count;
}

/* Under a time limit, the search may use all of it. */
static SearchSettings settings_of(const Problem *problem) {
    bool unlimited = problem->executor.monitor->deadline > 0 && problem->settings.effort == UNSET;
    return (SearchSettings){&problem->executor, (uint64_t)problem->settings.seed,
                            BUDGETS[or_else(problem->settings.effort, EFFORT_NORMAL)], unlimited,
                            problem->robust};
}

[[nodiscard]] static bool move_maximum(Arena *arena, Estimated *self, Error *err) {
    Maximum *maximum = &self->maximum;
    Posterior *posterior = posterior_new(arena, maximum->estimation, &maximum->estimate,
                                         self->problem->executor.monitor);
    if (!posterior) return fail_memory(err);
    memcpy(posterior->at.x, self->profiles.better, (size_t)self->uncertainty.size * sizeof(double));
    polish(posterior);
    return arena_ok(arena, err) && (!(posterior->at.cost < maximum->estimate.cost) ||
                                    maximum_move(maximum, posterior, err));
}

/* A profile may come upon a better minimum than the search did. */
[[nodiscard]] static bool find_intervals(Arena *arena, Estimated *self, Error *err) {
    const Problem *problem = self->problem;
    for (int restarts = 0;; restarts++) {
        if (!uncertainty_init(&self->uncertainty, arena, &self->maximum, problem->executor.monitor,
                              err) ||
            !profile_unknowns(arena, &self->uncertainty, settings_of(problem), &self->profiles,
                              err))
            return false;
        if (!self->profiles.better || restarts == MOST_RESTARTS) return true;
        if (!move_maximum(arena, self, err)) return false;
    }
}

[[nodiscard]] static bool find_members(Arena *arena, Estimated *self, Error *err) {
    const Problem *problem = self->problem;
    self->members =
        or_else(problem->settings.members, 1 + 2 * min_int(self->uncertainty.size, MOST_PAIRS));
    self->draws = NEW(arena, double, (size_t)self->members * self->uncertainty.size);
    return arena_ok(arena, err) &&
           draw_members(&self->uncertainty, &problem->executor, (uint64_t)problem->settings.seed,
                        self->members, self->draws, err);
}

static void announce(Arena *arena, const Estimated *self, const Layout *layout,
                     const Model *model) {
    Monitor *monitor = self->problem->executor.monitor;
    const Inference *inference = &model->inference;
    for (int i = 0; i < self->warnings.count; i++)
        notice(monitor, "%s", self->warnings.at[i]);
    size_t cells = layout->rows * model->system.output_count;
    bool *outlying = NEW(arena, bool, cells);
    for (size_t cell = 0; outlying && cell < cells; cell++)
        outlying[cell] = fabs(self->uncertainty.deviations[cell]) > OUTLYING;
    for (int j = 0; outlying && j < model->system.output_count; j++) {
        if (!self->problem->system->outputs[j].noise.law)
            announce_noise(arena, monitor, &model->system, j);
        if (model->system.outputs[j].noise.law == &STUDENT)
            announce_outliers(arena, monitor, layout, &model->system, j, outlying);
    }
    for (int d = self->problem->system->disturbance_count; d < model->system.disturbance_count; d++)
        announce_disturbance(arena, monitor, &model->system, d);
    notice(monitor, "Estimated by %s. %d of %s reached this fit. Log-likelihood %.6g, AIC %.6g.",
           model->findings.method, inference->hits,
           counted((size_t)inference->starts, "starting point").text, inference->log_likelihood,
           inference_aic(inference));
}

/* For a fit that was cancelled: at once, the best params so far, with no intervals. */
[[nodiscard]] static Model *salvage(Arena *arena, Estimated *self, Error *err) {
    Error own = {};
    if (err->status != ODEFIT_CANCELLED || !self->maximum.estimation ||
        isinf(self->maximum.estimate.cost))
        return nullptr;
    self->members = 1;
    self->draws = self->maximum.estimate.x;
    self->profiles.intervals = nullptr;
    self->warnings = (Names){};
    names_add(arena, &self->warnings, "This fit was stopped before it finished.");
    return uncertainty_init(&self->uncertainty, arena, &self->maximum, nullptr, &own)
               ? estimated_model(self, &own)
               : nullptr;
}

[[nodiscard]] static Model *run_stages(Arena *arena, Estimated *self, const Dataset *dataset,
                                       Error *err) {
    const Layout *layout = &dataset->layout;
    const Problem *problem = self->problem;
    Estimation *estimation = NEW(arena, Estimation, 1);
    if (!arena_ok(arena, err) || !levels_read(arena, layout, problem->system, &self->levels, err))
        return nullptr;
    *estimation = (Estimation){problem->system, problem->series, problem->summary,
                               self->levels.of_runs, self->levels.names.count};
    if (!estimation_init(estimation, arena, err)) return nullptr;
    if (!find_maximum(arena, estimation, settings_of(problem), &self->maximum, err) ||
        !find_intervals(arena, self, err) || !find_members(arena, self, err))
        return salvage(arena, self, err);
    self->warnings =
        find_warnings(arena, problem->system, &self->maximum, &self->uncertainty, &self->profiles);
    Model *model = arena_ok(arena, err) ? estimated_model(self, err) : nullptr;
    if (!model) return salvage(arena, self, err);
    bool ok = !isnan(model->inference.log_likelihood) ||
              model_log_likelihood(model, dataset, &problem->executor,
                                   &model->inference.log_likelihood, err);
    if (ok) announce(arena, self, layout, model);
    if ((ok && arena_ok(arena, err)) || err->status == ODEFIT_CANCELLED) return model;
    model_free(model);
    return nullptr;
}

Model *estimate_model(const Problem *problem, const Dataset *dataset, Error *err) {
    Arena arena = {};
    FloatMode mode = denormals_flush();
    Model *model = run_stages(&arena, &(Estimated){problem}, dataset, err);
    denormals_restore(mode);
    arena_free(&arena);
    return model;
}
