/* What to try next is a table of edits, from the cheapest down. The first edit that makes a new
 * candidate is applied, its candidates race, and the table is read again from the top. The search
 * ends when no edit is left, or when the leader leaves nothing to find. */
#pragma once

#include "select/selection.h"

[[nodiscard]] bool search(Selection *selection, Error *err);
