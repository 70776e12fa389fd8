/* Gives registers to the values of straight code. When none is free, the value that is next wanted
 * last gives its own up (Belady). */
#pragma once

#include "backend/assembler.h"
#include "base/arena.h"

constexpr int NO_VALUE = -1;

/* out = op(in[0], in[1]), with in[2] as the addend or the mask. A load copies in[0]. Each value is
 * made once. */
typedef struct {
    MachineOp op;
    int out, in[3];
    const void *argument;
} Operation;

typedef struct {
    Operand
        home; /* its place in memory; in the region IN_REGISTER, it is lent scratch if need be */
    bool at_home; /* at the start */
    bool kept;    /* it must be at home at the end */
} Value;

typedef struct {
    Operation *operations;
    Value *values;
    int operation_count, value_count;
    bool wide;
} Listing;

/* Returns the code, and how many places of scratch it needs. Failure shows in the arena. */
Assembly allocate_registers(Arena *arena, const Listing *listing, int *scratch);
