/* The laps of a selection's new candidates: a short training of each try on the first fold, and
 * then the best try in full on two folds, and on the rest. */
#pragma once

#include "select/selection.h"

[[nodiscard]] bool race(Selection *selection, const char *stage, Error *err);
