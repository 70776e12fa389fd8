/* The reasons not to trust a fit of equations, as sentences, with the gravest first. */
#pragma once

#include "infer/profile.h"

/* `system` is the user's, whose params are the first of the uncertainty's. Failure shows in the
 * arena. */
Names find_warnings(Arena *arena, const System *system, const Maximum *maximum,
                    const Uncertainty *uncertainty, const Profiles *profiles);
