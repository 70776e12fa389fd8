/* Every kernel, in every instruction set and precision that this processor runs, against a plain
 * twin and against finite differences of that twin. */
#include "backend/compile.h"
#include "backend/mapping.h"
#include "base/random.h"

#include "check.h"

static Arena arena;
static Random draws;

static const Kernels *kernels_at(int index) {
    KernelSet set;
    return !kernels_available(index / 2, &set) ? nullptr : index % 2 ? set.f64 : set.f32;
}

#define EACH_KERNELS(k) for (int index_ = 0; ((k) = kernels_at(index_)); index_++)

static double tolerance(const Kernels *k, double single, double twice) {
    return k->real_size == sizeof(float) ? single : twice;
}

/* Values that float32 holds exactly. */
static double *random_values(size_t count, double low, double high) {
    double *values = NEW(&arena, double, count + MAX_LANES);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_between(&draws, low, high);
    return values;
}

static Row *packed(const Kernels *k, const double *values, size_t count, size_t rows) {
    Row *reals = NEW(&arena, Row, rows + rows_for(k, count) + 2);
    k->from_doubles(reals, values, count);
    return reals;
}

static double entry(const Kernels *k, const void *reals, size_t index) {
    double value;
    k->to_doubles(&value, (const char *)reals + index * k->real_size, 1);
    return value;
}

static double plain_activation(Activation activation, double z) {
    return activation == ACTIVATION_RELU   ? fmax(z, 0)
           : activation == ACTIVATION_TANH ? tanh(z)
                                           : z / (1 + exp(-z));
}

constexpr int WIDEST = 80;
constexpr int FEATURES = 3;

/* The sum of seeds * outputs for one lane, whose values are `stride` apart. */
static double plain_network(const Network *network, const double *theta, const double *features,
                            const double *seeds, int stride) {
    double x[WIDEST] = {}, y[WIDEST] = {}, sum = 0;
    for (const Layer *layer = network->layers; layer != network->layers + network->layer_count;
         layer++) {
        const double *w = theta + layer->weights;
        for (int i = 0; i < layer->joined_count; i++)
            x[layer->inputs - layer->joined_count + i] = features[layer->joined[i] * stride];
        for (int o = 0; o < layer->outputs; o++) {
            y[o] = w[layer->inputs * layer->outputs + o];
            for (int i = 0; i < layer->inputs; i++)
                y[o] += w[i * layer->outputs + o] * x[i];
        }
        for (int o = 0; o < layer->outputs; o++)
            x[o] = plain_activation(network->activation, y[o]);
    }
    for (int o = 0; o < network->outputs; o++)
        sum += seeds[o * stride] * y[o];
    return sum;
}

static double plain_slope(const Network *network, double *theta, double *features,
                          const double *seeds, int stride, double *moved) {
    double kept = *moved, step = 1e-7;
    *moved = kept + step;
    double above = plain_network(network, theta, features, seeds, stride);
    *moved = kept - step;
    double below = plain_network(network, theta, features, seeds, stride);
    *moved = kept;
    return (above - below) / (2 * step);
}

/* Its features are the first variables. */
static void call_network(Graph *graph, const Network *network, int *outputs) {
    int features[FEATURES];
    for (int i = 0; i < FEATURES; i++)
        features[i] = graph_leaf(graph, OP_VARIABLE, i);
    int call = graph_indexed(graph, OP_CALL, graph_list(graph, features, FEATURES), 0);
    for (int o = 0; o < network->outputs; o++)
        outputs[o] = graph_indexed(graph, OP_OUTPUT, call, o);
}

static Program network_program(const Network *network) {
    Graph graph = graph_new(&arena);
    int outputs[WIDEST];
    call_network(&graph, network, outputs);
    return compile(&arena, &graph, (Compilation){network, FEATURES, FEATURES, .reversible = true},
                   outputs, network->outputs);
}

/* With a direction for each entry of theta. */
static Evaluator evaluator_of(const Kernels *k, const Network *network, double *point,
                              const double *theta, int size) {
    int *columns = NEW(&arena, int, size);
    for (int p = 0; p < size; p++)
        columns[p] = p;
    return (Evaluator){graph_new(&arena),
                       network,
                       k,
                       point,
                       FEATURES,
                       FEATURES,
                       FEATURES,
                       theta,
                       .directions = {size, columns}};
}

static void check_network_at_a_point(const Kernels *k, NetworkShape shape) {
    int size = 0;
    Network network = network_lay_out(&arena, shape, &size);
    double *theta = random_values(size, -0.4, 0.4), *features = random_values(FEATURES, -2, 2);
    double values[WIDEST], jacobian[WIDEST * FEATURES],
        *tangents = NEW(&arena, double, shape.outputs *size);
    Evaluator evaluator = evaluator_of(k, &network, features, theta, size);
    Mapping mapping = mapping_new(&evaluator, shape.outputs);
    call_network(&evaluator.graph, &network, mapping.roots);
    mapping_linearise(&mapping, values, true);
    mapping_dense_jacobian(&mapping, jacobian);
    mapping_tangents(&mapping, nullptr, nullptr, tangents);
    for (int o = 0; o < shape.outputs; o++) {
        double seeds[WIDEST] = {};
        seeds[o] = 1;
        assert_close(values[o], plain_network(&network, theta, features, seeds, 1), 1e-12);
        for (int i = 0; i < FEATURES; i++)
            assert_close(jacobian[o * FEATURES + i],
                         plain_slope(&network, theta, features, seeds, 1, features + i), 1e-6);
        for (int p = size - 1 - o; p >= 0; p -= size / 40 + 1)
            assert_close(tangents[o * size + p],
                         plain_slope(&network, theta, features, seeds, 1, theta + p), 1e-6);
    }
    arena_free(&arena);
}

static void check_network(const Kernels *k, NetworkShape shape, int lanes) {
    int size = 0, stride = k->lanes;
    Network network = network_lay_out(&arena, shape, &size);
    Program program = network_program(&network);
    double *theta = random_values(size, -0.4, 0.4),
           *features = random_values(FEATURES * stride, -2, 2);
    double *seeds = random_values(shape.outputs * stride, -1, 1), close = tolerance(k, 2e-4, 1e-6);
    Row *weights = packed(k, theta, size, 0),
        *frame = packed(k, features, FEATURES * stride, program.rows);
    Pullback pullback = {NEW(&arena, Row, program.values), NEW(&arena, Row, program.scratch),
                         VARIES_WITH_STATE | VARIES_WITH_THETA, NEW(&arena, Row, size),
                         NEW(&arena, Row, size)};
    k->forward(&program, weights, frame, lanes);
    k->from_doubles(pullback.adjoint + program.output, seeds, shape.outputs * stride);
    k->reverse(&program, weights, frame, &pullback, lanes);

    for (int lane = 0; lane < lanes; lane++) {
        double sum = 0;
        for (int o = 0; o < shape.outputs; o++)
            sum += seeds[o * stride + lane] * entry(k, frame + program.output + o, lane);
        assert_close(sum, plain_network(&network, theta, features + lane, seeds + lane, stride),
                     tolerance(k, 1e-4, 1e-12));
    }
    int lane = lanes - 1;
    for (int i = 0; i < FEATURES; i++)
        assert_close(entry(k, pullback.adjoint + i, lane),
                     plain_slope(&network, theta, features + lane, seeds + lane, stride,
                                 features + i * stride + lane),
                     close);
    for (int p = 0; p < size; p++) {
        double sum = 0;
        for (int l = 0; l < lanes; l++)
            sum += entry(k, pullback.jacobian + p, l);
        assert_close(entry(k, pullback.gradient, p), sum, close);
        if (p % (size / 40 + 1) == 0 || p > size - 4)
            assert_close(
                entry(k, pullback.jacobian + p, lane),
                plain_slope(&network, theta, features + lane, seeds + lane, stride, theta + p),
                close);
    }
    assert_close(entry(k, pullback.gradient, size), 0, 0);
    arena_free(&arena);
}

TEST(networks_match_their_twin_and_its_finite_differences) {
    static const int WIDTHS[][3] = {{1, 1, 1}, {33, 65, 1}, {65, 1, 33}, {32, 64, 32}, {7, 9, 12}};
    const Kernels *k;
    EACH_KERNELS(k)
    for (int activation = 0; activation < 3; activation++)
        for (int w = 0; w < COUNT_OF(WIDTHS); w++)
            for (int layer = 1; layer <= 3; layer++) {
                const unsigned joins[FEATURES] = {1, w % 2 ? 1 : 9, 1U << layer};
                int outputs = (int[]){1, 3, 4, 2, 19}[(w + layer) % 5];
                NetworkShape shape = {WIDTHS[w], 3,        (Activation)activation,
                                      joins,     FEATURES, outputs};
                check_network(k, shape,
                              (int[]){k->lanes, 1, k->lanes - 3}[(layer + activation) % 3]);
                if (k->real_size == sizeof(double)) check_network_at_a_point(k, shape);
            }
}

static const Lookup TABLE = {"table", (double[]){-0.7, -0.2, 0.5, 0.8}, (double[]){1, 3, -1, 0}, 4};

/* The last two are what the compiler fuses. An `if` reads step(a), so that both its sides occur. */
static double plain_op(Op op, const double *x) {
    switch (op) {
    case OP_IF: return x[0] >= 0 ? x[1] : x[2];
    case OP_TABLE:
    case OP_TABLE_SLOPE: return lookup_value(&TABLE, op, x[0]);
    case OP_AFFINE: return 3 * x[0] - 1;
    case OP_MUL_ADD: return x[2] - x[0] * x[1];
    default: return op_value(op, x[0], x[1], x[2]);
    }
}

static int operator_node(Graph *graph, Op op) {
    int a = graph_leaf(graph, OP_VARIABLE, 0), b = graph_leaf(graph, OP_VARIABLE, 1),
        c = graph_leaf(graph, OP_VARIABLE, 2);
    graph->tables = &TABLE;
    switch (op) {
    case OP_IF: return graph_if(graph, graph_unary(graph, OP_STEP, a), b, c);
    case OP_TABLE:
    case OP_TABLE_SLOPE: return graph_indexed(graph, op, a, 0);
    case OP_AFFINE: return graph_affine(graph, 3, a, -1);
    case OP_MUL_ADD: return graph_sub(graph, c, graph_mul(graph, a, b));
    default:
        return op <= OP_ATAN2 || op == OP_CONFINE ? graph_binary(graph, op, a, b)
                                                  : graph_unary(graph, op, a);
    }
}

static double plain_op_slope(Op op, const double *x, int operand) {
    double above[OPERANDS], below[OPERANDS], step = 1e-7;
    for (int i = 0; i < OPERANDS; i++)
        above[i] = x[i] + step * (i == operand), below[i] = x[i] - step * (i == operand);
    return (plain_op(op, above) - plain_op(op, below)) / (2 * step);
}

/* The interpreter for one point, which runs the graph's own derivatives. */
static void check_operator_at_a_point(const Kernels *k, Op op, double *x) {
    Evaluator evaluator = evaluator_of(k, nullptr, x, nullptr, 0);
    Mapping mapping = mapping_new(&evaluator, 1);
    double value, slopes[OPERANDS];
    *mapping.roots = operator_node(&evaluator.graph, op);
    mapping_values(&mapping, &value);
    assert_close(value, plain_op(op, x), 1e-14);
    mapping_linearise(&mapping, &value, false);
    mapping_dense_jacobian(&mapping, slopes);
    for (int i = 0; i < OPERANDS; i++)
        assert_close(slopes[i], plain_op_slope(op, x, i), 1e-6);
}

static void check_operator(const Kernels *k, Op op) {
    Graph graph = graph_new(&arena);
    int root = operator_node(&graph, op), n = k->lanes;
    Program program = compile(
        &arena, &graph, (Compilation){nullptr, OPERANDS, OPERANDS, .reversible = true}, &root, 1);
    bool positive = op == OP_SQRT || op == OP_LOG || op == OP_POW || op == OP_CONFINE;
    double *x = random_values(OPERANDS * n, 0.1, 0.9);
    for (int i = 0; i < OPERANDS * n; i++)
        if (i % 3 == 0 && (!positive || i >= n)) x[i] = -x[i];
    Row *frame = packed(k, x, OPERANDS * n, program.rows);
    Pullback pullback = {.adjoint = NEW(&arena, Row, program.values), .wrt = VARIES_WITH_STATE};
    k->forward(&program, nullptr, frame, n);
    k->fill(pullback.adjoint + program.output, 1);
    k->reverse(&program, nullptr, frame, &pullback, n);
    for (int lane = 0; lane < n; lane++) {
        double own[] = {x[lane], x[n + lane], x[2 * n + lane]};
        assert_close(entry(k, frame + program.output, lane), plain_op(op, own),
                     tolerance(k, 1e-5, 1e-14));
        for (int i = 0; i < OPERANDS; i++)
            assert_close(entry(k, pullback.adjoint + i, lane), plain_op_slope(op, own, i),
                         tolerance(k, 1e-4, 1e-6));
        assert_close(entry(k, pullback.adjoint + program.output, lane), 0, 0);
        if (k->real_size == sizeof(double)) check_operator_at_a_point(k, op, own);
    }
    arena_free(&arena);
}

TEST(every_operator_matches_its_twin_and_its_finite_differences) {
    const Kernels *k;
    EACH_KERNELS(k) {
        for (int op = OP_ADD; op < OP_LIST; op++)
            check_operator(k, (Op)op);
        check_operator(k, OP_AFFINE);
        check_operator(k, OP_MUL_ADD);
    }
}

/* Each writes its own entries, and none after them. */
TEST(combinations_and_sparse_products_hold_at_any_length) {
    const Kernels *k;
    EACH_KERNELS(k)
    for (int n = 1; k->real_size == sizeof(double) && n <= 35; n++) {
        double *x = random_values(3 * n, -1, 1), *sum = NEW(&arena, double, n + 1),
               *product = NEW(&arena, double, 2 * n + 1);
        k->combine(sum, x, (double[]){2, -3}, (const double *[]){x + n, x + 2 * n}, 2, (size_t)n);
        k->sparse_product(
            product,
            (SparseRows){2, (int[]){0, 0, 2}, (int[]){2, 0}, (int[]){1, 0}, (double[]){5, 7}}, x,
            n);
        for (int i = 0; i < n; i++) {
            assert_close(sum[i], x[i] + 2 * x[n + i] - 3 * x[2 * n + i], 1e-14);
            assert_close(product[i], 0, 0);
            assert_close(product[n + i], 7 * x[2 * n + i] + 5 * x[i], 1e-14);
        }
        assert_true(sum[n] == 0 && product[2 * n] == 0);
    }
    arena_free(&arena);
}

TEST(activations_saturate_and_pass_nan_on) {
    const unsigned joins[FEATURES] = {1, 0, 0};
    const double theta[] = {1, 0, 1, 0}, inputs[] = {-1e30, -200, 200, 1e30, NAN};
    const Kernels *k;
    EACH_KERNELS(k)
    for (int activation = 0; activation < 3; activation++) {
        int size = 0;
        Network network = network_lay_out(
            &arena, (NetworkShape){(int[]){1}, 1, (Activation)activation, joins, FEATURES, 1},
            &size);
        Program program = network_program(&network);
        Row *frame = packed(k, inputs, COUNT_OF(inputs), program.rows);
        k->forward(&program, packed(k, theta, 4, 0), frame, COUNT_OF(inputs));
        for (int lane = 0; lane < 4; lane++) {
            double expected = plain_activation((Activation)activation, inputs[lane]);
            assert_close(entry(k, frame + program.output, lane), expected,
                         1e-4 + 1e-6 * fabs(expected));
        }
        assert_true(isnan(entry(k, frame + program.output, 4)));
    }
    arena_free(&arena);
}

TEST(adam_matches_its_formula) {
    constexpr int COUNT = 45;
    const AdamStep step = {0.5, 0.9, 0.999, 0.01, 1e-6};
    const Kernels *k;
    EACH_KERNELS(k) {
        double *theta = random_values(COUNT, -1, 1), *g = random_values(COUNT, -1, 1);
        double *m = random_values(COUNT, -1, 1), *v = random_values(COUNT, 0.1, 1);
        g[0] = m[0] = v[0] = 0;
        Row *weights = packed(k, theta, COUNT, 0), *gradient = packed(k, g, COUNT, 0);
        assert_close(k->squared_norm(gradient, COUNT), dot(g, g, COUNT), 1e-5);
        k->adam(weights, gradient, packed(k, m, COUNT, 0), packed(k, v, COUNT, 0), COUNT, &step);
        for (int i = 0; i < COUNT; i++) {
            double change =
                0.01 * (0.9 * m[i] + g[i] / 2) / (sqrt(0.999 * v[i] + square(g[i] / 2)) + 1e-6);
            assert_close(entry(k, weights, i), theta[i] - change, tolerance(k, 1e-5, 1e-15));
            assert_close(entry(k, gradient, i), 0, 0);
        }
    }
    arena_free(&arena);
}

TEST(gathered_samples_give_their_gram_matrix) {
    constexpr int COLUMNS = 37;
    constexpr int SAMPLES = 50;
    constexpr int STRIDE = 64;
    constexpr int DEPTH = 2 * MAX_LANES;
    const Kernels *k;
    EACH_KERNELS(k) {
        int lanes = k->lanes - 1;
        uint32_t items[MAX_LANES];
        for (int lane = 0; lane < lanes; lane++)
            items[lane] = (uint32_t)random_below(&draws, SAMPLES);
        double *table = random_values(SAMPLES * COLUMNS, -1, 1), squares = 0;
        Row *rows = NEW(&arena, Row, COLUMNS), *panels = NEW(&arena, Row, 4 * DEPTH),
            *gram = NEW(&arena, Row, 4 * STRIDE);
        k->gather(rows, packed(k, table, SAMPLES * COLUMNS, 0), COLUMNS, items, lanes);
        k->transpose(panels, DEPTH, rows, COLUMNS, lanes);
        k->add_gram(gram, STRIDE, panels, DEPTH, lanes, 0, COLUMNS - 2);
        k->add_gram(gram, STRIDE, panels, DEPTH, lanes, COLUMNS - 2, COLUMNS);
        for (int i = 0; i < COLUMNS; i++)
            for (int j = 0; j <= i; j++) {
                double sum = 0;
                for (int lane = 0; lane < lanes; lane++)
                    sum += table[items[lane] * COLUMNS + i] * table[items[lane] * COLUMNS + j];
                assert_close(entry(k, gram, i * STRIDE + j), sum, tolerance(k, 1e-5, 1e-13));
                squares += i == j ? sum : 0;
            }
        assert_close(k->sum_squares(rows, COLUMNS, lanes), squares, 1e-3);
    }
    arena_free(&arena);
}

TEST(each_lane_has_its_own_matrix_product) {
    constexpr int DEPTH = 5;
    constexpr int COLUMNS = 11;
    const Kernels *k;
    EACH_KERNELS(k) {
        for (int rows = 1, n = k->lanes; rows <= 8; rows++) {
            double *a = random_values(rows * DEPTH * n, -1, 1);
            double *x = random_values(DEPTH * COLUMNS * n, -1, 1);
            double *y = random_values(rows * COLUMNS * n, -1, 1);
            Row *sums = packed(k, y, rows * COLUMNS * n, 0);
            k->add_lane_product((LaneProduct){sums, sums, packed(k, a, rows * DEPTH * n, 0),
                                              packed(k, x, DEPTH * COLUMNS * n, 0), .a_row = 1,
                                              .a_depth = rows, rows, DEPTH, COLUMNS},
                                n);
            for (int at = 0; at < rows * COLUMNS * n; at++) {
                int m = at / n / COLUMNS, i = at / n % COLUMNS;
                for (int d = 0; d < DEPTH; d++)
                    y[at] += a[(m + d * rows) * n + at % n] * x[(d * COLUMNS + i) * n + at % n];
                assert_close(entry(k, sums, at), y[at], tolerance(k, 1e-5, 1e-13));
            }
        }
    }
    arena_free(&arena);
}

TEST(the_environment_overrides_the_choice) {
    KernelSet wanted, chosen;
    Error err;
    for (int i = 0; kernels_available(i, &wanted); i++) {
        setenv("ODEFIT_ISA", wanted.f32->name, 1);
        assert_ok(kernels_choose(&chosen, &err));
        assert_ptr_equal(chosen.f64, wanted.f64);
    }
    setenv("ODEFIT_ISA", "abacus", 1);
    assert_false(kernels_choose(&chosen, &err));
    assert_contains(err.message, "abacus");
}

RUN_TESTS(CASE(networks_match_their_twin_and_its_finite_differences),
          CASE(every_operator_matches_its_twin_and_its_finite_differences),
          CASE(combinations_and_sparse_products_hold_at_any_length),
          CASE(activations_saturate_and_pass_nan_on), CASE(adam_matches_its_formula),
          CASE(gathered_samples_give_their_gram_matrix), CASE(each_lane_has_its_own_matrix_product),
          CASE(the_environment_overrides_the_choice))
