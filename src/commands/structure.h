/* What a fit says of the form that it chose. */
#pragma once

#include "select/candidate.h"

/* For a candidate whose model has its members: records how sure its terms are and what it
 * conserves, keeps amounts positive, sets a black box against any equations, and says what it
 * found. */
[[nodiscard]] bool conclude_structure(const Partition *partition, const Candidate *chosen,
                                      Error *err);
