#include "estimate/refit.h"

#include "estimate/findings.h"

constexpr int MOST_ROUNDS = 8;
/* Outliers inflate the noise and so hide smaller ones, which the next pass finds. */
constexpr int MOST_PASSES = 5;
constexpr int FORM_ITERATIONS = 20;
/* A law is chosen only for residuals that do not run together, that the unknowns could not have
 * shaped, and that are above this share of the column's scale: others are not noise. */
constexpr double LEAST_SHAPED = 1e-5;
constexpr double WHITE = 1.5;
constexpr double CELLS_PER_UNKNOWN = 3;

Refit refit_new(Arena *arena, Model *model, const System *given, const Series *series,
                const Series *sound, bool robust) {
    Refit self = {model,
                  given,
                  sound,
                  .cells = reweighting_new(arena, model, series, robust),
                  .forms = NEW(arena, NoiseForm, series->outputs),
                  .params = noise_params_find(arena, model)};
    reweighting_reset(&self.cells, arena, (Spans){&(Span){0, 0, series->rows}, 1});
    for (size_t cell = 0; !arena->failed && cell < series->rows * series->outputs; cell++) {
        self.cells.working.measured[cell] = sound->measured[cell];
        self.cells.outlying[cell] = isnan(sound->measured[cell]) &&
                                    !isnan(series->measured[cell]) &&
                                    !(series->censored && series->censored[cell]);
    }
    for (int j = 0; !arena->failed && j < series->outputs; j++)
        self.forms[j].law = &NORMAL;
    return self;
}

static bool is_plain(const NoiseForm *form) {
    return form->law == &NORMAL && form->relative == 0;
}

/* Those of the cells that are no outliers, and their root mean square. */
static Residuals collect_residuals(Arena *arena, const Refit *self, int output, double *size) {
    const Series *series = self->cells.series;
    Residuals cells = {NEW(arena, double, series->rows), NEW(arena, double, series->rows),
                       NEW(arena, int8_t, series->rows),
                       .floor = solver_noise(self->model, output)};
    Moments squares = {};
    for (size_t row = 0; !arena->failed && row < series->rows; row++) {
        size_t cell = cell_index(&self->cells, row, output);
        double y = series->measured[cell], predicted = self->cells.predicted[cell];
        if (!isfinite(y - predicted) || self->cells.outlying[cell]) continue;
        cells.measured[cells.count] = y, cells.predicted[cells.count] = predicted;
        cells.censored[cells.count] = (int8_t)censored_at(series, row, output);
        if (!cells.censored[cells.count++]) moments_add(&squares, square(y - predicted));
    }
    *size = fmax(sqrt(squares.mean), cells.floor);
    return cells;
}

static void fit_form(Refit *self, const Shooting *shooting, int output, Residuals cells,
                     bool choose) {
    NoiseForm *form = self->forms + output, ranked[MOST_FORMS];
    double *noise = shooting->member->noise + output;
    if (choose && *noise > LEAST_SHAPED * self->model->scaling.outputs[output].scale &&
        (double)cells.count * self->given->output_count >
            CELLS_PER_UNKNOWN * shooting_unknowns(shooting) &&
        residual_correlation(cells) < WHITE) {
        forms_ranked(cells, self->cells.robust, ranked);
        *form = *ranked;
    }
    if (is_plain(form)) form->additive = *noise;
    form_fit(form, cells, FORM_ITERATIONS);
    if (is_plain(form)) *noise = form->additive;
}

/* Sets the member's noise and the laws' numbers, for the residuals in hand. */
[[nodiscard]] static bool fit_noise(Refit *self, Shooting *shooting, bool choose) {
    Member *member = shooting->member;
    Job *job = shooting->tracker->job;
    double inflation = 1 / sqrt(1 - shooting->misfit.unknown_share);
    for (int j = 0; j < self->given->output_count; j++) {
        Arena arena = {};
        Residuals cells = collect_residuals(&arena, self, j, member->noise + j);
        job->arena.failed |= arena.failed;
        if (!self->given->outputs[j].noise.law) {
            fit_form(self, shooting, j, cells, choose);
            NoiseForm form = self->forms[j];
            form.additive *= inflation, form.relative *= inflation;
            self->model->system.outputs[j].noise = (Noise){};
            if (!is_plain(&form)) form_state(&form, &self->model->system, j);
        }
        member->noise[j] *= inflation;
        if (shooting->misfit.loss.cells <= shooting_unknowns(shooting))
            member->noise[j] =
                fmax(member->noise[j], shooting->training->summary->outputs[j].noise);
        arena_free(&arena);
    }
    if (!arena_ok(&self->model->arena, job->err)) return false;
    self->cells.noise = cell_noise_new(&job->arena, self->model, self->cells.series);
    return arena_ok(&job->arena, job->err) &&
           noise_params_fit(self->params, &self->cells, shooting->path, member, job->err);
}

/* Returns how far that moved them. */
static double reweigh(Refit *self, const Shooting *shooting) {
    Spans spans = shooting->training->spans;
    size_t latents = (size_t)latent_count(&self->model->system);
    self->cells.moved = 0;
    for (const Span *span = spans.at; span != spans.at + spans.count; span++) {
        for (size_t row = span->begin; row < span->end; row++)
            reweigh_row(&self->cells, shooting->member, row, shooting->path + row * latents);
        leave_out_outliers(&self->cells, *span, false);
    }
    return self->cells.moved;
}

/* Outliers are found before a law is chosen, or heavy tails would stand in for them. */
[[nodiscard]] static bool settle_cells(Refit *self, Shooting *shooting, bool choose,
                                       double *moved) {
    *moved = reweigh(self, shooting);
    double last = INFINITY;
    for (int pass = 0; pass < MOST_PASSES && isinf(last); pass++) {
        if (!fit_noise(self, shooting, false)) return false;
        *moved = fmax(*moved, last = reweigh(self, shooting));
    }
    if (choose && !fit_noise(self, shooting, true)) return false;
    if (choose) *moved = fmax(*moved, reweigh(self, shooting));
    return true;
}

static double log_likelihood(Refit *self, const Shooting *shooting) {
    const Series *series = self->cells.series;
    const System *system = &self->model->system;
    double sum = 0;
    for (size_t row = 0; row < series->rows; row++) {
        cell_noise_evaluate(&self->cells.noise, shooting->member, row,
                            shooting->path + row * latent_count(system));
        for (int j = 0; j < series->outputs; j++)
            if (!isnan(measured_at(series, row)[j]) &&
                !self->cells.outlying[cell_index(&self->cells, row, j)])
                sum -= cell_cost(output_law(system, j), measured_at(series, row)[j],
                                 censored_at(series, row, j),
                                 self->cells.noise.at + j * NOISE_PARAMETERS);
    }
    return sum;
}

static bool differs_from_search(const Refit *self) {
    const Series *working = &self->cells.working;
    for (size_t cell = 0; cell < working->rows * working->outputs; cell++)
        if (!isnan(working->measured[cell]) != !isnan(self->sound->measured[cell])) return true;
    return system_states_noise(&self->model->system) || working->censored;
}

[[nodiscard]] static bool follow_path(Shooting *shooting, const Training *training, Member *member,
                                      Tracker *tracker) {
    member_copy(member, training->from);
    if (!shooting_init(shooting, training, member, tracker) ||
        !shooting_cut(shooting,
                      lm_windows(training, &tracker->job->arena, training->schedule.last_window),
                      true))
        return false;
    while (isinf(shooting->misfit.loss.squares) && shooting_refine_steps(shooting))
        ;
    return shooting_trace(shooting);
}

/* With no LM steps, only the starts move. The noise stays the one that the cells were weighed by.
 */
[[nodiscard]] static bool fit_path(Shooting *shooting) {
    Member *member = shooting->member;
    int steps = shooting->training->schedule.trajectory.lm_steps;
    double noise[shooting->series.outputs];
    memcpy(noise, member->noise, sizeof noise);
    if (!(steps ? shooting_fit(shooting, steps)
                : shooting_cut(shooting, shooting->whole->windows, true)) ||
        !shooting_trace(shooting))
        return false;
    member->facts->train_loss = shooting_standard_loss(shooting);
    memcpy(member->noise, noise, sizeof noise);
    return true;
}

bool refit_member(Refit *self, const Training *training, Member *member, Job *job) {
    Tracker tracker = {job};
    Shooting shooting;
    if (!follow_path(&shooting, training, member, &tracker)) return false;
    member->facts->train_loss = INFINITY;
    if (!shooting.has_path) return true;
    if (!noise_params_fit(self->params, &self->cells, shooting.path, member, job->err))
        return false;
    for (int round = 0; isfinite(shooting.misfit.loss.squares); round++) {
        double cells, columns;
        if (!settle_cells(self, &shooting, self->chooses && round < 2, &cells)) return false;
        self->log_likelihood = log_likelihood(self, &shooting);
        if (!(self->stale |= differs_from_search(self))) return true;
        if (!shooting_reweigh(&shooting, &columns)) return false;
        if (round == MOST_ROUNDS || (round && cells < SETTLED_CELLS && columns < SETTLED_WEIGHTS))
            break;
        tracker_until(&tracker, (1 + tracker.to) / 2);
        if (!fit_path(&shooting)) return false;
    }
    return !training->schedule.trajectory.lm_steps || isinf(shooting.misfit.loss.squares) ||
           ((!self->model->system.param_count || find_param_errors(&shooting)) &&
            noise_params_fit(self->params, &self->cells, shooting.path, member, job->err) &&
            (!self->model->params_at || find_net_shares(&shooting)));
}

bool fit_run_states(const Training *training, double *run_states, Job *job) {
    Tracker tracker = {job};
    Shooting shooting;
    Member member = member_new(&job->arena, training->model);
    return arena_ok(&job->arena, job->err) && follow_path(&shooting, training, &member, &tracker) &&
           shooting_run_states(&shooting, run_states);
}
