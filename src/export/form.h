/* One model's equations and networks, as the functions of a `Form` in exported C. */
#pragma once

#include "model/model.h"

/* Every name that it defines begins with `name`, which is also that of the Form. */
void write_form(Text *text, const Model *model, const char *name);
