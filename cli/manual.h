/* The manual page and the shell's completion, made from the tables of commands and options. */
#pragma once

void print_manual(void);
void print_completion(void);
