/* Users' text and numbers as they may stand in C. */
#pragma once

#include "base/text.h"

/* Letters, digits and underscores. Different names may give the same one. */
const char *c_identifier(Arena *arena, const char *name);
/* In quotes, in ASCII. */
const char *c_string(Arena *arena, const char *text);
/* Text that cannot end its comment, begin another, or join two lines. Later lines get " * ". */
const char *c_comment(Arena *arena, const char *text);
/* A double that reads back exactly. */
Phrase c_number(double value);

/* "{1.0, 2.0}", in lines; "{0}" for none. */
void c_add_numbers(Text *text, const double *values, size_t count);

/* The definition of a static array of them. */
void c_add_array(Text *text, const char *name, const double *values, size_t count);

const char *upper_case(Arena *arena, const char *text);
