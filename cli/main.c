#include "line.h"
#include "signals.h"

int main(int argc, char **argv) {
    odefit_error error;
    int status = run_line(argc, argv, nullptr, &error);
    signals_end();
    return status;
}
