#include "estimate/noise_params.h"

#include "base/linear.h"
#include "estimate/noise_forms.h"
#include "optimize/scoring.h"
#include "system/expand.h"

constexpr int MOST_ITERATIONS = 100;
constexpr double NEGLIGIBLE_GAIN = 1e-4;
/* In entries of theta: of a forward difference, and the longest step. */
constexpr double NUDGE = 1e-7;
constexpr double LONGEST_STEP = 2;

NoiseParams noise_params_find(Arena *arena, const Model *model) {
    const System *system = &model->system;
    NoiseParams params = {};
    bool *noisy = NEW(arena, bool, system->param_count);
    arena->failed = arena->failed || !system_mark_noise_params(system, noisy);
    for (int i = 0; !arena->failed && i < system->param_count; i++)
        if (noisy[i]) (void)PUSH(arena, params.at, params.count, model->params_at + i);
    return params;
}

typedef struct {
    NoiseParams params;
    Reweighting *cells;
    const double *path;
    Member *member;
    double *at, *tangents; /* (outputs, NOISE_PARAMETERS), and that for each param */
} Fit;

static void evaluate_row(Fit *fit, size_t row, bool with_tangents) {
    CellNoise *noise = &fit->cells->noise;
    size_t size = (size_t)noise->series->outputs * NOISE_PARAMETERS;
    const double *latents = fit->path + row * latent_count(&noise->model->system);
    cell_noise_evaluate(noise, fit->member, row, latents);
    memcpy(fit->at, noise->at, size * sizeof(double));
    for (int p = 0; with_tangents && p < fit->params.count; p++) {
        double *entry = fit->member->theta + fit->params.at[p], kept = *entry;
        *entry += NUDGE;
        cell_noise_evaluate(noise, fit->member, row, latents);
        *entry = kept;
        for (size_t i = 0; i < size; i++)
            fit->tangents[p * size + i] = (noise->at[i] - fit->at[i]) / NUDGE;
    }
}

static void add_cell(const Fit *fit, int output, NoiseSlopes slopes, Curvature *curvature) {
    size_t size = (size_t)fit->cells->series->outputs * NOISE_PARAMETERS;
    for (int a = 1; a < NOISE_PARAMETERS; a++) {
        const double *tangent = fit->tangents + output * NOISE_PARAMETERS + a;
        for (int p = 0; p < fit->params.count; p++) {
            curvature->gradient[p] += slopes.slope[a] * tangent[p * size];
            for (int q = 0; q <= p; q++)
                *curvature_at(curvature, 0, p, q) +=
                    slopes.curvature[a] * tangent[p * size] * tangent[q * size];
        }
    }
}

static double add_prior(const Fit *fit, int p, double entry, Curvature *curvature) {
    const Model *model = fit->cells->noise.model;
    const Param *param = model->system.params + fit->params.at[p] - model->params_at;
    double link = param_slope(param, entry);
    if (!param->prior.law) return 0;
    PriorCost prior = param->prior.law->cost(param_value(param, entry), param->prior.arguments);
    if (curvature)
        curvature->gradient[p] += link * prior.slope,
            *curvature_at(curvature, 0, p, p) += square(link) * prior.curvature;
    return prior.cost;
}

/* Cells that no value of the params could allow, such as a log-normal one where the path is below
 * 0, are left for the path to mend. */
static double cost_at(void *subject, const double *x, Curvature *curvature) {
    Fit *fit = subject;
    const Series *series = fit->cells->series;
    const System *system = &fit->cells->noise.model->system;
    double cost = 0;
    for (int p = 0; p < fit->params.count; p++)
        cost += add_prior(fit, p, fit->member->theta[fit->params.at[p]] = x[p], curvature);
    for (size_t row = 0; row < series->rows; row++) {
        evaluate_row(fit, row, curvature);
        for (int j = 0; j < series->outputs; j++) {
            const NoiseLaw *law = system->outputs[j].noise.law;
            const double *at = fit->at + j * NOISE_PARAMETERS, y = measured_at(series, row)[j];
            if (!law || isnan(y + at[0]) || fit->cells->outlying[cell_index(fit->cells, row, j)] ||
                (law == &LOGNORMAL && !(at[0] > 0 && y > 0)))
                continue;
            cost += cell_cost(law, y, censored_at(series, row, j), at);
            if (curvature)
                add_cell(fit, j, cell_slopes(law, y, censored_at(series, row, j), at), curvature);
        }
    }
    return cost;
}

static void move(void *subject, const double *x, const double *step, double *out) {
    for (int p = 0; p < ((Fit *)subject)->params.count; p++) {
        double reach = LONGEST_STEP + fabs(x[p]);
        out[p] = x[p] + clamp(step[p], -reach, reach);
    }
}

bool noise_params_fit(NoiseParams params, Reweighting *cells, const double *path, Member *member,
                      Error *err) {
    if (!params.count) return true;
    Arena arena = {};
    size_t size = (size_t)cells->series->outputs * NOISE_PARAMETERS;
    Fit fit = {params,
               cells,
               path,
               member,
               NEW(&arena, double, size),
               NEW(&arena, double, size *params.count)};
    Scoring scoring = scoring_new(&arena, (ScoringProblem){&fit, cost_at, move}, params.count, 0);
    double x[params.count];
    for (int p = 0; p < params.count; p++)
        x[p] = member->theta[params.at[p]];
    scoring_set_blocks(&scoring, 0);
    scoring_minimise(&scoring, x, MOST_ITERATIONS, NEGLIGIBLE_GAIN);
    bool ok = arena_ok(&arena, err);
    double *gram = scoring.curvature.gram;
    bool curved = ok && scoring_linearise(&scoring, x) && cholesky(gram, params.count);
    if (curved) invert_factored(gram, params.count);
    for (int p = 0; p < params.count; p++) {
        member->theta[params.at[p]] = x[p];
        member->param_error[params.at[p] - cells->noise.model->params_at] =
            curved ? sqrt(gram[p * (params.count + 1)]) : NAN;
    }
    arena_free(&arena);
    return ok;
}

void noise_params_copy(NoiseParams params, Fitted from, const Model *model, Member *member) {
    for (int p = 0; p < params.count; p++) {
        int param = params.at[p] - from.model->params_at;
        member->theta[model->params_at + param] = from.member->theta[params.at[p]];
        member->param_error[param] = from.member->param_error[param];
    }
}
