/* Chooses what, beside white sensor noise, pushes a system off its equations: white noise on the
 * rates, loads that drift, or sensor errors that do. Each is fitted by the prediction-error method,
 * and whatever does not earn its price is dropped. */
#pragma once

#include "estimate/maximum.h"

/* A `noise` line says all that there is to say of its column. */
bool may_choose_disturbances(const System *system);

constexpr int MOST_CONTENDERS = 6;

/* A variant has an infinite cost if its filter did not stay finite. */
typedef struct {
    Variant *all[MOST_CONTENDERS]; /* with nullptr for those that were not tried */
    Variant *best;
} Contenders;

/* `from` has the given params first, and the rows to judge by. If the given system states its own
 * disturbances, only they are fitted. */
[[nodiscard]] bool choose_disturbances(Arena *arena, const Estimation *given, const Estimate *from,
                                       SearchSettings settings, Contenders *contenders, Error *err);

/* The criterion of an undisturbed fit, with its starts integrated out as a filter's are. */
double undisturbed_criterion(Posterior *posterior);
