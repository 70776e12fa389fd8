/* Levenberg-Marquardt in float64, over theta and every item's locals. It minimises
 *
 *     |r|^2 + v * (the priors' squared distances),
 *
 * where v is the residuals' variance times their correlation length. So the priors fade as the fit
 * improves, and stay strong when residuals run together and carry little information. */
#pragma once

#include "base/numbers.h"
#include "optimize/normal.h"
#include "optimize/tracker.h"

/* Independent normal distributions for each item's locals. Each array is (locals). */
typedef struct {
    double *centre, *precision;
    double *scale; /* a typical change, for damping */
    Bounds *bounds;
} LocalPrior;

/* A prior this much tighter holds a local in place. */
constexpr double HELD = 1e40;

typedef struct LmProblem {
    Objective *objective;
    double *unknowns; /* [the field's theta | (items, locals)] */
    const LocalPrior *prior;
    int weights; /* the leading entries of theta that are a network's */
    /* Gives the precision of the prior on each entry of theta, and its centre for those that are no
     * weights. Both may depend on theta. */
    void (*precisions)(const void *subject, const double *theta, double penalty, double *precisions,
                       double *centres);
    const void *subject;
    const double *anchors; /* the centres of the weights' prior; nullptr for zeros */
    double penalty;
    double least_variance; /* a floor under v, for the weights' prior */
    int iterations;
    bool exhaustive;  /* use every iteration, even after progress has stopped */
    bool straight;    /* no geodesic acceleration, which records a whole item */
    bool starts_held; /* the locals stay as they are */
    double overlap;   /* how many items each cell is in; 0 stands for 1 */
    double damping;   /* in and out; 0 for a fresh start */
} LmProblem;

typedef struct {
    Loss loss;
    double correlation;   /* rows that count as one independent residual */
    double variance;      /* v */
    double unknown_share; /* of the cells, the part that the unknowns could absorb */
    double residuals;     /* the cells, and those that are empty */
} Misfit;

Misfit lm_misfit(const LmProblem *problem, const double *theta, const double *locals);

/* An infinite misfit at the start ends the run at once; that is no error. */
[[nodiscard]] bool lm_train(LmProblem *problem, Misfit *misfit, Tracker *tracker);

/* The fit as a linear regression for theta: `gram` is (size, size) and includes the priors,
 * `gradient` is half that of the cost, and the locals are eliminated. False if there is none. */
bool lm_linearise(const LmProblem *problem, Arena *arena, Misfit misfit, double *gram,
                  double *gradient);
