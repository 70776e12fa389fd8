#include "base/error.h"

#include <stdarg.h>

void error_set(Error *err, odefit_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->status = status;
}
