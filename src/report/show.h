/* A model in words: its equations in the user's units, with what the fit found. */
#pragma once

#include "model/model.h"

/* Equation text; everything that is not an equation is a comment. */
const char *show_text(Arena *arena, const Model *model, const Member *member, Error *err);

/* The equations alone, with their constants' intervals. */
const char *show_equations(Arena *arena, const Model *model, const Member *member, Error *err);

bool show_json(const Model *model, const Member *member, FILE *stream, Error *err);
