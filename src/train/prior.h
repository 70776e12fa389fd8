/* What is believed before the residuals are seen: independent normal distributions. */
#pragma once

#include "model/model.h"

/* For every window's start. */
typedef struct {
    double centre[MAX_STATES], precision[MAX_STATES];
    double scale[MAX_STATES]; /* a typical change, for damping */
    Bounds bounds[MAX_STATES];
} StartPrior;

/* About the member's training states, with spreads `looseness` times theirs. A per-run state keeps
 * its own spread: that is what shrinks it. */
StartPrior start_prior(const Model *model, const Member *member, double looseness);

/* The precision of each of the field's entries in theta. Weights get
 * `penalty`. Those of a term that is offered to all layers get a group penalty, which at these
 * weights acts like this precision, and which drives an unhelpful layer's weights to zero. */
void field_precisions(const Model *model, const double *theta, double penalty, double *precisions);
