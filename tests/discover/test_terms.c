#include "discover/beam.h"
#include "discover/dictionary.h"
#include "language/print.h"
#include "system/expand.h"

#include "fixtures.h"

constexpr size_t POINTS = 120;

static Laws laws_of(const Model *model) {
    Laws laws;
    assert_ok(laws_make(&arena, model->kernels.f64, &laws, &err));
    return laws;
}

/* The rate of x, at (x, y). */
static double rate_at(const System *system, double x, double y) {
    Graph graph = graph_new(&arena);
    Expansion expansion = expansion_new(&graph, system, 0);
    int rate = expand(&expansion, system->states->rate);
    double *values = NEW(&arena, double, graph.count);
    graph_evaluate(&graph, (double[]){x, y, 0}, nullptr, values);
    return values[rate];
}

static const char BLANK[] = "x' = net(x, y); y' = 0";

TEST(each_law_is_written_as_it_is_tabulated_and_has_its_slopes) {
    const Model *model = model_of(BLANK, (Architecture){.skip = true});
    Unknowns unknowns = unknowns_of(&arena, model);
    Laws laws = laws_of(model);
    Moments range = {2, 1, 1, 0.2, 2};
    double x = 0.7, y = 1.3, table[1 + LAW_CONSTANTS], moved[1 + LAW_CONSTANTS];
    for (int law = 0; law < laws.count; law++) {
        Factor factor = {law, 0, laws.at[law].variables - 1};
        assert_true(law_start(&laws, &factor, &range, &range, 0));
        law_tabulate(&laws, &factor, &x, &y, 1, table);
        Formula formula = formula_new(&arena, &unknowns);
        formula.sums[0] = (Sum){1, {{-2, 2, {1, 1}, 1, {factor}}}};
        assert_close(rate_at(formula_write(&arena, &formula, &(Writing){&unknowns, &laws}), x, y),
                     -2 * y * y * table[0], 1e-10);
        for (int c = 0; c < laws.at[law].constant_count; c++) {
            Factor other = factor;
            other.constants[c] += 1e-7;
            law_tabulate(&laws, &other, &x, &y, 1, moved);
            assert_close((moved[0] - table[0]) / 1e-7, table[1 + c],
                         1e-4 * (1 + fabs(table[1 + c])));
        }
    }
}

/* The search sees the function within a square, and is tried far outside it. */
static void assert_recovered(const char *function, int constants) {
    const Model *model = model_of(BLANK, (Architecture){.skip = true});
    System truth = system_of(text_format(&arena, "x' = %s; y' = 0", function));
    Unknowns unknowns = unknowns_of(&arena, model);
    Laws laws = laws_of(model);
    Formula formula = formula_new(&arena, &unknowns);
    Random random = {1};
    double variables[2 * POINTS], values[POINTS];
    for (size_t k = 0; k < POINTS; k++) {
        variables[k] = random_between(&random, 0.2, 4),
        variables[POINTS + k] = random_between(&random, 0.2, 4);
        values[k] = rate_at(&truth, variables[k], variables[POINTS + k]);
    }
    Response response = response_of_values(&arena, (Pricing){&unknowns, &laws, &formula, 0, POINTS},
                                           POINTS, variables, values);
    formula.sums[0] = beam_search(&arena, &response, false).at->sum;
    const System *found = formula_write(&arena, &formula, &(Writing){&unknowns, &laws});
    assert_int_equal(found->param_count, constants);
    assert_close(rate_at(found, 7, 6) / rate_at(&truth, 7, 6), 1, 0.02);
}

TEST(the_beam_recovers_planted_laws) {
    assert_recovered("x^2*y - 3.5*x + 1", 3);
    assert_recovered("3*y*x/(0.7 + x) - y", 3);
    assert_recovered("9*x^3.5/(5 + x^3.5) - 0.5*y", 4);
    assert_recovered("20*x*exp(-5/y) - x", 3);
    assert_recovered("2*sin(3.3*x + 1) + y", 4);
    assert_recovered("4*(1 - x)*exp(-0.8*y) + 1", 4);
}

RUN_TESTS(CASE(each_law_is_written_as_it_is_tabulated_and_has_its_slopes),
          CASE(the_beam_recovers_planted_laws))
