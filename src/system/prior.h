/* What is believed of a param before the data. A law is a row of a table. */
#pragma once

#include "base/random.h"

constexpr int PRIOR_ARGUMENTS = 2;

/* The negative log density, its slope by the value, and the curvature that a search should assume.
 */
typedef struct {
    double cost, slope, curvature;
} PriorCost;

typedef struct {
    const char *name;
    int arguments;
    bool centred;  /* its first argument may have any sign */
    bool positive; /* it is for values above 0 */
    PriorCost (*cost)(double value, const double *arguments);
    /* A likely value, for a search to start from; or nullptr. */
    double (*likely)(Random *random, const double *arguments);
} PriorLaw;

/* Ends with one that has no name. */
extern const PriorLaw PRIOR_LAWS[];

typedef struct {
    const PriorLaw *law; /* nullptr for none */
    double arguments[PRIOR_ARGUMENTS];
} Prior;
