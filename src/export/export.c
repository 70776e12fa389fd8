#include "export/export.h"

#include "analyze/dynamics.h"
#include "backend/c_syntax.h"
#include "model/pade.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

/* A fixed step, in the fastest time constant at the mean state. It gets that mode right to about
 * 1%, and stays stable where the model is well over twice as fast. */
constexpr double LONGEST_RK4_STEP = 1;
constexpr double LONGEST_EULER_STEP = 0.15;

#define TARGET_FUNCTION(word) save_##word,
static Target *const TARGETS[] = {EXPORT_TARGETS(TARGET_FUNCTION, TARGET_FUNCTION)};

static bool has_ending(const char *path, const char *ending) {
    return strlen(path) > strlen(ending) && !strcmp(path + strlen(path) - strlen(ending), ending);
}

/* The path without its ending. In a directory, the files are named "model". */
static const char *stem_of(Arena *arena, const char *path) {
    struct stat status;
    if (!stat(path, &status) && S_ISDIR(status.st_mode))
        return text_format(arena, "%s/model", path);
    size_t ending = has_ending(path, ".fmu")                           ? 4
                    : has_ending(path, ".c") || has_ending(path, ".h") ? 2
                                                                       : 0;
    return text_copy(arena, path, strlen(path) - ending);
}

/* The largest eigenvalue's size at the training data's mean; 0 if it is not known. */
static double fastest_rate(const Fitted *fitted, bool *failed) {
    const System *system = &fitted->model->system;
    Arena arena = {};
    Field field;
    Linearisation local;
    double *point = NEW(&arena, double, point_size(system)), fastest = 0;
    for (int i = 0, n = latent_count(system); point && i < point_size(system); i++)
        point[i] = i < n   ? fitted->member->centre[i]
                   : i > n ? fitted->model->scaling.inputs[i - n - 1].shift
                           : 0;
    if (point && field_init(&field, &arena, fitted->model, fitted->member->theta, &(Error){}) &&
        linearise_at(&arena, &field, point, &local))
        for (int i = 0; i < system->state_count; i++)
            fastest = fmax(fastest, hypot(local.real[i], local.imaginary[i]));
    *failed |= arena.failed;
    arena_free(&arena);
    return fastest;
}

/* A whole share of the time between rows. */
static double usual_step(Arena *arena, Bundle bundle) {
    double row = bundle.model->roles.step, steps = 1;
    double longest = bundle.code.solver == SOLVER_EULER ? LONGEST_EULER_STEP : LONGEST_RK4_STEP;
    for (const Fitted *fitted = bundle.members; fitted != bundle.members + bundle.count; fitted++) {
        Stepping trained = fitted->member->facts->stepping;
        if (fitted->model->architecture.solver != SOLVER_EULER)
            steps = fmax(steps, ceil(row * fastest_rate(fitted, &arena->failed) / longest));
        if (trained.tolerance == 0 && trained.step > 0)
            steps = fmax(steps, round(row / trained.step));
    }
    return row / steps;
}

[[nodiscard]] static bool check_settings(const Model *model, ExportSettings settings, Error *err) {
    CodeSettings code = settings.code;
    if (TARGETS[settings.target] != save_c &&
        (code.single || code.filter || code.solver != SOLVER_DOPRI))
        return fail(err, ODEFIT_BAD_USAGE, "--float, --filter and fixed steps are only for --to c");
    if (settings.pade == DELAY_AS_INPUT && !settings.member)
        return fail(err, ODEFIT_BAD_USAGE,
                    "--pade inputs takes one member, as each has lags of its own");
    if (code.filter && !model_is_fitted(model))
        return fail(err, ODEFIT_BAD_USAGE,
                    "--filter needs a fitted model, and these are equations; fit them first");
    return code.solver == SOLVER_DOPRI || code.longest_step > 0 || model_is_fitted(model) ||
           fail(err, ODEFIT_BAD_USAGE, "give the length of a fixed step with --step");
}

bool export_files(const Model *model, ExportSettings settings, const char *path, Error *err) {
    if (!check_settings(model, settings, err)) return false;
    Arena arena = {};
    const char *stem = stem_of(&arena, path), *name = c_identifier(&arena, basename(stem));
    int count = settings.member ? 1 : ensemble_size(model);
    Fitted *members = NEW(&arena, Fitted, count);
    for (int m = 0; members && m < count; m++)
        members[m] = settings.member ? *settings.member : ensemble_member(model, m);
    bool ok = arena_ok(&arena, err) &&
              (!settings.pade ||
               replace_delays(&arena, members, count, pade_orders(settings.pade, USUAL_PADE), err));
    if (ok) {
        Bundle bundle = {settings.pade ? members->model : model,
                         members,
                         count,
                         members + (settings.member ? 0 : model->best),
                         settings.code,
                         isalpha((unsigned char)*name) ? name
                                                       : text_format(&arena, "model%s", name),
                         stem};
        if (bundle.code.solver != SOLVER_DOPRI && bundle.code.longest_step == 0)
            bundle.code.longest_step = usual_step(&arena, bundle);
        ok = TARGETS[settings.target](&arena, bundle, path, err);
    }
    arena_free(&arena);
    return ok;
}
