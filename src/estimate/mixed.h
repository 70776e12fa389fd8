/* Mixed effects: from a fit that pools the runs to one in which each has its own values. */
#pragma once

#include "estimate/maximum.h"

/* Each run's effects absorb some of its noise, so residuals cannot size it. Instead, a few noise
 * forms are stated with params of their own, and compared by their marginal likelihoods. */
[[nodiscard]] bool fit_mixed_effects(Arena *arena, const Estimation *given, SearchSettings settings,
                                     Maximum *maximum, Error *err);

/* Sets out from an estimate that pools the runs. Failure shows in the arena. */
Estimate unpooled(Arena *arena, const Estimation *estimation, const Estimate *pooled);
