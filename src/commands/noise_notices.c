#include "commands/noise_notices.h"

#include "language/print.h"

constexpr size_t OUTLIERS_LISTED = 5;

void announce_noise(Arena *arena, Monitor *monitor, const System *system, int output) {
    Text line = {.arena = arena};
    print_noise(&line, system, output);
    notice(monitor, "Chose: %.*s", (int)line.length - 1, text_string(&line));
}

void announce_disturbance(Arena *arena, Monitor *monitor, const System *system, int index) {
    Text line = {.arena = arena};
    print_disturbance(&line, system, index);
    notice(monitor, "Chose: %.*s", (int)line.length - 1, text_string(&line));
}

void announce_outliers(Arena *arena, Monitor *monitor, const Layout *layout, const System *system,
                       int output, const bool *outlying) {
    Text places = {.arena = arena};
    size_t count = 0;
    for (size_t row = 0; row < layout->rows; row++)
        if (outlying[row * system->output_count + output] && count++ < OUTLIERS_LISTED)
            text_add(&places, "%s%s", count > 1 ? ", " : "", layout_place(layout, row).text);
    if (count)
        notice(monitor,
               "The model cannot explain %s of '%s', which count for little: %s%s. --keep-glitches "
               "counts every cell in full.",
               counted(count, "cell").text, system->outputs[output].name, text_string(&places),
               count > OUTLIERS_LISTED ? " and others" : "");
}
