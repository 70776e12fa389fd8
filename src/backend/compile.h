/* A plain graph to a program. Variable i is the program's input i. */
#pragma once

#include "backend/program.h"

typedef struct {
    const Network *networks; /* by the calls' indices */
    int inputs;
    int states;      /* the first inputs, which VARIES_WITH_STATE refers to */
    bool reversible; /* the functions keep their slopes */
    bool by_weights; /* OP_CALL_SLOPES gives those too */
    /* If not nullptr, it gets the row of each root, and none is moved to an output. */
    int *rows;
} Compilation;

/* Failure shows in the arena. */
Program compile(Arena *arena, Graph *graph, Compilation settings, const int *roots, int count);

/* The same work with no reverse pass to follow: the networks share their storage, which then stays
 * in the cache. */
Program program_for_values(Arena *arena, Program program);

/* The instructions that a reverse pass from one output reaches. It uses the whole's frames. */
Program program_slice(Arena *arena, Program program, int output);
