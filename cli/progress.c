#include "progress.h"

#include "signals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

constexpr int BAR_WIDTH = 20;
constexpr int USUAL_COLUMNS = 80;

/* In seconds. */
constexpr double BETWEEN_FRAMES = 0.1;
constexpr double BETWEEN_LINES = 10;
constexpr double BEFORE_ESTIMATING = 0.3;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

Progress progress_begin(void) {
    const char *kind = getenv("TERM");
    return (Progress){.terminal = isatty(STDERR_FILENO) && !(kind && !strcmp(kind, "dumb")),
                      .stage = "Working",
                      .began = now(),
                      .last_shown = now()};
}

void progress_clear(Progress *progress) {
    if (progress->bar_showing) fputs("\r\033[K", stderr);
    progress->bar_showing = false;
}

static void write_time_left(char *text, size_t size, double elapsed, double fraction) {
    if (elapsed < BEFORE_ESTIMATING || fraction < 1e-6) return;
    long left = (long)(elapsed * (1 - fraction) / fraction) + 1;
    if (left < 100)
        snprintf(text, size, ", %ld s left", left);
    else
        snprintf(text, size, ", %ld min left", (left + 30) / 60);
}

static void draw_bar(Progress *progress, double fraction, const char *time_left) {
    struct winsize window;
    int columns =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) || !window.ws_col ? USUAL_COLUMNS : window.ws_col;
    int done = (int)(fraction * BAR_WIDTH);
    char line[256];
    snprintf(line, sizeof line, "[%.*s%*s] %3.0f%%%s  %s", done, "####################",
             BAR_WIDTH - done, "", 100 * fraction, time_left, progress->stage);
    fprintf(stderr, "\r%.*s\033[K", columns - 1, line);
    progress->bar_showing = true;
}

static void show_progress(Progress *progress, const char *stage, double fraction) {
    double time = now();
    bool fresh = fraction == 0 && (progress->terminal || strcmp(stage, progress->stage) != 0);
    char time_left[32] = "";
    if (fresh) {
        snprintf(progress->stage, sizeof progress->stage, "%s", stage);
        progress->began = time;
    } else if (time - progress->last_shown <
               (progress->terminal ? BETWEEN_FRAMES : BETWEEN_LINES)) {
        return;
    }
    progress->last_shown = time;
    write_time_left(time_left, sizeof time_left, time - progress->began, fraction);
    if (progress->terminal)
        draw_bar(progress, fraction, time_left);
    else if (fresh)
        fprintf(stderr, "%s...\n", stage);
    else
        fprintf(stderr, "%s: %.0f%%%s\n", stage, 100 * fraction, time_left);
}

int progress_hear(void *user, odefit_event event, const char *text, double fraction) {
    Progress *progress = user;
    if (event == ODEFIT_PROGRESS && progress->defers_signals) signals_defer();
    if (!progress->silent && event == ODEFIT_PROGRESS) show_progress(progress, text, fraction);
    if (!progress->silent && event == ODEFIT_NOTICE) {
        progress_clear(progress);
        fprintf(stderr, "%s\n", text);
    }
    return signals_ask_to_stop();
}
