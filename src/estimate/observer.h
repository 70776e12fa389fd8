/* The prediction-error method, in its innovations form. At each row an observer corrects the
 * states,
 *
 *     x += K (y - prediction),
 *
 * and the gains K are fitted with the weights. The residuals are then errors of one step. They do
 * not hold the disturbances that came before, so feedback cannot bias the fit; and they do not grow
 * in an unstable or chaotic system. */
#pragma once

#include "estimate/train.h"

/* Goes on from the member's weights, and from its gains if it has any. Only those two and its step
 * change: its other facts are of free runs. */
[[nodiscard]] bool fit_prediction_errors(const Training *training, Member *member, Job *job);
