#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_int received;

void signals_begin(void) {
    signal(SIGPIPE, SIG_DFL); /* a closed pipe ends the program quietly */
    signal(SIGXFSZ, SIG_IGN); /* a file past its size limit is an error like a full disk */
}

static void receive(int number) {
    received = number;
}

void signals_defer(void) {
    const struct sigaction action = {.sa_handler = receive, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
}

bool signals_ask_to_stop(void) {
    return received;
}

void signals_end(void) {
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    if (received) raise(received);
}
