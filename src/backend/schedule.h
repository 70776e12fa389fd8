/* Orders a program's instructions for a single point, where each would wait for the one before. */
#pragma once

#include "backend/program.h"

/* Those that the first `moving` inputs do not reach come first. The others follow level by level,
 * with like ones together, and it returns where they begin. A program with networks is left as it
 * is. */
int program_schedule(Arena *arena, Program *program, int moving);
