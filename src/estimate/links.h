/* Chaos keeps a run in windows, yet each does start where the last one ended. A link says so: it is
 * a normal prior on a window's start, given the params and all earlier rows. This is a Kalman
 * filter with no disturbance that takes a window at a time, linearised about that window's fitted
 * path.
 *
 * With H the curvature of a window and its own link at their minimum, and with its end at
 * e + F ds + G dp for a change of its start and the params, the next start has
 *
 *     the mean  e + (G - F Hss^-1 Hsp) dp,  and the covariance  F Hss^-1 F'. */
#pragma once

#include "estimate/posterior.h"

/* Links the windows, and fits again. It changes nothing if the data contradict the links. */
void link_windows(Posterior *posterior);

/* The cost of one link, of p params and n states. It adds to `curvature`, unless that is nullptr.
 */
double add_link(const double *link, int p, int n, WindowTerm term, Curvature *curvature);
