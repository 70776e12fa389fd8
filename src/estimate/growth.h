/* A trained shallow network inside a larger one, which then begins as the same model. */
#pragma once

#include "model/model.h"

/* `to` has at least the states and the units of `from`, and both take a state space. The new
 * states' rates and the new units are left as they are. */
void member_grow(Fitted from, const Model *model, Member *to);
