/* A model's programs over lanes. The inputs of each begin with the point, which is
 * [latents | t | inputs]. Failure shows in the arena. */
#pragma once

#include "backend/compile.h"
#include "integrate/tableau.h"

/* One Runge-Kutta step, so that the kernels' reverse pass gives its derivatives. Over it an input
 * is u + c1 s + c2 s^2 + c3 s^3 for s in [0, 1]. A switch is not located, and a bound bends the
 * step. A model's observer corrects the states first, by the targets whose gates are not 0.
 *
 * [point | h | each input's c, as many as its degree | with an observer: targets | gates] -> the
 * next latents */
Program compile_step(Arena *arena, const Model *model, const Tableau *tableau);

/* The model's own step as native code; its `native` is nullptr if that cannot be, or would not pay.
 * Unless `size` is NONE, the next latents are followed by their slopes: (latents, size + latents)
 * by the first `size` entries of theta and then zeros, and (latents, latents) by the latents. */
Program compile_native_step(Arena *arena, const Model *model, const Kernels *kernels, int size);

/* [point | targets | weights] -> [(outputs - targets) * weights | outputs] */
Program compile_observation(Arena *arena, const Model *model);

/* [point | targets] -> (rates - targets) / their scales */
Program compile_rate_errors(Arena *arena, const Model *model);

/* [point | first] -> latents: where `first` is 1, the `start` lines replace the given states.
 * With the encoder, [point | first | gates | features]: it first adds gate * its output. */
Program compile_start(Arena *arena, const Model *model, bool encoded);

/* [point | first | gates | features | targets] -> (encoded latents - targets) / their scales */
Program compile_start_errors(Arena *arena, const Model *model);

/* The inputs of the encoded start program. */
int encoded_start_rows(const Model *model);

/* From a point to (outputs, NOISE_PARAMETERS): each prediction, and its stated law's arguments. */
Program compile_noise(Arena *arena, const Model *model);
