/* Laws: the functions beside powers that a term may have as factors. Each is a small expression in
 * one or two variables, with inner constants. */
#pragma once

#include "discover/tabulate.h"
#include "system/system.h"

constexpr int LAW_CONSTANTS = 3;

/* A law at some variables. Factors that are equal share their constants. */
typedef struct {
    int law, x, y; /* `y` is `x` where the law has one variable */
    double constants[LAW_CONSTANTS];
    /* In size: anything steeper is a jump, as far as the data can say. One that is there is held.
     */
    double limits[LAW_CONSTANTS];
} Factor;

typedef struct {
    int node;
    int variables, constant_count;
    int params[LAW_CONSTANTS];

    bool periodic;
    double surprise;  /* minus the logarithm of its prior probability */
    Tabulator values; /* and their slopes by the constants, which are theta */
} Law;

typedef struct {
    System system; /* which holds them as definitions */
    Law *at;
    int count;
} Laws;

/* They serve one thread. */
[[nodiscard]] bool laws_make(Arena *arena, const Kernels *kernels, Laws *laws, Error *err);

bool law_suits(int law, const Moments *x, const Moments *y);
/* Sets the factor's constants to the `index`th point of a grid that covers its likely shapes. False
 * past the last. */
bool law_start(const Laws *laws, Factor *factor, const Moments *x, const Moments *y, int index);
/* sin(frequency x + phase) */
Factor laws_wave(int variable, double frequency, double phase);
/* Moves a constant by about `step`, within its bounds and its limit. */
void law_move(const Laws *laws, Factor *factor, int constant, double step);

static inline const Param *law_constant(const Laws *laws, int law, int constant) {
    return laws->system.params + laws->at[law].params[constant];
}

/* `table` is (1 + LAW_CONSTANTS, points): the values, and their slopes by each constant. */
void law_tabulate(const Laws *laws, const Factor *factor, const double *x, const double *y,
                  size_t points, double *table);

/* As a node of `system`, given those of its variables and constants. */
int law_write(const Laws *laws, int law, System *system, const int variables[2],
              const int *constants);
