/* Native code against the interpreters, on random programs that need more registers than there are.
 */
#include "backend/compile.h"
#include "backend/native.h"
#include "backend/quad.h"
#include "backend/unroll.h"
#include "base/random.h"

#include "backend/mapping.h"
#include "check.h"

constexpr int INPUTS = 5;
constexpr int THETAS = 4;
constexpr int NODES = 300;
constexpr int ROOTS = 12;
constexpr int LANES = 11;

static Arena arena;
static Random draws;
static const Lookup TABLE = {"table", (double[]){-1, 0, 2}, (double[]){3, 1, 2}, 3};

static const Kernels *native_kernels(void) {
    KernelSet set;
    if (!kernels_available(0, &set) || !native_calls(set.f64).quad) skip();
    return set.f64;
}

static double *random_values(size_t count) {
    double *values = NEW(&arena, double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = random_between(&draws, -1, 1);
    return values;
}

static int any_of(const int *nodes, int count) {
    return nodes[random_bits(&draws) % (uint64_t)count];
}

/* Each stays within a few units. */
static int random_node(Graph *graph, int a, int b, int c) {
    int small = graph_affine(graph, 0.5, a, random_between(&draws, -0.5, 0.5));
    int positive = graph_affine(graph, 1, graph_mul(graph, b, b), 1);
    const int choices[] = {
        graph_add(graph, small, graph_mul(graph, b, graph_unary(graph, OP_SIN, c))),
        graph_sub(graph, small, graph_mul(graph, graph_unary(graph, OP_TANH, b), c)),
        graph_div(graph, graph_sub(graph, a, c), graph_unary(graph, OP_SQRT, positive)),
        graph_if(graph, graph_unary(graph, OP_POSITIVE, a), b, c),
        graph_add(graph, small, graph_unary(graph, OP_STEP, c)),
        graph_binary(graph, OP_MIN, a, graph_binary(graph, OP_MAX, b, c)),
        graph_binary(graph, OP_ATAN2, a, positive),
        graph_indexed(graph, OP_TABLE, a, 0),
        graph_mul(graph, graph_unary(graph, OP_LOGISTIC, a), b)};
    return any_of(choices, sizeof choices / sizeof *choices);
}

static Program random_program(void) {
    Graph graph = graph_new(&arena);
    int nodes[NODES];
    graph.tables = &TABLE;
    for (int i = 0; i < NODES; i++)
        nodes[i] = i < INPUTS + THETAS
                       ? graph_leaf(&graph, i < INPUTS ? OP_VARIABLE : OP_THETA,
                                    i < INPUTS ? i : i - INPUTS)
                       : random_node(&graph, nodes[i - 1], any_of(nodes, i), any_of(nodes, i));
    /* An input, an entry of theta and a number are results too. */
    memcpy(nodes + NODES - ROOTS, (int[]){nodes[0], nodes[INPUTS], ZERO}, 3 * sizeof(int));
    return compile(&arena, &graph, (Compilation){.inputs = INPUTS}, nodes + NODES - ROOTS, ROOTS);
}

TEST(a_point_has_the_interpreters_bits_and_a_quad_its_values) {
    const Kernels *kernels = native_kernels();
    for (int trial = 0; trial < 30; trial++, arena_free(&arena)) {
        Program program = random_program();
        int kept[ROOTS];
        for (int r = 0; r < ROOTS; r++)
            kept[r] = program.output + r;
        Excerpt all = {&program, 0, program.length, kept, ROOTS};
        double *theta = random_values(THETAS), *plain = random_values(program.rows),
               *native = CLONE(&arena, double, plain, program.rows);
        Quad *quads = (Quad *)random_values((size_t)QUAD * program.rows);
        for (int i = 0; i < INPUTS; i++)
            quads[i][trial % QUAD] = plain[i];
        kernels->forward_point(&program, 0, program.length, theta, plain);
        native_for_point(&arena, kernels, all)(native, nullptr, theta);
        native_for_quads(&arena, kernels, all)(quads, nullptr, theta);
        assert_memory_equal(native + *kept, plain + *kept, ROOTS * sizeof *plain);
        for (int r = 0; r < ROOTS; r++)
            assert_close(quads[kept[r]][trial % QUAD], plain[kept[r]], 1e-9);
    }
}

static void assert_same_outputs(const Kernels *kernels, Program plain, Program native,
                                const double *theta) {
    Row *expected = NEW(&arena, Row, plain.rows), *frame = NEW(&arena, Row, native.rows);
    memcpy(expected, random_values((size_t)INPUTS * kernels->lanes), INPUTS * sizeof(Row));
    memcpy(frame, expected, INPUTS * sizeof(Row));
    assert_non_null(native.native);
    kernels->forward(&plain, theta, expected, LANES);
    kernels->forward(&native, theta, frame, LANES);
    for (int row = plain.output; row < plain.output + plain.output_count; row++)
        for (int lane = 0; lane < LANES; lane++)
            assert_close(lane_value(frame + row, lane), lane_value(expected + row, lane), 1e-9);
}

TEST(lanes_need_only_a_small_frame) {
    const Kernels *kernels = native_kernels();
    for (int trial = 0; trial < 30; trial++, arena_free(&arena)) {
        Program plain = random_program(), native = native_for_lanes(&arena, kernels, plain);
        assert_true(native.rows < plain.rows / 4);
        assert_same_outputs(kernels, plain, native, random_values(THETAS));
    }
}

TEST(a_network_that_is_written_out_keeps_its_values) {
    const Kernels *kernels = native_kernels();
    const unsigned joins[INPUTS] = {1, 5, 2, 7, 1};
    for (int activation = 0; activation < 3; activation++, arena_free(&arena)) {
        int size = 0, nodes[INPUTS];
        Network network = network_lay_out(
            &arena, (NetworkShape){(int[]){13, 3}, 2, (Activation)activation, joins, INPUTS, 2},
            &size);
        network.units = (Affine[]){{1, 2}, {0, 1}, {-1, 3}, {0, 4}, {2, 1}, {5, 6}, {7, 8}};
        Graph graph = graph_new(&arena);
        for (int i = 0; i < INPUTS; i++)
            nodes[i] = graph_leaf(&graph, OP_VARIABLE, i);
        int call = graph_indexed(&graph, OP_CALL, graph_list(&graph, nodes, INPUTS), 0);
        int roots[] = {graph_indexed(&graph, OP_OUTPUT, call, 1),
                       graph_indexed(&graph, OP_OUTPUT, call, 0)};
        Program plain = compile(&arena, &graph, (Compilation){&network, INPUTS}, roots, 2);
        assert_null(native_for_lanes(&arena, kernels, plain).native);
        unroll_networks(&graph, &network, roots, 2);
        Program unrolled = compile(&arena, &graph, (Compilation){.inputs = INPUTS}, roots, 2);
        assert_same_outputs(kernels, plain, native_for_lanes(&arena, kernels, unrolled),
                            random_values(size));
    }
}

TEST(a_network_and_its_slopes_at_a_point_keep_their_bits_once_translated) {
    const unsigned joins[] = {1, 3};
    int size = 0;
    Network network =
        network_lay_out(&arena, (NetworkShape){(int[]){9}, 1, ACTIVATION_TANH, joins, 2, 2}, &size);
    Evaluator evaluator = {
        graph_new(&arena),  &network, native_kernels(), random_values(2), 2, 2, 2,
        random_values(size)};
    Graph *graph = &evaluator.graph;
    Mapping mapping = mapping_new(&evaluator, 2);
    int x = graph_leaf(graph, OP_VARIABLE, 0), y = graph_leaf(graph, OP_VARIABLE, 1);
    int call =
        graph_indexed(graph, OP_CALL, graph_list(graph, (int[]){graph_mul(graph, x, y), y}, 2), 0);
    mapping.roots[0] = graph_indexed(graph, OP_OUTPUT, call, 0);
    mapping.roots[1] = graph_mul(graph, x, graph_indexed(graph, OP_OUTPUT, call, 1));
    double found[2][6];
    for (int run = 0; run <= 1000; run++) {
        evaluator.point[0] = run % 1000 * 1e-3;
        mapping_linearise(&mapping, found[run > 0], false);
        mapping_dense_jacobian(&mapping, found[run > 0] + 2);
    }
    assert_non_null(mapping.linearised->native);
    for (int i = 0; i < 6; i++)
        assert_close(found[1][i], found[0][i], 0);
    arena_free(&arena);
}

RUN_TESTS(CASE(a_network_and_its_slopes_at_a_point_keep_their_bits_once_translated),
          CASE(a_point_has_the_interpreters_bits_and_a_quad_its_values),
          CASE(lanes_need_only_a_small_frame), CASE(a_network_that_is_written_out_keeps_its_values))
