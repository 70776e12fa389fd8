/* What the header of exported C says of the model: its sizes, and its variables' names. */
#pragma once

#include "export/bundle.h"

typedef struct {
    Names states, inputs, outputs, doses, params;
} Variables;

Variables variables_of(Arena *arena, Bundle bundle);
const char *header_sizes(Arena *arena, Bundle bundle, Variables variables);

/* The macro `what` for their number, and a comment for each as an entry of `array`. */
void write_size(Text *text, Bundle bundle, const char *what, const char *array, Names names);
