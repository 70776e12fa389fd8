#include "commands/export.h"

#include "commands/use.h"
#include "export/export.h"

bool export_model(const Model *model, const Options *options, const char *path, Error *err) {
    Fitted fitted;
    ExportSettings settings = {options->member == EVERY_MEMBER ? nullptr : &fitted,
                               (Target)options->target};
    if (options->target == UNSET)
        return fail(err, ODEFIT_BAD_USAGE, "export needs --to c, fmu, fmu3 or json");
    return (!settings.member || choose_member(model, options, &fitted, err)) &&
           export_files(model, settings, path, err);
}
