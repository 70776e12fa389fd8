/* Members as files of C, or as an FMU. */
#pragma once

#include "model/model.h"

typedef struct {
    const Fitted *member; /* or nullptr for all of them */
    bool fmu;
} ExportSettings;

[[nodiscard]] bool export_files(const Model *model, ExportSettings settings, const char *path,
                                Error *err);
