/* The interpreter of programs. The build compiles this file, with the headers that it includes,
 * once for each instruction set and precision. */
#include "kernels/network.h"
#include "kernels/operators.h"

static void forward(const Program *program, const void *theta, Row *frame, int lanes) {
    for (const Instruction *in = program->code, *end = in + program->length; in != end; in++) {
        vec *y = vectors(frame + in->out);
        const vec *a = vectors(frame + in->a), *b = vectors(frame + in->b);
        const vec *c = vectors(frame + in->c);
        real scale = (real)in->scale, shift = (real)in->shift;
        switch (in->op) {
        case OP_NUMBER:
            EACH_VECTOR (v, lanes)
                y[v] = splat(shift);
            break;
        case OP_PARAM:
            EACH_VECTOR (v, lanes)
                y[v] = splat(((const real *)theta)[in->entry]);
            break;
        case OP_AFFINE:
            EACH_VECTOR (v, lanes)
                y[v] = scale * a[v] + shift;
            break;
        case OP_ADD:
            EACH_VECTOR (v, lanes)
                y[v] = a[v] + b[v];
            break;
        case OP_SUB:
            EACH_VECTOR (v, lanes)
                y[v] = a[v] - b[v];
            break;
        case OP_MUL:
            EACH_VECTOR (v, lanes)
                y[v] = a[v] * b[v];
            break;
        case OP_MUL_ADD:
            EACH_VECTOR (v, lanes)
                y[v] = a[v] * b[v] + c[v];
            break;
        case OP_NET:
            network_forward(in->network, theta, frame + in->a, frame + in->b, frame + in->out,
                            lanes);
            break;
        default: EACH_VECTOR (v, lanes) y[v] = function_value(in->op, a[v], b[v]);
        }
    }
}

static void param_reverse(int entry, const vec *dy, const Pullback *pullback, int lanes) {

    vec sum = {0};
    EACH_VECTOR (v, lanes) {
        sum += in_use(dy[v], v, lanes);
        if (pullback->jacobian) vectors(pullback->jacobian + entry)[v] += dy[v];
    }
    if (pullback->gradient) ((real *)pullback->gradient)[entry] += total(sum);
}

/* A zero adjoint passes nothing back, even through an infinite slope. */
static void function_reverse(const Instruction *in, const Row *frame, Row *adjoint, int lanes) {
    EACH_VECTOR (v, lanes) {
        vec dy = vectors(adjoint + in->out)[v];
        Slopes slopes =
            function_slopes(in->op, read_vectors(frame + in->a)[v], read_vectors(frame + in->b)[v],
                            read_vectors(frame + in->out)[v]);
        vectors(adjoint + in->a)[v] += only_where(dy != 0, dy * slopes.a);
        if (op_operands(in->op) == 2)
            vectors(adjoint + in->b)[v] += only_where(dy != 0, dy * slopes.b);
    }
}

INLINE void instruction_reverse(const Instruction *in, const real *theta, const Row *frame,
                                const Pullback *pullback, int lanes) {
    Row *adjoint = pullback->adjoint;
    const vec *dy = vectors(adjoint + in->out);
    const vec *a = read_vectors(frame + in->a), *b = read_vectors(frame + in->b);
    vec *da = vectors(adjoint + in->a), *db = vectors(adjoint + (in->op == OP_NET ? 0 : in->b));
    vec *dc = vectors(adjoint + in->c);
    switch (in->op) {
    case OP_PARAM: param_reverse(in->entry, dy, pullback, lanes); break;
    case OP_AFFINE:
        EACH_VECTOR (v, lanes)
            da[v] += (real)in->scale * dy[v];
        break;
    case OP_ADD:
        EACH_VECTOR (v, lanes)
            da[v] += dy[v], db[v] += dy[v];
        break;
    case OP_SUB:
        EACH_VECTOR (v, lanes)
            da[v] += dy[v], db[v] -= dy[v];
        break;
    case OP_MUL_ADD: EACH_VECTOR (v, lanes) dc[v] += dy[v]; /* fall through */
    case OP_MUL:
        EACH_VECTOR (v, lanes)
            da[v] += dy[v] * b[v], db[v] += dy[v] * a[v];
        break;
    case OP_NET:
        network_reverse(in->network, theta, frame + in->b, adjoint + in->out,
                        in->features_vary & pullback->wrt ? adjoint + in->a : NULL, pullback,
                        lanes);
        break;
    default: function_reverse(in, frame, adjoint, lanes);
    }
}

static void reverse(const Program *program, const void *theta, const Row *frame,
                    const Pullback *pullback, int lanes) {
    for (const Instruction *in = program->code + program->length; in != program->code;) {
        in--;
        if (in->varies & pullback->wrt) instruction_reverse(in, theta, frame, pullback, lanes);
        /* Whole rows, as a seed may fill more lanes than are in use. */
        for (int i = 0; i < (in->op == OP_NET ? in->network->outputs : 1); i++)
            fill_row(pullback->adjoint + in->out + i, 0);
    }
}

const Kernels JOIN(kernels_, ISA, _, REAL_BITS) = {.name = QUOTE(ISA),
                                                   .lanes = LANES,
                                                   .real_size = sizeof(real),
                                                   .forward = forward,
                                                   .reverse = reverse,
                                                   .from_doubles = from_doubles,
                                                   .to_doubles = to_doubles,
                                                   .fill = fill_row,
                                                   .gather = gather,
                                                   .add_product = add_product,
                                                   .sum_squares = sum_squares,
                                                   .squared_norm = squared_norm,
                                                   .adam = adam,
                                                   .transpose = transpose,
                                                   .add_gram = add_gram,
                                                   .multiply_adds = multiply_adds};
