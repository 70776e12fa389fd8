/* Reads the command line, runs a command, and gives the exit status. */
#pragma once

#include <odefit.h>

/* `team` is nullptr for a process that works alone. Only its first process prints `error`. */
int run_line(int argc, char **argv, const odefit_team *team, odefit_error *error);
