#include "estimate/projection.h"

#include "estimate/elite.h"
#include "estimate/multistart.h"
#include "fixtures.h"

/* With x = t, they are those of a straight line through (0, 1), (1, 4), (2, 4) and (3, 7). */
TEST(one_path_gives_the_scale_the_offset_and_the_spread) {
    Dataset data;
    Estimation estimation = {&data.system, &data.series, &data.summary};
    assert_ok(
        try_dataset("t,y\n0,1\n1,4\n2,4\n3,7\n",
                    "hidden x\nparam speed = 1 > 0, scale = 1e3 > 1e-5 < 1e5, offset, sd = 1e-3 > "
                    "0\nx' = speed\nx(0) = 0\nobserve y = scale*x + offset\nnoise y = normal(sd)",
                    "", &data));
    assert_ok(estimation_init(&estimation, &arena, &err));
    Estimate from = multistart_new(&arena, &estimation, &(Executor){}, 0, 0).best;
    Posterior *posterior = posterior_new(&arena, &estimation, &from, &silence);
    posterior->projection = projection_new(&arena, posterior);
    posterior_set_windows(posterior, spans_of_runs(&arena, &data.series), nullptr);
    double cost = posterior_minimise(posterior, 0, 0);
    const double expected[] = {1, 1.8, 1.3, sqrt(0.45)};
    for (int i = 0; i < COUNT_OF(expected); i++)
        assert_close(estimate_value(&estimation, &posterior->at, i), expected[i], i ? 0.02 : 0);
    assert_close(posterior_evaluate(posterior), cost, 1e-9);
}

TEST(the_elite_keeps_the_best_of_each_valley) {
    const double costs[] = {5, 9, 5.5, 4.5, 1, 9.2, 7}, kept[] = {1, 4.5, 7, 9};
    Elite elite = elite_new(&arena, 1);
    for (int i = 0; i < COUNT_OF(costs); i++)
        elite_offer(&elite, costs[i], &(double){-costs[i]});
    assert_int_equal(elite.count, COUNT_OF(kept));
    for (int i = 0; i < COUNT_OF(kept); i++)
        assert_close(elite.members[2 * i + 1], -kept[i], 0);
}

RUN_TESTS(CASE(one_path_gives_the_scale_the_offset_and_the_spread),
          CASE(the_elite_keeps_the_best_of_each_valley))
