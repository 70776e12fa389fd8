/* Help pages, made from the tables of commands and options. */
#pragma once

#include "commands.h"

void print_overview(FILE *stream);
void print_help(const Command *command);
