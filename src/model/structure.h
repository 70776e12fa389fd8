/* What a fit found out about the form of its equations. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *param; /* a found term's coefficient */
    double share;      /* of bootstrap refits that choose the term */
} TermShare;

/* Another formula that the data cannot reject. */
typedef struct {
    const char *equations; /* the statements that differ, on one line */
    double odds;           /* of it against the chosen one */
} Rival;

typedef struct {
    TermShare *terms;
    Rival *rivals;
    int term_count, rival_count;
    Names conserved; /* expressions that stay constant along every path */
} Structure;
