#include "fixtures.h"

TEST(printed_numbers_read_back_exactly) {
    Random random = {1};
    for (int i = 0; i < 20000; i++) {
        double value =
                   ldexp(random_between(&random, -1, 1), (int)random_below(&random, 2000) - 1000),
               back;
        assert_true(parse_number(exact_number(value).text, &back) && back == value);
    }
    assert_string_equal(exact_number(0.1).text, "0.1");
}

TEST(random_draws_have_their_distributions) {
    Random random = random_stream(7, 1);
    Moments normal = {};
    int firsts[5] = {};
    for (int i = 0; i < 50000; i++) {
        uint32_t items[] = {0, 1, 2, 3, 4};
        moments_add(&normal, random_normal(&random));
        random_shuffle(&random, items, 5);
        firsts[items[0]]++;
    }
    assert_close(normal.mean, 0, 0.02);
    assert_close(moments_deviation(&normal), 1, 0.02);
    for (int i = 0; i < 5; i++)
        assert_close(firsts[i], 10000, 400);
    assert_close(normal_half_width(0.95), 1.959964, 1e-6);
}

static bool write_half(FILE *stream, const void *subject, Error *error) {
    fputs(subject, stream);
    error_set(error, ODEFIT_BAD_FILE, "stopped");
    return false;
}

TEST(a_failed_write_leaves_the_old_file) {
    const char *path = file_of("old");
    Bytes bytes;
    assert_false(file_write(path, write_half, "new", &err));
    assert_ok(file_read(&arena, path, 10, &bytes, &err));
    assert_string_equal(bytes.at, "old");
    assert_false(file_read(&arena, path, 2, &bytes, &err));
    assert_false(file_check_output(path, &path, 1, &err));
    assert_false(file_check_output("/no/such/folder/model.json", nullptr, 0, &err));
}

TEST(an_impossible_allocation_is_remembered) {
    Arena own = {};
    assert_int_equal((uintptr_t)NEW(&own, char, 3) % 64, 0);
    assert_null(NEW(&own, double, SIZE_MAX / 4));
    assert_null(arena_reserve(&own, nullptr, SIZE_MAX / 3 * 2, 1));
    assert_false(arena_ok(&own, &err));
    arena_free(&own);
}

RUN_TESTS(CASE(printed_numbers_read_back_exactly), CASE(random_draws_have_their_distributions),
          CASE(a_failed_write_leaves_the_old_file), CASE(an_impossible_allocation_is_remembered))
