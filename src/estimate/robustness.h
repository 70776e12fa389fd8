/* Where the equations are wrong about fast motion, one-step errors pull the params away from what
 * the slow motion shows. If they are right, every few rows give the same params as all rows do:
 * Hausman's test. The params are taken from the finest rows that coarser ones do not contradict. */
#pragma once

#include "estimate/variant.h"

/* Sets the posterior's stride, and moves it to the maximum there. Failure shows in its arena. */
void choose_stride(Posterior *posterior);

/* Refits only the noise and the disturbances. */
double fit_scatter(Posterior *posterior);
