#include "commands/analyze.h"

#include "commands/point.h"
#include "commands/use.h"
#include "model/pade.h"

bool analyze(Arena *arena, const Model *model, const Options *options, Analysis *analysis,
             Error *err) {
    Monitor monitor = options_monitor(options);
    Executor executor = options_executor(options, &monitor);
    Fitted fitted;
    if (!choose_member(model, options, &fitted, err)) return false;
    if (options->pade == DELAY_AS_INPUT)
        return fail(err, ODEFIT_BAD_USAGE,
                    "analyze takes a number for --pade; without it, the inputs' delays are exact");
    double *given = NEW(arena, double, point_size(&fitted.model->system));
    return arena_ok(arena, err) && read_point(fitted.model, "at", options->at, given, err) &&
           analyze_ensemble(arena, model,
                            (AnalysisSettings){fitted.number - 1, given, &executor, options->pade},
                            analysis, err);
}
