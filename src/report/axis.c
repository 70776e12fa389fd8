#include "report/axis.h"

#include <stdlib.h>
#include <time.h>

constexpr double MARGIN = 0.04;
constexpr double DAY = 86400;
constexpr double MONTH = 2629800;

double axis_coordinate(const Axis *axis, double value) {
    double coordinate = axis->log ? log10(value) : value;
    return fabs(coordinate) < 1e300 ? coordinate : NAN;
}

/* 1, 2 or 5 times a power of ten, and at least `least`. */
static double round_step(double least) {
    double power = pow(10, floor(log10(least))), lead = least / power;
    return power * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
}

PRINTF_LIKE(3) static void add_tick(Scale *scale, double at, const char *format, ...) {
    if (scale->tick_count == MOST_TICKS || at < scale->low || at > scale->high) return;
    va_list args;
    va_start(args, format);
    vsnprintf(scale->tick_labels[scale->tick_count].text, sizeof(Phrase), format, args);
    va_end(args);
    scale->ticks[scale->tick_count++] = at;
}

static void linear_ticks(Scale *scale, int wanted) {
    double step = round_step((scale->high - scale->low) / wanted), first = ceil(scale->low / step);
    double largest = fmax(fabs(scale->low), fabs(scale->high));
    int digits =
        (int)clamp(floor(log10(largest)) - floor(log10(step)) + 1, largest < 1e6 ? 6 : 1, 15);
    for (int i = 0; i < MOST_TICKS; i++)
        add_tick(scale, (first + i) * step, "%.*g", digits, (first + i) * step + 0.);
}

static void log_ticks(Scale *scale, int wanted) {
    static const double LEADS[] = {1, 2, 5};
    double decades = scale->high - scale->low;
    int step = (int)ceil(decades / wanted), leads = decades < 2 ? COUNT_OF(LEADS) : 1;
    for (int power = step * (int)floor(scale->low / step); power <= scale->high; power += step)
        for (int i = 0; i < leads; i++)
            add_tick(scale, power + log10(LEADS[i]), abs(power) < 4 ? "%g" : "%.0e",
                     LEADS[i] * pow(10, power));
}

/* At round clock times, or on the first days of round months. */
static void date_ticks(Scale *scale, int wanted) {
    static const double STEPS[] = {1,     5,     15,    60,    300,    900,    3600,
                                   10800, 21600, 43200, 86400, 172800, 604800, 1209600};
    const Clock *clock = scale->axis.clock;
    /* Seconds since 1970 on the data's own clock, where the model's time is 0. */
    double origin =
        clock->origin + clock_offset(clock, clock->origin + scale->low * clock->unit_seconds);
    double first = origin + scale->low * clock->unit_seconds,
           span = (scale->high - scale->low) * clock->unit_seconds;
    double least = span / (wanted * 0.7), step = 0;
    for (int i = COUNT_OF(STEPS) - 1; i >= 0 && STEPS[i] >= least; i--)
        step = STEPS[i];
    int months = least > 6 * MONTH   ? 12 * (int)round_step(fmax(least / 12 / MONTH, 1))
                 : least > 3 * MONTH ? 6
                 : least > MONTH     ? 3
                                     : 1;
    const char *pattern = step == 0     ? (months < 12 ? "%b %Y" : "%Y")
                          : step >= DAY ? "%d %b"
                          : span > DAY  ? "%d %b %H:%M"
                          : step < 60   ? "%H:%M:%S"
                                        : "%H:%M";
    for (int i = 0; i < MOST_TICKS; i++) {
        time_t at = (time_t)(step > 0 ? (ceil(first / step) + i) * step
                                      : (double)stamp_add_months(
                                            0, months * ((int)floor(first / MONTH / months) + i)));
        struct tm date = {};
        char label[32];
        gmtime_r(&at, &date);
        strftime(label, sizeof label, pattern, &date);
        add_tick(scale, ((double)at - origin) / clock->unit_seconds, "%s", label);
    }
}

Scale scale_make(Axis axis, double low, double high, int wanted) {
    double room = high - low > 1e-13 * fabs(low) ? MARGIN * (high - low)
                  : low != 0                     ? fabs(low) / 10
                                                 : 1;
    if (axis.log) room = fmax(room, (0.8 - (high - low)) / 2);
    Scale scale = {.axis = axis, .low = low - room, .high = high + room};
    if (axis.categories.count) {
        scale.low = -0.5;
        scale.high = axis.categories.count - 0.5;
        for (int i = 0; i < axis.categories.count; i++)
            add_tick(&scale, i, "%s", axis.categories.at[i]);
    } else if (axis.log) {
        log_ticks(&scale, wanted);
    } else if (axis.clock && axis.clock->dated && (high - low) * axis.clock->unit_seconds > 3) {
        date_ticks(&scale, wanted);
    } else {
        linear_ticks(&scale, wanted);
    }
    return scale;
}
