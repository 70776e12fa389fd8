/* A model in words: its equations in the user's units, with what the fit found. */
#pragma once

#include "model/model.h"

/* Equation text; everything that is not an equation is a comment. */
[[nodiscard]] bool show_text(Fitted fitted, FILE *stream, Error *err);

/* The equations alone, with their constants' intervals. */
[[nodiscard]] const char *show_equations(Arena *arena, const Model *model, const Member *member,
                                         Error *err);

[[nodiscard]] bool show_json(Fitted fitted, FILE *stream, Error *err);
