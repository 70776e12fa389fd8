/* What an FMU says of its variables: modelDescription.xml, and the same facts for its wrapper. */
#pragma once

#include "export/source.h"

typedef struct {
    const char *xml;
    const char *constants; /* C */
    const char *build;     /* buildDescription.xml, for version 3 */
} Description;

[[nodiscard]] bool fmu_describe(Arena *arena, Bundle bundle, const char *guid, int switches,
                                Description *description, Error *err);
