/* Derivatives through the solver, in float64, on a model with everything in it. */
#include "base/linear.h"
#include "estimate/trajectory.h"
#include "optimize/schur.h"

#include "fixtures.h"
#include "optimize/remainder.h"

static const char EQUATIONS[] =
    "state x > 0\nhidden h, g < 2\ninput u\ninput v linear\ninput w smooth\n"
    "param a = 0.7 > 0, b = 0.3 > 0 < 1 per run, c = -0.4\ninject x*h at 1\ninject sin(a*x)\n"
    "let shared = net(x, h)\nx' = -8*a*x + b*shared + u*sin(t)\nh' = c*shared + net(x, h, g, v) + "
    "w\n"
    "start g = a*x\nobserve y = h*exp(c*g) + net(x, u)\n";

static const Stepping FIXED = {.step = 0.15}, CONTROLLED = {.tolerance = 1e-9};

typedef struct {
    Dataset dataset;
    Model *model;
    Member member;
    Trajectory *trajectory;
    double *theta;
    uint32_t *items;
    size_t count;
} Setting;

/* Runs of several lengths, with uneven steps, repeated times and gaps. */
static const char *awkward_table(Random *random) {
    Text csv = {.arena = &arena};
    text_add(&csv, "run,t,u,v,w,x,y\n");
    for (int run = 0; run < 7; run++) {
        double time = run;
        for (int row = 0; row < 2 + 3 * run; row++) {
            time += row == 4 ? 0 : random_between(random, 0.02, 0.35);
            text_add(&csv, "%d,%g", run, time);
            for (int column = 0; column < 5; column++)
                text_add(&csv, column > 2 && random_below(random, 4) == 0 ? "," : ",%g",
                         random_between(random, 0.2, 1));
            text_add(&csv, "\n");
        }
    }
    return text_string(&csv);
}

static Setting *setting_for(Activation activation, Stepping stepping) {
    Random random = {activation};
    Setting *s = NEW(&arena, Setting, 1);
    assert_ok(try_dataset(awkward_table(&random), EQUATIONS, "", &s->dataset));
    const Series *series = &s->dataset.series;
    s->model = model_of(EQUATIONS, (Architecture){.layers = {{5, 3}, 2},
                                                  .activation = activation,
                                                  .skip = true,
                                                  .encoder_rows = 3,
                                                  .encoder_step = 0.2,
                                                  .encoder_layers = {{4}, 1},
                                                  .encoder_corrects = true});
    assert_ok(model_scale(s->model, series, &s->dataset.summary, 0.2, &err));
    s->theta = NEW(&arena, double, s->model->theta_size);
    for (int i = 0; i < s->model->theta_size; i++)
        s->theta[i] = random_between(&random, -0.3, 0.3);
    s->member = member_new(&arena, s->model);
    s->trajectory = trajectory_new(&arena, s->model, &s->member, series, s->model->kernels.f64,
                                   s->model->field_size, false);
    trajectory_set_stepping(s->trajectory, stepping);
    trajectory_set_windows(s->trajectory, spans_tile(&arena, spans_of_runs(&arena, series), 4));
    s->count = s->trajectory->windows.count;
    s->items = all_items(&arena, s->count);
    assert_in_range(s->count, 17, 24);
    return s;
}

static double squares(const Setting *s, const double *starts) {
    Objective *objective = &s->trajectory->objective;
    uint32_t items[MAX_LANES];
    double sum = 0;
    for (size_t first = 0; first < s->count; first += (size_t)objective->lanes) {
        Group group = group_from(objective, first, s->theta, starts, items);
        Row lanes = objective_lane_squares(objective, group);
        for (int lane = 0; lane < group.lanes; lane++)
            sum += lane_value(&lanes, lane);
    }
    return sum;
}

/* Of half the squares. */
static double difference(const Setting *s, const double *starts, double *moved) {
    double kept = *moved, h = 1e-6;
    *moved = kept + h;
    double above = squares(s, starts);
    *moved = kept - h;
    double below = squares(s, starts);
    *moved = kept;
    return (above - below) / (4 * h);
}

TEST(the_gradient_through_solver_and_encoder_matches_finite_differences) {
    for (int activation = 0; activation < 3; activation++) {
        Setting *s = setting_for((Activation)activation, FIXED);
        double *gradient = NEW(&arena, double, s->model->theta_size);
        Loss loss =
            objective_loss(&s->trajectory->objective, s->theta, s->items, s->count, 0, gradient);
        assert_close(loss.cells,
                     2. * (double)s->dataset.series.rows - (double)s->dataset.summary.empty_cells,
                     0);
        for (int i = 0; i < s->model->theta_size; i++)
            assert_close(gradient[i], difference(s, nullptr, s->theta + i),
                         1e-5 * (1 + fabs(gradient[i])));
        assert_true(gradient[s->model->theta_size - 1] != 0 && gradient[s->model->params_at] != 0);
    }
}

TEST(a_window_does_not_depend_on_its_neighbours) {
    Setting *s = setting_for(ACTIVATION_SWISH, FIXED);
    double alone = 0;
    for (size_t i = 0; i < s->count; i++)
        alone += objective_loss(&s->trajectory->objective, s->theta, s->items + i, 1, 0, nullptr)
                     .squares;
    assert_close(alone, squares(s, nullptr), 1e-9);
}

static double *some_starts(const Setting *s) {
    Random random = {5};
    size_t count = s->count * latent_count(&s->model->system);
    double *starts = NEW(&arena, double, count);
    for (size_t i = 0; i < count; i++)
        starts[i] = random_between(&random, 0.1, 0.9);
    return starts;
}

static Crew crew;

static Normal normal_of(Setting *s, const double *starts, bool keep) {
    Normal normal;
    crew_free(&crew);
    crew = (Crew){&s->trajectory->objective};
    assert_ok(normal_init(&normal, &arena, crew.objective, 1000, keep, &err));
    /* The first time ends on a narrow group, which must leave nothing behind for the second. */
    for (int time = 0; time < 2; time++)
        normal_build(&normal, &crew, s->theta, starts);
    return normal;
}

static void check_jacobians(Stepping stepping) {
    Setting *s = setting_for(ACTIVATION_SWISH, stepping);
    double *starts = some_starts(s);
    Normal normal = normal_of(s, starts, false);
    for (int i = 0; i < s->model->field_size; i++) {
        double slope = normal.gram[(normal.width - 1) * normal.stride + i];
        assert_close(slope, difference(s, starts, s->theta + i), 1e-5 * (1 + fabs(slope)));
    }
    for (size_t i = 0; i < s->count * latent_count(&s->model->system); i++)
        assert_close(normal.local[(i + 1) * normal.width - 1], difference(s, starts, starts + i),
                     1e-4);
}

TEST(jacobians_match_finite_differences) {
    check_jacobians(FIXED);
}

TEST(so_do_those_of_rollouts) {
    check_jacobians(CONTROLLED);
}

TEST(eliminating_the_starts_solves_the_whole_system) {
    Setting *s = setting_for(ACTIVATION_TANH, FIXED);
    Normal normal = normal_of(s, some_starts(s), false);
    size_t size = (size_t)s->model->field_size, n = (size_t)latent_count(&s->model->system),
           all = size + s->count * n;
    double *whole = NEW(&arena, double, (all * all)), *diagonal = NEW(&arena, double, all),
           *side = NEW(&arena, double, all);
    for (size_t i = 0; i < all; i++) {
        const double *row =
            i < size ? normal.gram + i * normal.stride : normal.local + (i - size) * normal.width;
        memcpy(whole + i * all, row, min_size(i + 1, size) * sizeof *row);
        if (i >= size) memcpy(whole + i * all + i - (i - size) % n, row + size, n * sizeof *row);
        whole[i * all + i] += diagonal[i] = 1 + (double)(i % 3);
        side[i] = sin((double)i);
    }
    double *direct = CLONE(&arena, double, side, all);
    assert_true(cholesky(whole, (int)all));
    solve_factored(whole, (int)all, direct, 1);
    Schur schur = normal_schur(&normal, &arena);
    assert_true(schur_reduce(&schur, diagonal) && cholesky(schur.reduced, (int)size));
    schur_solve(&schur, side);
    for (size_t i = 0; i < all; i++)
        assert_close(side[i], direct[i], 1e-9);
}

/* One way reads the kept Jacobian, and the other differences both sides and runs backward. */
TEST(both_ways_to_the_linear_models_remainder_agree) {
    Setting *s = setting_for(ACTIVATION_SWISH, FIXED);
    size_t size = (size_t)s->trajectory->objective.size,
           all = size + s->count * latent_count(&s->model->system);
    double *x = NEW(&arena, double, 5 * all), *ahead = x + all, *behind = ahead + all,
           *found = behind + all;
    memcpy(mempcpy(x, s->theta, size * sizeof *x), some_starts(s), (all - size) * sizeof *x);
    for (size_t i = 0; i < all; i++) {
        ahead[i] = x[i] + 1e-5 * sin((double)i);
        behind[i] = 2 * x[i] - ahead[i];
    }
    for (size_t keep = 0; keep < 2; keep++) {
        Normal normal = normal_of(s, x + size, keep);
        assert_int_equal(normal.kept != nullptr, keep);
        remainder_find(&(Remainder){&normal, x, ahead, behind, found + keep * all}, &crew);
    }
    double length = sqrt(dot(found, found, all));
    assert_true(length > 1e-10);
    for (size_t i = 0; i < all; i++)
        assert_close(found[all + i], found[i], 1e-3 * length);
}

RUN_TESTS(CASE(both_ways_to_the_linear_models_remainder_agree),
          CASE(the_gradient_through_solver_and_encoder_matches_finite_differences),
          CASE(a_window_does_not_depend_on_its_neighbours),
          CASE(jacobians_match_finite_differences), CASE(so_do_those_of_rollouts),
          CASE(eliminating_the_starts_solves_the_whole_system))
