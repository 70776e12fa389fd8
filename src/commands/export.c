#include "commands/export.h"

#include "commands/use.h"
#include "export/export.h"
#include "model/pade.h"

static_assert(DELAY_AS_INPUT == UNSET, "which is what an option's word gives");

/* As in a simulation, a step's length is the time between rows over the substeps. */
static CodeSettings code_settings(const Model *model, const Options *options) {
    bool divided = options->settings.substeps != UNSET, given = divided || options->step > 0;
    double row = options->step > 0 ? options->step : model->roles.step;
    return (CodeSettings){given && !options_get(options, "solver") ? SOLVER_RK4
                                                                   : (SolverName)options->solver,
                          given ? row / (divided ? options->settings.substeps : 1) : 0,
                          options->single, options->filter};
}

bool export_model(const Model *model, const Options *options, const char *path, Error *err) {
    Fitted fitted;
    ExportSettings settings = {options->member == EVERY_MEMBER ? nullptr : &fitted, options->target,
                               options->pade, code_settings(model, options)};
    if (options->target == UNSET)
        return fail(err, ODEFIT_BAD_USAGE, "export needs --to %s", TARGET_NAMES);
    if (settings.code.solver == SOLVER_DOPRI && settings.code.longest_step > 0)
        return fail(err, ODEFIT_BAD_USAGE, "--step and --substeps are for --solver rk4 or euler");
    return (!settings.member || choose_member(model, options, &fitted, err)) &&
           export_files(model, settings, path, err);
}
