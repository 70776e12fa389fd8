/* The files that a command writes, and the checks that come before its work. */
#pragma once

#include "commands.h"

#include <limits.h>

/* The file that an option names; nullptr if it is not set, or is "-" for standard output. */
const char *path_of(const Invocation *call, const char *option);

/* No output may be one of the inputs or another output. */
odefit_status check_outputs(Invocation *call);

/* Names what a fit writes beside its model: `unfinished`, and the option "checkpoint". A device or
 * a pipe has no place beside it, and gets neither. */
odefit_status name_side_files(Invocation *call, const char *output, char unfinished[PATH_MAX]);

bool is_directory(const char *path);
