/* The forms of model that the search can enter. Each function enters those of one kind, or none if
 * the kind does not suit the problem. `hidden` states are added to the problem's own. */
#pragma once

#include "select/selection.h"

/* "network, 2 hidden states" */
const char *name_with(Selection *selection, const char *name, int hidden);

/* A `parent` is a linear candidate to set out from, or nullptr. The linear model leaves out the
 * user's terms. nullptr on failure. */
[[nodiscard]] Candidate *enter_linear(Selection *selection, int hidden, const Candidate *parent,
                                      Error *err);
/* Each open state settles to its mean. Where nothing can be forecast, this does no harm. */
[[nodiscard]] bool enter_settling(Selection *selection, Error *err);

/* With hidden states no term has a meaning of its own, so these take them all. */
[[nodiscard]] bool enter_polynomials(Selection *selection, int hidden, const Candidate *parent,
                                     Error *err);
[[nodiscard]] bool enter_shallow_network(Selection *selection, int hidden, const Candidate *parent,
                                         Error *err);
/* Terms that name no layer are tried at each, until one has done best. */
[[nodiscard]] bool enter_deep_networks(Selection *selection, int hidden, Error *err);

/* Whether there would be one hidden state for each column, which may then be its velocity. */
bool may_be_second_order(const Problem *problem, int hidden);
/* These two take the name, the kind of net and the parent from `form`. */
[[nodiscard]] bool enter_second_order(Selection *selection, Form form, Error *err);
/* A sensor may bend or fold what it reads, or feel an input at once. Here every state is hidden,
 * and the net gives the columns too. */
[[nodiscard]] bool enter_output_map(Selection *selection, int hidden, Form form, Error *err);
