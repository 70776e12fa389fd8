#include "backend/quad.h"

#include "backend/arithmetic.h"

[[gnu::noinline]] static void apply_function(const Instruction *in, const double *theta,
                                             Quad *frame) {
    for (int lane = 0; lane < QUAD; lane++) {
        double a = frame[in->a][lane], *y = (double *)(frame + in->out) + lane;
        switch (in->op) {
        case OP_NUMBER: *y = in->shift; break;
        case OP_THETA: *y = theta[in->entry]; break;
        default: *y = point_value(in, a, frame[in->b][lane], frame[in->c][lane]);
        }
    }
}

WIDE static void run(const Instruction *in, const Instruction *end, const double *theta,
                     Quad *frame) {
    while (in != end) {
        const Instruction *last = in + in->alike;
        switch (in->op) {
            ARITHMETIC_CASES(in, last, frame, PRODUCT_PLUS)
        case OP_IF:
            for (; in <= last; in++)
                frame[in->out] = QUAD_PICK(frame[in->a] != 0, frame[in->b], frame[in->c]);
            break;
        default: apply_function(in++, theta, frame);
        }
    }
}

void forward_quads(const Program *program, int from, int to, const double *theta, Quad *frame) {
    run(program->code + from, program->code + to, theta, frame);
}
