/* Random graphs: their derivatives against finite differences, and their programs against the
 * graph's own values. */
#include "backend/compile.h"
#include "backend/mapping.h"
#include "graph/derivative.h"

#include "fixtures.h"

constexpr int VARIABLES = 3;
constexpr int UNKNOWNS = VARIABLES + 2; /* and then theta */
constexpr int ROOTS = 4;
constexpr int NODES = 30;

typedef struct {
    Graph graph;
    int roots[ROOTS];
    double at[UNKNOWNS];
} Drawn;

/* Each is finite for any operands. */
static int random_operation(Graph *graph, Random *random, int a, int b, int c) {
    static const Op UNARY[] = {OP_SIN, OP_TANH, OP_ATAN, OP_ABS},
                    BINARY[] = {OP_ADD, OP_SUB, OP_MUL, OP_MAX};
    int above_one =
        graph_affine(graph, 1, graph_binary(graph, OP_POW, b, graph_number(graph, 2)), 1);
    switch (random_below(random, 8)) {
    case 0: return graph_unary(graph, UNARY[random_below(random, COUNT_OF(UNARY))], a);
    case 1: return graph_div(graph, a, above_one);
    case 2: return graph_binary(graph, OP_POW, above_one, graph_unary(graph, OP_COS, a));
    case 3: return graph_if(graph, graph_unary(graph, OP_POSITIVE, a), b, c);
    case 4: return graph_sub(graph, c, graph_mul(graph, a, b));
    default: return graph_binary(graph, BINARY[random_below(random, COUNT_OF(BINARY))], a, b);
    }
}

static Drawn draw(uint64_t seed) {
    Random random = random_stream(seed, 0);
    Drawn drawn = {graph_new(&arena)};
    Graph *graph = &drawn.graph;
    int nodes[NODES], count = 0;
    for (; count < UNKNOWNS; count++) {
        nodes[count] = count < VARIABLES ? graph_leaf(graph, OP_VARIABLE, count)
                                         : graph_leaf(graph, OP_THETA, count - VARIABLES);
        drawn.at[count] = random_between(&random, -1, 1);
    }
    nodes[count++] = graph_number(graph, -1);
    nodes[count++] = graph_number(graph, 0.7);
    for (; count < NODES; count++) {
        int picked[OPERANDS];
        for (int k = 0; k < OPERANDS; k++)
            picked[k] = nodes[random_below(&random, (size_t)count)];
        nodes[count] = random_operation(graph, &random, picked[0], picked[1], picked[2]);
    }
    for (int r = 0; r < ROOTS; r++)
        drawn.roots[r] = nodes[r < 2 ? NODES - 1 - r : (int)random_below(&random, NODES)];
    return drawn;
}

static double value_of(const Graph *graph, int node, const double *at) {
    double *values = NEW(&arena, double, graph->count);
    graph_evaluate(graph, at, at + VARIABLES, values);
    double value = values[node];
    arena_release(&arena, values);
    return value;
}

static double difference(Drawn drawn, int node, int unknown) {
    drawn.at[unknown] += 1e-6;
    double above = value_of(&drawn.graph, node, drawn.at);
    drawn.at[unknown] -= 2e-6;
    return (above - value_of(&drawn.graph, node, drawn.at)) / 2e-6;
}

static void assert_slope(const Drawn *drawn, int node, int unknown, double slope) {
    assert_close(slope, difference(*drawn, node, unknown), 1e-6 * (1 + fabs(slope)));
}

TEST(jacobians_match_finite_differences) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        Drawn drawn = draw(seed);
        SparseJacobian jacobian = graph_jacobian(&drawn.graph, drawn.roots, ROOTS, VARIABLES, true);
        for (int r = 0; r < ROOTS; r++) {
            double slopes[UNKNOWNS] = {};
            for (int e = jacobian.first[r]; e < jacobian.first[r + 1]; e++) {
                const Node *source = node_at(&drawn.graph, jacobian.at[e].source);
                slopes[source->index + (source->op == OP_THETA ? VARIABLES : 0)] =
                    value_of(&drawn.graph, jacobian.at[e].slope, drawn.at);
            }
            for (int i = 0; i < UNKNOWNS; i++)
                assert_slope(&drawn, drawn.roots[r], i, slopes[i]);
        }
    }
}

TEST(a_derivative_can_be_differentiated_again) {
    for (uint64_t seed = 0; seed < 100; seed++) {
        Drawn drawn = draw(seed);
        int one = graph_number(&drawn.graph, 1),
            first = graph_velocity(&drawn.graph, *drawn.roots, (int[]){one}, 1);
        int second = graph_velocity(&drawn.graph, first, (int[]){ZERO, one}, 2);
        assert_slope(&drawn, first, 1, value_of(&drawn.graph, second, drawn.at));
    }
}

static const Kernels *float64(void) {
    KernelSet set;
    assert_ok(kernels_choose(&set, &err));
    return set.f64;
}

TEST(programs_over_lanes_give_the_graphs_values_and_slopes) {
    const Kernels *k = float64();
    for (uint64_t seed = 0; seed < 300; seed++) {
        Drawn drawn = draw(seed);
        Program program = compile(&arena, &drawn.graph,
                                  (Compilation){nullptr, VARIABLES, VARIABLES, .reversible = true},
                                  drawn.roots, ROOTS);
        Row *frame = NEW(&arena, Row, program.rows), *adjoint = NEW(&arena, Row, program.values);
        for (int i = 0; i < VARIABLES; i++)
            k->fill(frame + i, drawn.at[i]);
        k->forward(&program, drawn.at + VARIABLES, frame, 1);
        for (int r = 0; r < ROOTS; r++) {
            Row gradient = {};
            memset(adjoint, 0, VARIABLES * sizeof(Row));
            k->fill(adjoint + program.output + r, 1);
            k->reverse(
                &program, drawn.at + VARIABLES, frame,
                &(Pullback){adjoint, nullptr, VARIES_WITH_STATE | VARIES_WITH_THETA, &gradient}, 1);
            assert_close(lane_value(frame + program.output + r, 0),
                         value_of(&drawn.graph, drawn.roots[r], drawn.at), 1e-12);
            for (int i = 0; i < UNKNOWNS; i++)
                assert_slope(&drawn, drawn.roots[r], i,
                             i < VARIABLES ? lane_value(adjoint + i, 0)
                                           : lane_value(&gradient, i - VARIABLES));
        }
    }
}

TEST(so_do_programs_at_a_point_after_theta_has_changed) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        Drawn drawn = draw(seed);
        Evaluator evaluator = {graph_copy(&arena, &drawn.graph),
                               nullptr,
                               float64(),
                               drawn.at,
                               VARIABLES,
                               VARIABLES,
                               VARIABLES,
                               drawn.at + VARIABLES,
                               .directions = {UNKNOWNS, (int[]){VARIABLES, VARIABLES + 1}}};
        Mapping mapping = {&evaluator, drawn.roots, ROOTS};
        double values[ROOTS], tangents[ROOTS * UNKNOWNS], identity[VARIABLES * UNKNOWNS] = {};
        for (int i = 0; i < VARIABLES; i++)
            identity[i * UNKNOWNS + i] = 1;
        mapping_linearise(&mapping, values, true);
        drawn.at[VARIABLES] /= 2;
        evaluator.binding++;
        mapping_linearise(&mapping, values, true);
        mapping_tangents(&mapping, identity, nullptr, tangents);
        for (int r = 0; r < ROOTS; r++) {
            assert_close(values[r], value_of(&drawn.graph, drawn.roots[r], drawn.at), 1e-12);
            for (int i = 0; i < UNKNOWNS; i++)
                assert_slope(&drawn, drawn.roots[r], i, tangents[r * UNKNOWNS + i]);
        }
    }
}

TEST(equal_nodes_are_shared_and_numbers_are_folded) {
    Graph graph = graph_new(&arena);
    int x = graph_leaf(&graph, OP_VARIABLE, 0), two = graph_number(&graph, 2);
    assert_int_equal(graph_mul(&graph, two, x), graph_mul(&graph, x, two));
    assert_int_equal(graph_add(&graph, two, two), graph_number(&graph, 4));
    assert_int_equal(graph_affine(&graph, 1, x, 0), x);
    assert_int_equal(graph_mul(&graph, x, ZERO), ZERO);
}

TEST(a_branch_that_is_not_taken_passes_no_nan_back) {
    Graph graph = graph_new(&arena);
    int x = graph_leaf(&graph, OP_VARIABLE, 0);
    int root = graph_if(&graph, graph_unary(&graph, OP_POSITIVE, x),
                        graph_mul(&graph, x, graph_unary(&graph, OP_SQRT, x)),
                        graph_affine(&graph, 3, x, 0));
    int slope = graph_velocity(&graph, root, (int[]){graph_number(&graph, 1)}, 1);
    assert_close(value_of(&graph, slope, (double[UNKNOWNS]){-1}), 3, 0);
    assert_close(value_of(&graph, slope, (double[UNKNOWNS]){4}), 3, 1e-15);
}

RUN_TESTS(CASE(jacobians_match_finite_differences), CASE(a_derivative_can_be_differentiated_again),
          CASE(programs_over_lanes_give_the_graphs_values_and_slopes),
          CASE(so_do_programs_at_a_point_after_theta_has_changed),
          CASE(equal_nodes_are_shared_and_numbers_are_folded),
          CASE(a_branch_that_is_not_taken_passes_no_nan_back))
