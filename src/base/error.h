/* Inside the library, a function that can fail returns false (or nullptr) and fills an Error. */
#pragma once

#include "odefit.h"

typedef odefit_error Error;

#define PRINTF_LIKE(format_at) [[gnu::format(printf, format_at, (format_at) + 1)]]

PRINTF_LIKE(3) void error_set(Error *err, odefit_status status, const char *format, ...);

/* These are false, so that `return fail(...)` reports and leaves. */
#define fail(err, status, ...) (error_set(err, status, __VA_ARGS__), false)
#define fail_memory(err)                                                                           \
    fail(err, ODEFIT_NO_MEMORY, "out of memory; ask for fewer rows, members, weights or threads")
