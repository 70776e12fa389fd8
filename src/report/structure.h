/* How sure the form of the equations is, and what they conserve. */
#pragma once

#include "model/structure.h"

/* As comments, to follow the equations. */
void write_structure(Text *text, const Structure *structure);
