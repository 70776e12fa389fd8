/* A program: a straight list of instructions over rows. A row holds one number for each lane, and
 * a lane is a sample, a window or a run, so an instruction's dispatch is paid once per row. */
#pragma once

#include "backend/network.h"
#include "graph/graph.h"

constexpr int ROW_BYTES = 128;
constexpr int MAX_LANES = ROW_BYTES / sizeof(float);

/* 32 lanes of float32 or 16 of float64. Only kernels look inside, so other code serves both. */
typedef struct {
    alignas(64) unsigned char bytes[ROW_BYTES];
} Row;

/* What an instruction's value depends on; the reverse pass skips what nobody asked for. */
constexpr int VARIES_WITH_STATE = 1;
constexpr int VARIES_WITH_THETA = 2;

constexpr int NO_ROW = -1;

/* out, a, b and c are rows of the frame, with these exceptions:
 *   OP_NUMBER       out = shift
 *   OP_THETA        out = theta[entry]
 *   OP_CALL         reads its features from row a on, writes from `out` on, and stores from b on
 *   OP_CALL_SLOPES  reads that store, and writes for each output its slopes by the features and,
 *                   if `entry` is not 0, by the weights; all standardised */
typedef struct {
    Op op;
    unsigned varies, features_vary;
    int out, a, b, c, entry;
    int slopes[OPERANDS]; /* the rows that hold a function's slopes by a, b and c; or NO_ROW */
    int alike;            /* in a scheduled program: how many of the next have the same op */
    double scale, shift;
    union {
        const Network *network;
        const Lookup *table;
    };
} Instruction;

/* See native.h. */
typedef void NativeCode(void *frame, void *scratch, const double *theta);

/* The code is [what no input changes | the rest of the outputs' work | the functions' slopes], and
 * a frame is [inputs | outputs | other values | networks' storage]. */
typedef struct {
    Instruction *code;
    int constants, outputs_end, length; /* where those parts of the code end */
    int inputs;
    int output, output_count;
    int values; /* all but the storage: the rows that have adjoints */
    int rows;
    int scratch;        /* rows that the reverse pass needs beside the adjoints */
    bool values_only;   /* its frames keep nothing for a reverse pass */
    NativeCode *native; /* which takes four lanes at a time; or nullptr */
} Program;

static inline int network_scratch(const Network *network) {
    return 2 * network->widest + MAX_LANES;
}
