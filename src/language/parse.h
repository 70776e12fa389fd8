/* Equation text to a system. */
#pragma once

#include "language/lexer.h"
#include "system/system.h"

constexpr int MAX_EQUATION_BYTES = 4 << 20;
constexpr int MAX_NESTING = 256;
constexpr int MAX_NAMES = 1 << 14;
constexpr int MAX_TABLE_POINTS = 50'000;

/* Names to declare beside the text's own. */
typedef struct {
    Names measured, inputs;
    int hidden;
} Declarations;

/* The system is complete. */
[[nodiscard]] bool system_parse(Arena *arena, const Source *sources, int count, Declarations extra,
                                System *system, Error *err);

/* Columns that equations name, with the places that they do. */
typedef struct {
    Names names;
    const Token **places;
} NamedColumns;

/* What the text declares, found without reading its expressions. */
typedef struct {
    Names all;
    NamedColumns outputs, inputs, doses, groups;
} Declared;

[[nodiscard]] bool find_declared(Arena *arena, const Source *sources, int count, Declared *declared,
                                 Error *err);
