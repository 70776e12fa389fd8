/* The parts of exported code that are the same for every model. */
#pragma once

#include "base/text.h"

extern const char MODEL_SOURCE[], MODEL_HEADER[], FMU_SOURCE[];
extern const char FMI2_SOURCE[], FMI2_HEADER[], FMI3_SOURCE[], FMI3_HEADER[];

/* Adds a template. "model_" and "MODEL_" become the prefix, and the line that is
 * @WORD@, if there is one, becomes `filling`. */
void c_add_template(Text *text, const char *template, const char *prefix, const char *filling);
