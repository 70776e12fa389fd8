/* The passes that read the statements' expressions. Each passes over the other kinds. */
#pragma once

#include "language/parser.h"

[[nodiscard]] bool parse_table_statement(Parser *parser);
/* `state`, `hidden` and `param`. */
[[nodiscard]] bool parse_attributes(Parser *parser);
[[nodiscard]] bool parse_terms(Parser *parser);
/* Rates, starts, `let`, `observe`, `when` and `dose`. */
[[nodiscard]] bool parse_formula(Parser *parser);

[[nodiscard]] bool add_output(Parser *parser, const Token *place, const char *name, int value);

/* Reads a state's name, with `primes` more after it. */
[[nodiscard]] bool parse_state(Parser *parser, int primes, int *state);

/* After every column is known. */
[[nodiscard]] bool parse_noise(Parser *parser);
[[nodiscard]] bool parse_disturbance(Parser *parser);
