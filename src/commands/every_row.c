#include "commands/every_row.h"

#include "commands/noise_notices.h"

/* The last iterations get this share of a training's work on the subsample, but some in any case.
 */
constexpr double WORK_SHARE = 0.25;
constexpr int FEWEST_STEPS = 3;
/* Suspects are real if their columns' residuals come to less than this share of their own squares.
 */
constexpr double EXPLAINED = 0.5;

/* Of how far a column's suspects lie from the cells beside them, for each of its cells. A free
 * start can take up any one cell, so neither the runs' first rows count, nor the farthest of the
 * rest. */
static double suspects_variance(const Subsample *subsample, Spans spans, int output) {
    const Series *series = subsample->whole->series;
    double squares = 0, farthest = 0, cells = 0;
    for (const Span *span = spans.at; span != spans.at + spans.count; span++)
        for (size_t row = span->begin, cursor = row; row < span->end; row++) {
            double value = measured_at(series, row)[output];
            cells += !isnan(value);
            if (isnan(value) || !isnan(measured_at(&subsample->sound, row)[output]) ||
                censored_at(series, row, output))
                continue;
            value -= series_interpolate(&subsample->sound, output, span->begin, span->end,
                                        series->time[row], &cursor);
            if (row == span->begin || !isfinite(value)) continue;
            squares += fmin(square(value), farthest);
            farthest = fmax(square(value), farthest);
        }
    return squares / fmax(cells, 1);
}

static bool fit_explains(const Subsample *subsample, const Entry *entry) {
    double left = 0, there = 0;
    for (int j = 0; j < subsample->sound.outputs; j++) {
        double variance = suspects_variance(subsample, entry->spans, j),
               scale = subsample->whole->summary->outputs[j].scale;
        there += variance / square(scale);
        if (variance > 0) left += square(entry->member.noise[j] / scale);
    }
    return isfinite(entry->member.facts->train_loss) && left < EXPLAINED * there;
}

bool explains_suspects(const Subsample *subsample, bool *explains, Error *err) {
    const Problem *whole = subsample->whole;
    *explains = false;
    if (!subsample->suspects.count || system_is_blank(whole->system)) return true;
    Arena arena = {};
    Partition partition;
    Candidate candidate = {};
    bool ok = partition_make(&arena, whole, &partition, err) &&
              candidate_make(&partition, (Form){.shallow = true, .open_layer = LAYER_DIRECT},
                             &candidate, err);
    if (ok) {
        Entry entry = {&candidate, candidate.tries[0], .spans = partition.searched};
        ok = entries_train(&arena, &partition, "Asking whether the equations explain lone cells",
                           &entry, 1, err);
        *explains = ok && fit_explains(subsample, &entry);
    }
    model_free(candidate.model);
    arena_free(&arena);
    return ok;
}

void describe_every_row(const EveryRow *self, Model *model) {
    const Subsample *subsample = self->subsample;
    const Summary *summary = &subsample->sound_summary;
    int stride = (int)subsample->stride;
    if (model->roles.step == summary->step) return;
    model->roles.step = summary->step;
    for (int i = 0; i < subsample->sound.inputs; i++)
        model->roles.input_ranges[i] =
            (Bounds){summary->inputs[i].values.low, summary->inputs[i].values.high};
    if (model->starting.warmup > 1) model->starting.warmup *= stride;
    if (model->starting.rows > 1) model->starting.rows *= stride;
    model->starting.warmup = or_else(subsample->whole->settings.warmup, model->starting.warmup);
}

/* Its windows last as long as before. */
static Entry on_every_row(const EveryRow *self, const Entry *trained) {
    size_t stride = self->subsample->stride;
    Entry entry = *trained;
    entry.series = &self->refit.cells.working;
    entry.spans = self->spans;
    entry.from = &trained->member;
    Schedule *schedule = &entry.schedule;
    *schedule = schedule_onward(*schedule);
    schedule->weighed = true;
    schedule->first_window = schedule->last_window *= stride;
    schedule->seen_rows *= stride;
    schedule->adam_window *= stride;
    schedule->least_variance *= (double)stride;
    if (schedule->exact) return entry;
    double share =
        WORK_SHARE * (double)spans_rows(trained->spans) / (double)spans_rows(self->spans);
    Phase *phase = &schedule->trajectory;
    phase->lm_steps =
        min_int(phase->lm_steps, max_int((int)(share * phase->lm_steps), FEWEST_STEPS));
    phase->adam.steps = (long)(WORK_SHARE * (double)phase->adam.steps / (double)stride);
    schedule->derivative.adam.steps = (long)(WORK_SHARE * (double)schedule->derivative.adam.steps);
    return entry;
}

typedef struct {
    EveryRow *stage;
    Entry *entry;
} Lead;

[[nodiscard]] static bool refit_lead(Job *job, const void *context) {
    const Lead *lead = context;
    const Partition *partition = lead->stage->partition;
    Entry *entry = lead->entry;
    Training training = entry_training(partition, entry);
    training.summary = &lead->stage->subsample->sound_summary;
    entry->score = (LogScore){};
    return refit_member(&lead->stage->refit, &training, &entry->member, job) &&
           (!lead->stage->refit.stale || score_member(partition, training.model, &entry->member,
                                                      entry->trials, &entry->score, job->err));
}

static Entry *best_of_leader(Entry *entries, int count) {
    Entry *best = entries;
    for (Entry *entry = entries; entry != entries + count; entry++)
        if (entry->candidate == entries->candidate &&
            entry->member.facts->train_loss < best->member.facts->train_loss)
            best = entry;
    return best;
}

/* The cells' weights are relative to the lead's noise. */
static void take_noise(const EveryRow *self, const Model *model, Member *member) {
    const Model *leader = self->refit.model;
    noise_params_copy(self->refit.params, (Fitted){leader, &self->lead->member}, model, member);
    memcpy(member->noise, self->lead->member.noise,
           (size_t)model->system.output_count * sizeof(double));
}

[[nodiscard]] static bool follow_lead(Arena *arena, const EveryRow *self, Entry *entries, int count,
                                      const Entry *led, Error *err) {
    Entry *next = NEW(arena, Entry, count), **owners = NEW(arena, Entry *, count);
    size_t followers = 0;
    if (!arena_ok(arena, err)) return false;
    for (Entry *entry = entries; entry != entries + count; entry++) {
        if (!isfinite(entry->member.facts->train_loss)) continue;
        if (entry == led && self->lead->schedule.trajectory.lm_steps) {
            *entry = *self->lead;
            continue;
        }
        take_noise(self, entry->candidate->model, &entry->member);
        owners[followers] = entry;
        next[followers++] = on_every_row(self, entry);
    }
    if (!entries_train(arena, self->partition, "Fitting the other members to every row", next,
                       followers, err))
        return false;
    for (size_t i = 0; i < followers; i++)
        *owners[i] = next[i];
    return true;
}

/* A training that the options name is left as it is, unless the user has said more of the noise. */
static bool is_wanted(const Problem *problem) {
    return !training_is_given(&problem->settings) || system_states_noise(problem->system) ||
           problem->series->censored;
}

bool every_row_train(Arena *arena, EveryRow *self, Entry *entries, int count, Error *err) {
    const Subsample *subsample = self->subsample;
    const Problem *whole = subsample->whole;
    Partition uncut = *self->partition;
    uncut.series = &subsample->sound, uncut.summary = &subsample->sound_summary;
    self->spans = unbroken_spans(arena, &uncut);
    Entry *best = best_of_leader(entries, count), *lead = NEW(arena, Entry, 1);
    if (!is_wanted(whole) || !isfinite(best->member.facts->train_loss)) return arena_ok(arena, err);
    self->refit = refit_new(arena, best->candidate->model, whole->system, whole->series,
                            &subsample->sound, whole->robust);
    self->refit.chooses = !training_is_given(&whole->settings);
    self->refit.stale = spans_rows(best->spans) < whole->series->rows;
    if (!arena_ok(arena, err)) return false;
    *lead = on_every_row(self, best);
    if (lead->schedule.observed)
        lead->schedule.trajectory.lm_steps = 0; /* it only finds the noise */
    lead->member = member_new(arena, best->candidate->model);
    JobList jobs = {self->refit.stale ? "Fitting every row" : nullptr, 1, refit_lead,
                    &(Lead){self, lead}, .divisible = true};
    if (!arena_ok(arena, err) || !jobs_run(&whole->executor, &jobs, err)) return false;
    if (self->refit.stale && isinf(lead->member.facts->train_loss)) {
        notice(whole->executor.monitor, "The model does not stay finite over all the rows, so it "
                                        "rests on a subsample of them, by least squares.");
        return true;
    }
    self->lead = lead;
    return !self->refit.stale || follow_lead(arena, self, entries, count, best, err);
}

typedef struct {
    Training training;
    double *run_states;
} Runs;

[[nodiscard]] static bool fit_runs(Job *job, const void *context) {
    const Runs *runs = context;
    return fit_run_states(&runs->training, runs->run_states, job);
}

[[nodiscard]] static bool keep_run_states(const EveryRow *self, Candidate *leader, Error *err) {
    const Series *series = &self->subsample->sound;
    Model *model = leader->model;
    Findings *findings = &model->findings;
    for (size_t r = 0; r < series->run_count; r++)
        names_add(&model->arena, &findings->runs,
                  text_format(&model->arena, "%s", series->runs[r].label));
    findings->run_index = names_index(&model->arena, findings->runs);
    findings->run_states =
        NEW(&model->arena, double, series->run_count *latent_count(&model->system));
    Entry entry = on_every_row(self, &(Entry){leader, leader->schedule, .spans = self->spans});
    entry.from = model->members + model->best;
    entry.schedule.seen_rows = 0;
    entry.schedule.derivative = entry.schedule.trajectory = (Phase){};
    if (!self->lead) entry.series = series;
    JobList jobs = {nullptr, 1, fit_runs,
                    &(Runs){entry_training(self->partition, &entry), findings->run_states}};
    return arena_ok(&model->arena, err) && jobs_run(&self->subsample->whole->executor, &jobs, err);
}

/* Of the cells that turned out to be sound, too. */
static void widen_ranges(const EveryRow *self, Model *model) {
    const Series *series = self->subsample->whole->series;
    for (size_t cell = 0; cell < series->rows * series->outputs; cell++) {
        Bounds *range = model->roles.output_ranges + cell % series->outputs;
        if (!self->refit.cells.outlying[cell])
            *range = (Bounds){fmin(range->low, series->measured[cell]),
                              fmax(range->high, series->measured[cell])};
    }
}

bool every_row_conclude(const EveryRow *self, Candidate *leader, Error *err) {
    Model *model = leader->model;
    if (self->lead) widen_ranges(self, model);
    /* Each window has effects of its own, which the likelihood would have to integrate out. */
    if (self->lead && !model->system.effect_count)
        model->inference.log_likelihood = self->refit.log_likelihood;
    for (int f = 0; self->lead && leader->finished && f < self->partition->fold_count; f++)
        noise_params_copy(self->refit.params, (Fitted){model, &self->lead->member}, model,
                          leader->folds + f);
    for (int m = 0; self->lead && m < model->member_count; m++)
        noise_params_copy(self->refit.params, (Fitted){model, &self->lead->member}, model,
                          model->members + m);
    if (model->system.effect_count && !keep_run_states(self, leader, err)) return false;
    for (int j = 0; self->lead && self->refit.chooses && j < model->system.output_count; j++) {
        double noise = fmax(model->members[model->best].noise[j], solver_noise(model, j));
        if (!model->system.outputs[j].noise.law)
            form_state(&(NoiseForm){&NORMAL, noise}, &model->system, j);
    }
    return arena_ok(&model->arena, err);
}

void every_row_announce(Arena *arena, const EveryRow *self, const Layout *layout,
                        const Model *model) {
    const Problem *whole = self->subsample->whole;
    for (int j = 0; self->lead && j < model->system.output_count; j++) {
        if (self->refit.chooses && !whole->system->outputs[j].noise.law)
            announce_noise(arena, whole->executor.monitor, &model->system, j);
        announce_outliers(arena, whole->executor.monitor, layout, &model->system, j,
                          self->refit.cells.outlying);
    }
}
