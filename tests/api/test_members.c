/* The public functions about single members of an ensemble. */
#include "fixtures.h"

static const char SPRING[] = "param w = 2\nhidden v\nx' = v\nv' = -w*x";

static const char *swings(void) {
    return runs_of("x' = v\nv' = -4*x", "x=1,v=0;x=0,v=2", "until 3; step 0.1", "x");
}

TEST(a_members_run_gives_its_hidden_states) {
    const Model *model = fit_of(swings(), SPRING, "members 1");
    const char *path = file_of(swings());
    Options options = options_of("warmup 8");
    odefit_data *data;
    odefit_result *result;
    assert_ok(!odefit_data_read(&path, 1, &options, &data, &err) &&
              !odefit_member_run(model, data, &options, &result, &err));
    assert_contains(csv_of(keep_result(result)), "t,run,x,v\n0,0,");
    assert_int_equal(result->rows, 62);
    for (size_t row = 0; row < result->rows; row++) {
        double phase = 2 * column_of(result, "t")[row] - (row < 31 ? 0 : M_PI / 2);
        assert_close(column_of(result, "x")[row], cos(phase), 1e-5);
        assert_close(column_of(result, "v")[row], -2 * sin(phase), 1e-5);
    }
    odefit_data_free(data);
}

TEST(each_member_has_its_own_losses) {
    const Model *model = fit_of(swings(), nullptr, "recipe pgnn; members 3");
    Options options = options_of("member 3");
    odefit_result *members, *losses;
    assert_ok(!odefit_members(model, &members, &err) &&
              !odefit_member_losses(model, &options, &losses, &err));
    assert_int_equal(keep_result(members)->rows, 3);
    assert_int_equal(keep_result(losses)->rows, 100);
    assert_close(column_of(members, "best")[model->best], 1, 0);
    assert_close(last_of(losses, "validation_loss"), last_of(members, "validation_loss"), 1e-6);
    assert_true(last_of(members, "validation_loss") != *column_of(members, "validation_loss"));

    options = options_of("member 4");
    assert_int_equal(odefit_member_losses(model, &options, &losses, &err), ODEFIT_BAD_USAGE);
    assert_int_equal(odefit_members(model_of(SPRING, (Architecture){}), &members, &err),
                     ODEFIT_BAD_USAGE);
}

RUN_TESTS(CASE(a_members_run_gives_its_hidden_states), CASE(each_member_has_its_own_losses))
