/* Members as files of C, as an FMU, or as a graph in JSON. */
#pragma once

#include "model/model.h"

typedef enum : int { TARGET_C, TARGET_FMU, TARGET_FMU3, TARGET_JSON } Target;

typedef struct {
    const Fitted *member; /* or nullptr for all of them */
    Target target;
} ExportSettings;

[[nodiscard]] bool export_files(const Model *model, ExportSettings settings, const char *path,
                                Error *err);
