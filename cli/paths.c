#include "paths.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char *path_of(const Invocation *call, const char *option) {
    const char *path = odefit_options_get(call->options, option);
    return path && strcmp(path, "-") != 0 ? path : nullptr;
}

static bool same_name(const char *a, const char *b) {
    char names[2][PATH_MAX], directories[2][PATH_MAX];
    for (int i = 0; i < 2; i++) {
        snprintf(names[i], PATH_MAX, "%s", i ? b : a);
        if (!realpath(dirname(names[i]), directories[i])) return false;
        snprintf(names[i], PATH_MAX, "%s", i ? b : a);
    }
    return !strcmp(directories[0], directories[1]) &&
           !strcmp(basename(names[0]), basename(names[1]));
}

static odefit_status check_output(Invocation *call, const char *path) {
    const char *inputs[] = {path_of(call, "equations"), path_of(call, "inputs")};
    if (odefit_check_output(path, call->arguments, call->count, &call->error))
        return call->error.status;
    for (int k = 0; k < 2; k++)
        if (inputs[k] && odefit_check_output(path, inputs + k, 1, &call->error)) break;
    return call->error.status;
}

odefit_status check_outputs(Invocation *call) {
    const char *outputs[] = {path_of(call, "output"), path_of(call, "report"),
                             path_of(call, "plot"), path_of(call, "checkpoint")};
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++) {
        for (size_t k = 0; k < i && outputs[i]; k++)
            if (outputs[k] && same_name(outputs[k], outputs[i]))
                return bad_usage(call, "%s: two outputs have this name", outputs[i]);
        if (outputs[i] && check_output(call, outputs[i])) break;
    }
    return call->error.status;
}

odefit_status name_side_files(Invocation *call, const char *output, char unfinished[PATH_MAX]) {
    struct stat status;
    char checkpoint[PATH_MAX];
    bool stream = !stat(output, &status) &&
                  (!S_ISREG(status.st_mode) || !strncmp(output, "/dev/std", 8) ||
                   !strncmp(output, "/dev/fd/", 8) || !strncmp(output, "/proc/", 6));
    if (check_output(call, output) || stream) return call->error.status;
    snprintf(unfinished, PATH_MAX, "%s.unfinished", output);
    snprintf(checkpoint, PATH_MAX, "%s.checkpoint", output);
    if (check_output(call, unfinished) || path_of(call, "checkpoint")) return call->error.status;
    return odefit_options_set(call->options, "checkpoint", checkpoint, &call->error);
}

bool is_directory(const char *path) {
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}
