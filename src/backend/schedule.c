#include "backend/schedule.h"

#include "base/numbers.h"

#include <stdlib.h>

/* The longest chain of instructions that leads to it. Those that move count from MOVES on. */
constexpr int MOVES = 1 << 30;

typedef struct {
    int level;
    Instruction in;
} Ranked;

static int by_rank(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    if (a->level != b->level) return a->level - b->level;
    return a->in.op != b->in.op ? a->in.op - b->in.op : a->in.out - b->in.out;
}

int program_schedule(Arena *arena, Program *program, int moving) {
    Instruction *body = program->code + program->constants;
    int count = program->length - program->constants, still = 0;
    if (program->scratch || arena->failed) return program->constants;
    int *levels = NEW(arena, int, program->rows);
    Ranked *ranked = NEW(arena, Ranked, count);
    if (arena->failed) return program->constants;
    for (int i = 0; i < moving; i++)
        levels[i] = MOVES;
    for (int i = 0; i < count; i++) {
        const int operands[] = {body[i].a, body[i].b, body[i].c};
        int *level = levels + body[i].out;
        for (int k = 0; k < op_operands(body[i].op); k++)
            *level = max_int(*level, levels[operands[k]] + 1);
        ranked[i] = (Ranked){*level, body[i]};
        still += *level < MOVES;
    }
    qsort(ranked, (size_t)count, sizeof *ranked, by_rank);
    for (int i = count; i-- > 0;) {
        body[i] = ranked[i].in;
        if (i + 1 < count && i + 1 != still && body[i + 1].op == body[i].op)
            body[i].alike = body[i + 1].alike + 1;
    }
    arena_release(arena, ranked);
    arena_release(arena, levels);
    return program->constants + still;
}
