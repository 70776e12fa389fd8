#include "data/signals.h"

#include "base/numbers.h"
#include "data/names.h"

constexpr size_t FEWEST_STEPS = 8;
constexpr double MOST = 0.9;
/* A sensor that is slower than its resolution is flat too, but crosses its range in many steps. */
constexpr double LEAST_JUMP = 0.1; /* of the range, on average */

/* From each filled cell to the next of its run. */
typedef struct {
    size_t count, flat, falls, whole;
    size_t even; /* rises that are as large as the one before */
    double travel;
    Moments values;
} Steps;

static Steps steps_of(const Layout *layout, const double *values) {
    Steps steps = {};
    for (const Run *run = layout->runs; run != layout->runs + layout->run_count; run++) {
        double last = NAN, last_step = NAN;
        for (size_t row = run->begin; row < run->end; row++) {
            if (isnan(values[row])) continue;
            double step = values[row] - last;
            moments_add(&steps.values, last = values[row]);
            if (isnan(step)) continue;
            steps.count++;
            steps.flat += step == 0;
            steps.falls += step < 0;
            steps.whole += step == floor(step);
            steps.even += step > 0 && !(fabs(step - last_step) > 0.02 * step);
            steps.travel += fabs(step);
            last_step = step;
        }
    }
    return steps;
}

void notice_doubtful_state(const Layout *layout, const char *name, const double *values,
                           Monitor *monitor) {
    Steps steps = steps_of(layout, values);
    double count = (double)steps.count, changes = count - (double)steps.flat;
    bool enough = steps.count >= FEWEST_STEPS;
    bool rises = steps.whole == steps.count && (double)steps.falls <= (1 - MOST) * changes;
    bool holds = (double)steps.flat >= 0.75 * count &&
                 steps.travel >= LEAST_JUMP * changes * (steps.values.high - steps.values.low);
    if (rises && (names_counter(name) || (enough && (double)steps.even >= MOST * count)))
        notice(monitor,
               "The column '%s' looks like a counter, but is taken as a state. To leave it out, "
               "name the others with --measured; if it is the time, give --time.",
               name);
    else if (names_set_point(name) || (enough && holds))
        notice(monitor,
               "The column '%s' looks like a set point or a switch, but is taken as a state. If it "
               "drives the system, name it with --input.",
               name);
}
