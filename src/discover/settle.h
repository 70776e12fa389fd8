/* Fits a formula's constants, the path and the sizes of both noises together, by an iterated Kalman
 * smoother. Where the formula is right, the process noise dies out, and this is then the maximum
 * likelihood fit of its trajectories. */
#pragma once

#include "discover/collocation.h"

/* Through the data and any `hidden` values, which are (the series' rows, latents); and with process
 * noise that could explain any motion. Failure shows in the arena. */
Path path_new(Arena *arena, const Mesh *mesh, const Model *model, const double *hidden);
Path path_clone(Arena *arena, const Path *path);
void path_copy(Path *to, const Path *from);

/* Returns -2 log of the scope's likelihood, and a price for each process noise that lives; or
 * infinity. The collocation is left linearised there. Lack of memory shows in its arena. */
double settle(Collocation *collocation, Formula *formula, Path *path, Scope scope);
