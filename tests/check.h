/* cmocka, and assertions on numbers and messages. */
#pragma once

#include "base/error.h"
#include "base/numbers.h"

#undef fail /* the library's; cmocka has its own */

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name([[maybe_unused]] void **state)

#define RUN_TESTS(...)                                                                             \
    int main(void) {                                                                               \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, nullptr, nullptr);                                    \
    }

#define CASE(name) cmocka_unit_test(name)

/* cmocka jumps out of a failed test, but does not tell the analyser so. */
#define stop(...) (print_error(__VA_ARGS__), _fail(__FILE__, __LINE__), abort())

static inline void check_close(double actual, double expected, double tolerance, int line) {
    if (!(fabs(actual - expected) <= tolerance))
        stop("line %d: %.17g is not within %g of %.17g\n", line, actual, tolerance, expected);
}

#define assert_close(actual, expected, tolerance) check_close(actual, expected, tolerance, __LINE__)
#define assert_below(actual, limit) check_close(fmax(actual, 0) + 0 * (actual), 0, limit, __LINE__)

/* For a call that fills an Error named `err`. */
#define assert_ok(call) ((call) ? (void)0 : stop("%s\n", err.message))

#define assert_contains(text, part)                                                                \
    (strstr(text, part) ? (void)0 : stop("'%s' is not in: %s\n", part, text))
