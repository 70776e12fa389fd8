/* An analysis as text, and as JSON. */
#pragma once

#include "analyze/analysis.h"

#include <stdio.h>

void analysis_print(const Analysis *analysis, FILE *stream);
[[nodiscard]] bool analysis_print_json(const Analysis *analysis, FILE *stream, Error *err);

/* ---- What those and the report share ---- */

/* A, B, C or D within the Jacobian of [rates | outputs] by [latents | t | inputs]. */
typedef struct {
    const char *name;
    int first_row, rows, first_column, columns;
} Block;

constexpr int BLOCKS = 4;
Block block_at(const Dynamics *dynamics, int index);
const Quantity *block_row(const Analysis *analysis, Block block, int row);

/* With its spread in brackets, if it has one. */
Phrase quantity_text(Quantity quantity, int digits);
/* The overshoot is in per cent. */
Quantity readable_trait(const Response *response, Trait trait);
