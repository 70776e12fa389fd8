/* What a traced fit says, beyond its weights. */
#pragma once

#include "estimate/shooting.h"

/* LM moves the hidden coordinates, so the encoder is taught the fitted states again. */
[[nodiscard]] bool refit_encoder(const Shooting *shooting, const Kernels *kernels, Random *random);

/* The params' standard errors, and the training's linearisation if it asks for one. */
[[nodiscard]] bool find_param_errors(Shooting *shooting);

/* For each rate, the share of its variance that goes when the nets are silenced. */
[[nodiscard]] bool find_net_shares(const Shooting *shooting);
