/* One model's equations and networks, as the functions of a `Form` in exported C. */
#pragma once

#include "backend/c_library.h"
#include "model/model.h"

/* Every name that it defines begins with `name`, which is also that of the Form. Returns the number
 * of its switches, with the bounds. `tangent` adds the directional derivatives. Failure shows in
 * the text's arena. */
int write_form(Text *text, CLibrary *library, const Model *model, const char *name, bool tangent);
