#include "backend/registers.h"

#include "backend/quad.h"

#include <limits.h>

constexpr int NEVER = INT_MAX;
constexpr int NO_REGISTER = -1;

typedef struct {
    Operand home;
    bool at_home;
    int reg, next; /* the operation that next reads it */
} Whereabouts;

typedef struct {
    Arena *arena;
    bool wide;
    Whereabouts *values;
    int holders[MACHINE_REGISTERS];
    unsigned pinned;                  /* the registers that the operation in hand reads */
    int *spare, spare_count, scratch; /* places of scratch: the free ones, and all */
    MachineInstruction *code;
    int length;
} Allocator;

static void emit(Allocator *self, MachineInstruction in) {
    (void)PUSH(self->arena, self->code, self->length, in);
}

static Operand operand_of(const Allocator *self, int value) {
    const Whereabouts *own = self->values + value;
    return own->reg == NO_REGISTER ? own->home : (Operand){IN_REGISTER, own->reg};
}

static void send_home(Allocator *self, int value) {
    Whereabouts *own = self->values + value;
    if (own->at_home) return;
    if (own->home.region == IN_REGISTER)
        own->home = (Operand){IN_SCRATCH, self->spare_count ? self->spare[--self->spare_count]
                                                            : self->scratch++ * (int)sizeof(Quad)};
    emit(self, (MachineInstruction){MACHINE_STORE, own->reg, .b = own->home});
    own->at_home = true;
}

static void vacate(Allocator *self, int reg) {
    int value = self->holders[reg];
    if (value == NO_VALUE) return;
    if (self->values[value].next != NEVER) send_home(self, value);
    self->values[value].reg = NO_REGISTER;
    self->holders[reg] = NO_VALUE;
}

static void occupy(Allocator *self, int reg, int value) {
    self->holders[reg] = value;
    self->values[value].reg = reg;
}

static int free_register(Allocator *self) {
    int best = 0, latest = -1;
    for (int reg = 0; reg < MACHINE_REGISTERS && latest != NEVER; reg++) {
        int next = self->holders[reg] == NO_VALUE ? NEVER : self->values[self->holders[reg]].next;
        if (next > latest && !(self->pinned >> reg & 1)) best = reg, latest = next;
    }
    vacate(self, best);
    return best;
}

static int in_register(Allocator *self, int value) {
    if (self->values[value].reg == NO_REGISTER) {
        int reg = free_register(self);
        emit(self, (MachineInstruction){MACHINE_LOAD, reg, .b = self->values[value].home});
        occupy(self, reg, value);
    }
    self->pinned |= 1U << self->values[value].reg;
    return self->values[value].reg;
}

/* Whether only a load can read it: it is one number, and must be spread over the lanes. */
static bool needs_spreading(const Allocator *self, int value) {
    return self->wide && operand_of(self, value).region >= IN_THETA;
}

/* A register that the operation may overwrite, with a copy of the value. */
static int own_copy(Allocator *self, int value) {
    const Whereabouts *own = self->values + value;
    if (own->reg != NO_REGISTER && own->next == NEVER) return own->reg;
    int reg = free_register(self);
    emit(self, (MachineInstruction){MACHINE_LOAD, reg, .b = operand_of(self, value)});
    return reg;
}

/* Whether b, and not a, is better in a register. */
static bool wants_register(const Allocator *self, int b, int a) {
    const Whereabouts *left = self->values + a, *right = self->values + b;
    if (left->reg != NO_REGISTER || needs_spreading(self, a)) return false;
    return right->reg != NO_REGISTER || needs_spreading(self, b) || right->next < left->next;
}

/* These return the result's register. */
static int compute(Allocator *self, Operation op) {
    bool accumulates = op.op == MACHINE_MUL_ADD || op.op == MACHINE_MUL_SUB;
    bool swap = (accumulates || op.op <= MACHINE_MUL) && wants_register(self, op.in[1], op.in[0]);
    int b = op.in[!swap];
    MachineInstruction in = {op.op, .a = in_register(self, op.in[swap])};
    if (op.op >= MACHINE_AND || needs_spreading(self, b)) in_register(self, b);
    if (op.op == MACHINE_BLEND) in.mask = in_register(self, op.in[2]);
    in.b = operand_of(self, b);
    if (!accumulates) self->pinned = 0; /* it reads them before it writes */
    in.to = accumulates ? own_copy(self, op.in[2]) : free_register(self);
    emit(self, in);
    return in.to;
}

/* The arguments go through memory, so that none overwrites another; but the first need not. */
static int call(Allocator *self, Operation op) {
    Operand first = op.in[0] == NO_VALUE ? (Operand){} : operand_of(self, op.in[0]);
    for (int k = 1; k < OPERANDS; k++)
        if (op.in[k] != NO_VALUE) send_home(self, op.in[k]);
    for (int reg = 0; reg < MACHINE_REGISTERS; reg++)
        vacate(self, reg);
    for (int k = 0; k < OPERANDS && op.in[k] != NO_VALUE; k++)
        emit(self,
             (MachineInstruction){MACHINE_LOAD, k, .b = k ? self->values[op.in[k]].home : first});
    emit(self, (MachineInstruction){MACHINE_CALL, .argument = op.argument});
    return 0;
}

static void forget_if_dead(Allocator *self, int value) {
    Whereabouts *own = self->values + value;
    if (own->next != NEVER) return;
    if (own->reg != NO_REGISTER) vacate(self, own->reg);
    if (own->home.region != IN_SCRATCH) return;
    (void)PUSH(self->arena, self->spare, self->spare_count, own->home.at);
    own->home = (Operand){};
}

/* `after` holds the operation that next reads each operand. */
static void place(Allocator *self, Operation op, const int *after, bool kept) {
    self->pinned = 0;
    for (int k = 0; k < OPERANDS; k++) {
        if (op.in[k] == NO_VALUE) continue;
        self->values[op.in[k]].next = after[k];
        if (self->values[op.in[k]].reg != NO_REGISTER)
            self->pinned |= 1U << self->values[op.in[k]].reg;
    }
    int reg = op.op == MACHINE_CALL   ? call(self, op)
              : op.op == MACHINE_LOAD ? own_copy(self, op.in[0])
                                      : compute(self, op);
    for (int k = 0; k < OPERANDS; k++)
        if (op.in[k] != NO_VALUE) forget_if_dead(self, op.in[k]);
    occupy(self, reg, op.out);
    if (kept) send_home(self, op.out);
    forget_if_dead(self, op.out);
}

Assembly allocate_registers(Arena *arena, const Listing *listing, int *scratch) {
    Allocator self = {arena, listing->wide, NEW(arena, Whereabouts, listing->value_count),
                      .code = NEW(arena, MachineInstruction, 3 * (size_t)listing->operation_count)};
    int (*after)[OPERANDS] = NEW(arena, typeof(*after), listing->operation_count);
    if (arena->failed) return (Assembly){};
    for (int reg = 0; reg < MACHINE_REGISTERS; reg++)
        self.holders[reg] = NO_VALUE;
    for (int v = 0; v < listing->value_count; v++)
        self.values[v] =
            (Whereabouts){listing->values[v].home, listing->values[v].at_home, NO_REGISTER, NEVER};
    for (int i = listing->operation_count; i-- > 0;) {
        const int *in = listing->operations[i].in;
        for (int k = 0; k < OPERANDS; k++)
            if (in[k] != NO_VALUE) after[i][k] = self.values[in[k]].next;
        for (int k = 0; k < OPERANDS; k++)
            if (in[k] != NO_VALUE) self.values[in[k]].next = i;
    }
    for (int i = 0; i < listing->operation_count && !arena->failed; i++)
        place(&self, listing->operations[i], after[i],
              listing->values[listing->operations[i].out].kept);
    *scratch = self.scratch;
    return (Assembly){self.code, self.length, listing->wide};
}
