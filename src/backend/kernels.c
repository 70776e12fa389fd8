/* The interpreter of programs. The build compiles this file, with the headers that it includes,
 * once for each instruction set and precision. */
#include "backend/layers.h"
#include "backend/operators.h"
#include "backend/quad.h"

#if REAL_BITS == 64
#include "backend/point.h"
#endif

INLINE void forward_over(const Program *program, const void *theta, Row *frame, int lanes,
                         int span) {
    for (const Instruction *in = program->code, *end = in + program->length; in != end; in++) {
        vec *y = vectors(frame + in->out);
        const vec *a = vectors(frame + in->a), *b = vectors(frame + in->b);
        const vec *c = vectors(frame + in->c);
        real scale = (real)in->scale, shift = (real)in->shift;
        switch (in->op) {
        case OP_NUMBER:
            EACH_VECTOR (v, span)
                y[v] = splat(shift);
            break;
        case OP_THETA:
            EACH_VECTOR (v, span)
                y[v] = splat(((const real *)theta)[in->entry]);
            break;
        case OP_AFFINE:
            EACH_VECTOR (v, span)
                y[v] = scale * a[v] + shift;
            break;
        case OP_ADD:
            EACH_VECTOR (v, span)
                y[v] = a[v] + b[v];
            break;
        case OP_SUB:
            EACH_VECTOR (v, span)
                y[v] = a[v] - b[v];
            break;
        case OP_MUL:
            EACH_VECTOR (v, span)
                y[v] = a[v] * b[v];
            break;
        case OP_MUL_ADD:
            EACH_VECTOR (v, span)
                y[v] = scale * a[v] * b[v] + c[v];
            break;
        case OP_CALL:
            network_forward(in->network, theta, frame + in->a, frame + in->b, frame + in->out,
                            program->values_only, lanes);
            break;
        case OP_TABLE:
        case OP_TABLE_SLOPE:
            EACH_VECTOR (v, lanes)
                y[v] = table_value(in, a[v]);
            break;
        default: EACH_VECTOR (v, lanes) y[v] = function_value(in->op, a[v], b[v], c[v]);
        }
    }
}

static void forward(const Program *program, const void *theta, Row *frame, int lanes) {
    if (!program->native) {
        WITH_SPAN(lanes, forward_over, program, theta, frame, lanes);
        return;
    }
    for (int lane = 0; lane < lanes; lane += QUAD)
        program->native((double *)frame + lane, frame + program->output + program->output_count,
                        theta);
}

#if REAL_BITS == 64 && VECTOR_BYTES == 32
static vec quad_call(const Instruction *in, vec a, vec b) {
    if (in->op == OP_LOGISTIC) return logistic(a);
    return in->op == OP_TABLE || in->op == OP_TABLE_SLOPE ? table_value(in, a)
                                                          : function_value(in->op, a, b, b);
}

#endif
#if REAL_BITS == 64 && VECTOR_BYTES >= 32
static double point_call(const Instruction *in, double a, double b, double *frame,
                         const double *theta) {
    if (in->op != OP_CALL && in->op != OP_CALL_SLOPES) return point_value(in, a, b, b);
    point_function(in, theta, frame, frame + in->c);
    return 0;
}
#endif

static void param_reverse(int entry, const vec *dy, const Pullback *pullback, int lanes) {
    vec sum = {};
    EACH_VECTOR (v, lanes) {
        sum += in_use(dy[v], v, lanes);
        if (pullback->jacobian) vectors(pullback->jacobian + entry)[v] += dy[v];
    }
    if (pullback->gradient) ((real *)pullback->gradient)[entry] += total(sum);
}

/* A zero adjoint passes nothing back, even through an infinite slope. */
static void function_reverse(const Instruction *in, const Row *frame, Row *adjoint, int lanes) {
    const int operands[] = {in->a, in->b, in->c};
    for (int i = 0; i < OPERANDS; i++) {
        if (in->slopes[i] == NO_ROW) continue;
        EACH_VECTOR (v, lanes) {
            vec dy = vectors(adjoint + in->out)[v];
            vectors(adjoint + operands[i])[v] +=
                only_where(dy != 0, dy * read_vectors(frame + in->slopes[i])[v]);
        }
    }
}

/* `op` is a constant, so only its own line is compiled. */
INLINE void arithmetic_reverse(Op op, const Instruction *in, const Row *frame, Row *adjoint,
                               int span) {
    const vec *seed = vectors(adjoint + in->out);
    const vec *a = read_vectors(frame + in->a), *b = read_vectors(frame + in->b);
    vec *da = vectors(adjoint + in->a), *db = vectors(adjoint + in->b),
        *dc = vectors(adjoint + in->c);
    real scale = (real)in->scale;
    EACH_VECTOR (v, span) {
        vec dy = seed[v];
        if (op == OP_AFFINE) da[v] += scale * dy;
        if (op == OP_ADD) da[v] += dy, db[v] += dy;
        if (op == OP_SUB) da[v] += dy, db[v] -= dy;
        if (op == OP_MUL_ADD) dc[v] += dy, dy *= scale;
        if (op == OP_MUL || op == OP_MUL_ADD) da[v] += dy * b[v], db[v] += dy * a[v];
    }
}

INLINE void reverse_over(const Program *program, const void *theta, const Row *frame,
                         const Pullback *pullback, int lanes, int span) {
    Row *adjoint = pullback->adjoint;
    unsigned wrt = pullback->wrt;
    for (const Instruction *first = program->code, *in = first + program->outputs_end;
         in != first;) {
        in--;
        Row *dy = adjoint + in->out;
        switch (in->varies & wrt ? in->op : OP_NUMBER) {
        case OP_NUMBER: break;
        case OP_THETA: param_reverse(in->entry, vectors(dy), pullback, lanes); break;
        case OP_AFFINE: arithmetic_reverse(OP_AFFINE, in, frame, adjoint, span); break;
        case OP_ADD: arithmetic_reverse(OP_ADD, in, frame, adjoint, span); break;
        case OP_SUB: arithmetic_reverse(OP_SUB, in, frame, adjoint, span); break;
        case OP_MUL: arithmetic_reverse(OP_MUL, in, frame, adjoint, span); break;
        case OP_MUL_ADD: arithmetic_reverse(OP_MUL_ADD, in, frame, adjoint, span); break;
        case OP_CALL:
            network_reverse(in->network, theta, frame + in->b, dy,
                            in->features_vary & wrt ? adjoint + in->a : nullptr, pullback, lanes);
            break;
        default: function_reverse(in, frame, adjoint, lanes);
        }
        /* Whole rows, as a seed may fill more lanes than are in use. */
        fill_row(dy, 0);
        for (int i = 1; in->op == OP_CALL && i < in->network->outputs; i++)
            fill_row(dy + i, 0);
    }
}

static void reverse(const Program *program, const void *theta, const Row *frame,
                    const Pullback *pullback, int lanes) {
    WITH_SPAN(lanes, reverse_over, program, theta, frame, pullback, lanes);
}

extern const Kernels JOIN(kernels_, ISA, _, 32);

const Kernels JOIN(kernels_, ISA, _,
                   REAL_BITS) = {.name = QUOTE(ISA),
                                 .lanes = LANES,
                                 .real_size = sizeof(real),
                                 .narrow = &JOIN(kernels_, ISA, _, 32),
                                 .forward = forward,
                                 .reverse = reverse,
#if REAL_BITS == 64 && VECTOR_BYTES == 32
                                 .calls = {(void (*)(void))point_call, (void (*)(void))quad_call},
#elif REAL_BITS == 64 && VECTOR_BYTES > 32
                                 .calls = {(void (*)(void))point_call},
#endif
#if REAL_BITS == 64
                                 .forward_point = forward_point,
                                 .combine = combine,
                                 .sparse_product = sparse_product,
#endif
                                 .from_doubles = from_doubles,
                                 .to_doubles = to_doubles,
                                 .fill = fill_row,
                                 .gather = gather,
                                 .add_product = add_product,
                                 .add_lane_product = add_lane_product,
                                 .sum_squares = sum_squares,
                                 .squared_norm = squared_norm,
                                 .adam = adam,
                                 .transpose = transpose,
                                 .add_gram = add_gram,
                                 .pull_misses = pull_misses,
                                 .multiply_adds = multiply_adds};
