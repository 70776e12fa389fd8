/* The best member's Kalman filter in exported C: one more member, of the widened system. */
#pragma once

#include "export/bundle.h"
#include "export/form.h"

typedef struct {
    FormSizes sizes;
    const char *header_sizes;
} KalmanCode;

/* Defines the member FILTER, and the constants that the filter's template reads. */
[[nodiscard]] bool write_kalman(Text *text, CLibrary *library, Bundle bundle, KalmanCode *code,
                                Error *err);
