/* The parts of exported code that are the same for every model. */
#pragma once

#include "base/text.h"

/* A source is the first, one of the two steppers, and the fourth. */
extern const char MODEL_SOURCE[], CONTROLLED_SOURCE[], FIXED_SOURCE[], RUN_SOURCE[];
extern const char HEADER_FRAME[], MODEL_HEADER[], FILTER_SOURCE[], FILTER_HEADER[], FMU_SOURCE[];
extern const char FMI2_SOURCE[], FMI2_HEADER[], FMI3_SOURCE[], FMI3_HEADER[];

/* Adds a template. "model_" and "MODEL_" become the prefix, and the line that is
 * @WORD@, if there is one, becomes `filling`. */
void c_add_template(Text *text, const char *template, const char *prefix, const char *filling);
