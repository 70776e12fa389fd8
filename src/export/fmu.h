/* An FMI 2.0 archive: the exported C, a wrapper, and a binary that the host's compiler builds. */
#pragma once

#include "export/source.h"

[[nodiscard]] bool fmu_save(Bundle bundle, const char *path, Error *err);
