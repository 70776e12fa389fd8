#include "optimize/adam.h"
#include "base/numbers.h"

#include <string.h>

/* Keras's defaults. */
constexpr double DECAY1 = 0.9;
constexpr double DECAY2 = 0.999;
constexpr double EPSILON = 1e-7;
/* When annealing: the gradient may be this many times its running size. */
constexpr double CLIP = 2;
constexpr double RAMP_SHARE = 0.02;
constexpr double FINAL_RATE = 0.005;
/* A rejection halves the rate, which then creeps back. */
constexpr double RECOVERY = 1.005;

constexpr int STEPS_PER_SNAPSHOT = 64;
constexpr int MOST_POINTS = 100;
constexpr int STEPS_PER_POINT = 25;
constexpr int REJECTIONS_BEFORE_SHRINKING = 8;
constexpr int STEPS_PER_CHECK = 64;
constexpr int WORK_PER_CHECK = 1 << 24;

typedef struct {
    Objective *objective;
    AdamSettings settings;
    size_t size, bytes;
    Row *theta, *m, *v, *gradient, *last_good, *best;
    double best_loss;
    double power1, power2; /* the decays, to the number of steps taken */
    double caution, usual_norm;
    long taken;
    int rejections; /* in a row */
} Adam;

static double scheduled_rate(const AdamSettings *settings, long step) {
    if (!settings->anneal) return settings->rate;
    double done = (double)(step + 1) / (double)settings->steps;
    double cosine = FINAL_RATE + (1 - FINAL_RATE) * (1 + cos(M_PI * done)) / 2;
    return settings->rate * fmin(done / RAMP_SHARE, cosine);
}

static void restart_moments(Adam *adam) {
    memset(adam->m, 0, adam->bytes);
    memset(adam->v, 0, adam->bytes);
    adam->power1 = adam->power2 = 1;
}

/* If even the last good weights keep overflowing, smaller weights give a calmer field. */
static void reject(Adam *adam, double *work) {
    const Kernels *kernels = adam->objective->kernels;
    if (++adam->rejections % REJECTIONS_BEFORE_SHRINKING == 0) {
        kernels->to_doubles(work, adam->last_good, adam->size);
        for (size_t i = 0; i < adam->size; i++)
            work[i] *= 0.8;
        kernels->from_doubles(adam->last_good, work, adam->size);
    }
    memcpy(adam->theta, adam->last_good, adam->bytes);
    memset(adam->gradient, 0, adam->bytes);
    restart_moments(adam);
    adam->caution = fmax(adam->caution / 2, 1e-3);
}

/* The kernel's moments leave out the factors (1 - decay); they go into the rate and epsilon. */
static bool take_step(Adam *adam, Loss loss, long step) {
    const Kernels *kernels = adam->objective->kernels;
    double scale = 2 / fmax(loss.cells, 1);
    if (!isfinite(loss.squares)) return false;
    if (adam->settings.anneal) {
        double norm = scale * sqrt(kernels->squared_norm(adam->gradient, adam->size));
        if (!isfinite(norm)) return false;
        double kept = adam->usual_norm > 0 ? fmin(norm, CLIP * adam->usual_norm) : norm;
        adam->usual_norm += (kept - adam->usual_norm) * (adam->usual_norm > 0 ? 0.05 : 1);
        if (kept < norm) scale *= kept / norm;
    }
    if (adam->taken++ % STEPS_PER_SNAPSHOT == 0 &&
        isfinite(kernels->squared_norm(adam->theta, adam->size)))
        memcpy(adam->last_good, adam->theta, adam->bytes);
    adam->power1 *= DECAY1;
    adam->power2 *= DECAY2;
    double rate = adam->caution * scheduled_rate(&adam->settings, step) * (1 - DECAY1) /
                  (1 - adam->power1) * sqrt((1 - adam->power2) / (1 - DECAY2));
    kernels->adam(adam->theta, adam->gradient, adam->m, adam->v, adam->size,
                  &(AdamStep){scale, DECAY1, DECAY2, rate, EPSILON / sqrt(1 - DECAY2)});
    adam->caution = fmin(adam->caution * RECOVERY, 1);
    adam->rejections = 0;
    return true;
}

static void record(Adam *adam, Loss recent, Items validation, Tracker *tracker) {
    Loss held_out =
        objective_loss(adam->objective, adam->theta, validation.at, validation.count, 0, nullptr);
    tracker_record(tracker, recent.cells ? mean_loss(recent) : INFINITY,
                   validation.count ? mean_loss(held_out) : NAN);
    if (!adam->settings.keep_best || !(mean_loss(held_out) < adam->best_loss)) return;
    adam->best_loss = mean_loss(held_out);
    memcpy(adam->best, adam->theta, adam->bytes);
}

[[nodiscard]] static bool run(Adam *adam, double *theta, Items train, Items validation,
                              Random *random, Tracker *tracker) {
    const AdamSettings *settings = &adam->settings;
    long period = settings->epochs ? settings->steps / settings->epochs
                                   : settings->steps / MOST_POINTS + STEPS_PER_POINT;
    long between_checks = 1 + (long)(WORK_PER_CHECK / (adam->size * (size_t)settings->batch +
                                                       WORK_PER_CHECK / STEPS_PER_CHECK));
    Loss recent = {};
    size_t next = 0;
    for (long step = 0; step < settings->steps; step++) {
        /* An epoch's last batch may be short; without epochs, every batch is full. */
        size_t batch = min_size((size_t)settings->batch, train.count);
        if (next + (settings->epochs ? 1 : batch) > train.count) next = 0;
        if (!next) random_shuffle(random, train.at, train.count);
        batch = min_size(batch, train.count - next);
        Loss loss = objective_loss(adam->objective, adam->theta, train.at + next, batch,
                                   train.count - next - batch, adam->gradient);
        next += batch;
        if (take_step(adam, loss, step))
            recent = (Loss){recent.squares + loss.squares, recent.cells + loss.cells};
        else
            reject(adam, theta);
        if ((step + 1) % period == 0 || step + 1 == settings->steps) {
            record(adam, recent, validation, tracker);
            recent = (Loss){};
        }
        if (step % between_checks == 0 &&
            !tracker_progress(tracker, (double)step / (double)settings->steps)) {
            if (recent.cells) tracker_record(tracker, mean_loss(recent), NAN);
            return false;
        }
    }
    /* No later batch has tried the last step. */
    size_t batch = min_size((size_t)settings->batch, train.count);
    if (!isfinite(
            objective_loss(adam->objective, adam->theta, train.at, batch, 0, nullptr).squares))
        reject(adam, theta);
    return true;
}

bool adam_train(Objective *objective, double *theta, size_t size, Items train, Items validation,
                AdamSettings settings, Random *random, Tracker *tracker) {
    const Kernels *kernels = objective->kernels;
    size_t rows = rows_for(kernels, size);
    objective->monitor = tracker->job->monitor;
    if (settings.epochs)
        settings.steps = settings.epochs * (long)ceil_div(train.count, (size_t)settings.batch);
    Row *block = NEW(&tracker->job->arena, Row, 6 * rows);
    if (!tracker_progress(tracker, 0)) return false;
    Adam adam = {.objective = objective,
                 .settings = settings,
                 .size = size,
                 .bytes = rows * sizeof(Row),
                 .theta = block,
                 .m = block + rows,
                 .v = block + 2 * rows,
                 .gradient = block + 3 * rows,
                 .last_good = block + 4 * rows,
                 .best = block + 5 * rows,
                 .best_loss = INFINITY,
                 .caution = 1};
    restart_moments(&adam);
    kernels->from_doubles(adam.theta, theta, size);
    memcpy(adam.last_good, adam.theta, adam.bytes);
    bool finished = run(&adam, theta, train, validation, random, tracker);
    const Row *kept = isfinite(adam.best_loss) ? adam.best : finished ? adam.theta : adam.last_good;
    kernels->to_doubles(theta, kept, size);
    return finished && tracker_progress(tracker, 1);
}
