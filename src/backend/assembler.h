/* Encodes AVX2 instructions with Xbyak, whose interface is C++. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* With registers `to`, `a` and `mask`, and `b` in a register or in memory. */
typedef enum : int {
    MACHINE_ADD, /* to = a + b, and so on */
    MACHINE_MUL,
    MACHINE_SUB,
    MACHINE_DIV,
    MACHINE_MIN, /* a < b ? a : b */
    MACHINE_MAX,
    MACHINE_SQRT, /* of b */
    MACHINE_LESS, /* a mask of bits */
    MACHINE_AT_MOST,
    MACHINE_UNEQUAL,
    MACHINE_MUL_ADD, /* to += a b, rounded once */
    MACHINE_MUL_SUB,
    MACHINE_AND,   /* b is a register, here and next */
    MACHINE_BLEND, /* to = mask ? b : a */
    MACHINE_LOAD,  /* to = b */
    MACHINE_STORE, /* b = to */
    MACHINE_CALL   /* register 0 = function(argument, registers 0 to 2); it loses the others */
} MachineOp;

/* The code's three arguments, and its literals. Theta and those hold one number for all lanes. */
typedef enum : int { IN_REGISTER, IN_FRAME, IN_SCRATCH, IN_THETA, IN_LITERALS } Region;

typedef struct {
    Region region;
    int at; /* the register, or the offset in bytes */
} Operand;

typedef struct {
    MachineOp op;
    int to, a, mask;
    Operand b;
    const void *argument;
} MachineInstruction;

typedef struct {
    const MachineInstruction *code;
    int length;
    bool wide; /* four lanes, and not one */
    const double *literals;
    void (*function)(void);
} Assembly;

enum : int { MACHINE_REGISTERS = 16, MOST_INSTRUCTION_BYTES = 24, MOST_FRAMING_BYTES = 128 };

/* Writes a function of (frame, scratch, theta) that runs wherever it is put. False if memory ran
 * out. */
#if defined(__x86_64__)
bool assemble(const Assembly *assembly, void *bytes, size_t room);
#else
static inline bool assemble(const Assembly *, void *, size_t) {
    return false;
}
#endif

#ifdef __cplusplus
}
#endif
