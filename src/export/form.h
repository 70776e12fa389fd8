/* One model's equations and networks, as the functions of a `Form` in exported C. */
#pragma once

#include "backend/c_library.h"
#include "model/model.h"

/* A filter's form is that of a widened system, which nobody wrote. Its only derivatives are by its
 * states, and only implicit equations need those. */
typedef enum : int { FORM_MEMBER, FORM_FILTER, FORM_EXPLICIT_FILTER } FormKind;

/* What the shared code must have room for. `switches` counts the bounds too. */
typedef struct {
    int latents, switches, events, delays, entries;
    int band; /* of the Jacobian */
} FormSizes;

/* Every name that it defines begins with `name`, which is also that of the Form. Failure shows in
 * the text's arena. */
FormSizes write_form(Text *text, CLibrary *library, const Model *model, const char *name,
                     FormKind kind);
