#include "backend/native.h"

#include "backend/quad.h"
#include "backend/registers.h"
#include "base/numbers.h"

#include <sys/mman.h>

/* Longer code outgrows the cache, and is no faster than the interpreter. */
constexpr int LONGEST_NATIVE = 100000;

typedef struct {
    int row_bytes;
    void (*function)(void);
    bool compact;  /* only the kept rows are in the frame */
    bool networks; /* the function runs those too */
} Form;

/* Value i is row i, and the others follow. */
typedef struct {
    Arena *arena, scratch;
    Listing listing;
    double *literals;
    int literal_count;
} Lowering;

static int new_value(Lowering *self, Value value) {
    Listing *listing = &self->listing;
    return PUSH(&self->scratch, listing->values, listing->value_count, value)
               ? listing->value_count - 1
               : 0;
}

static Value literal_value(Lowering *self, double number) {
    Value value = {{IN_LITERALS, self->literal_count * (int)sizeof number}, .at_home = true};
    (void)PUSH(&self->scratch, self->literals, self->literal_count, number);
    return value;
}

static int literal(Lowering *self, double number) {
    return new_value(self, literal_value(self, number));
}

static void operate(Lowering *self, MachineOp op, int out, int a, int b, int c) {
    (void)PUSH(&self->scratch, self->listing.operations, self->listing.operation_count,
               (Operation){op, out, {a, b, c}});
}

static int compare(Lowering *self, MachineOp op, int a, int b) {
    int mask = new_value(self, (Value){});
    operate(self, op, mask, a, b, NO_VALUE);
    return mask;
}

/* A number is read where it lies. */
static void lower_number(Lowering *self, const Instruction *in) {
    Value value = in->op == OP_NUMBER
                      ? literal_value(self, in->shift)
                      : (Value){{IN_THETA, in->entry * (int)sizeof(double)}, .at_home = true};
    if (self->listing.values[in->out].kept)
        operate(self, MACHINE_LOAD, in->out, new_value(self, value), NO_VALUE, NO_VALUE);
    else
        self->listing.values[in->out] = value;
}

/* The code may outlive the program, so it has a copy of the instruction. */
static void lower_call(Lowering *self, const Instruction *in, int out, int a, int b) {
    (void)PUSH(
        &self->scratch, self->listing.operations, self->listing.operation_count,
        (Operation){MACHINE_CALL, out, {a, b, NO_VALUE}, CLONE(self->arena, Instruction, in, 1)});
}

/* A network reads and writes the frame itself. `c` tells it where the scratch begins. */
static void lower_network(Lowering *self, Instruction in, int scratch) {
    in.c = scratch;
    lower_call(self, &in, new_value(self, (Value){}), NO_VALUE, NO_VALUE);
}

/* Only a shift of -0 leaves even the sign of a zero as it is. */
static void lower_affine(Lowering *self, const Instruction *in) {
    bool adds_nothing = in->shift == 0 && signbit(in->shift);
    int out = in->out, a = in->a;
    if (in->scale == 1 && adds_nothing)
        operate(self, MACHINE_LOAD, out, a, NO_VALUE, NO_VALUE);
    else if (adds_nothing)
        operate(self, MACHINE_MUL, out, a, literal(self, in->scale), NO_VALUE);
    else if (in->scale == 1)
        operate(self, MACHINE_ADD, out, a, literal(self, in->shift), NO_VALUE);
    else
        operate(self, MACHINE_MUL_ADD, out, a, literal(self, in->scale), literal(self, in->shift));
}

static void lower(Lowering *self, const Instruction *in) {
    static constexpr MachineOp PLAIN[] = {[OP_ADD] = MACHINE_ADD, [OP_SUB] = MACHINE_SUB,
                                          [OP_MUL] = MACHINE_MUL, [OP_DIV] = MACHINE_DIV,
                                          [OP_MIN] = MACHINE_MIN, [OP_MAX] = MACHINE_MAX};
    int out = in->out, a = in->a, b = in->b;
    switch (in->op) {
    case OP_NUMBER:
    case OP_THETA: lower_number(self, in); break;
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_DIV: operate(self, PLAIN[in->op], out, a, b, NO_VALUE); break;
    case OP_MIN:
    case OP_MAX: operate(self, PLAIN[in->op], out, b, a, NO_VALUE); break;
    case OP_SQRT: operate(self, MACHINE_SQRT, out, a, a, NO_VALUE); break;
    case OP_MUL_ADD:
        operate(self, in->scale < 0 ? MACHINE_MUL_SUB : MACHINE_MUL_ADD, out, a, b, in->c);
        break;
    case OP_AFFINE: lower_affine(self, in); break;
    case OP_STEP:
    case OP_POSITIVE:
        b = compare(self, in->op == OP_STEP ? MACHINE_AT_MOST : MACHINE_LESS, literal(self, 0), a);
        operate(self, MACHINE_AND, out, b, literal(self, 1), NO_VALUE);
        break;
    case OP_IF:
        operate(self, MACHINE_BLEND, out, in->c, b,
                compare(self, MACHINE_UNEQUAL, a, literal(self, 0)));
        break;
    default: lower_call(self, in, out, a, op_operands(in->op) > 1 ? b : NO_VALUE);
    }
}

static void lower_all(Lowering *self, Excerpt excerpt, Form form) {
    const Program *program = excerpt.program;
    const Instruction *first = program->code + excerpt.from, *end = program->code + excerpt.to;
    bool *kept = NEW(&self->scratch, bool, program->rows);

    self->listing = (Listing){NEW(&self->scratch, Operation, 2 * (excerpt.to - excerpt.from)),
                              NEW(&self->scratch, Value, 2 * program->rows),
                              .value_count = program->rows, .wide = form.row_bytes > 8};
    if (self->scratch.failed || !kept) return;
    for (int i = 0; i < excerpt.kept_count; i++)
        kept[excerpt.kept[i]] = true;
    for (const Instruction *in = first; in != end; in++)
        if (in->op == OP_CALL) memset(kept + in->a, true, (size_t)in->network->features);
    for (int row = 0; row < program->rows; row++)
        self->listing.values[row] = (Value){{IN_FRAME, row * form.row_bytes}, true, kept[row]};
    for (const Instruction *in = first; in != end; in++) {
        if (in->op == OP_CALL || in->op == OP_CALL_SLOPES) {
            lower_network(self, *in, program->rows);
            continue;
        }
        self->listing.values[in->out].at_home = false;
        if (form.compact && !kept[in->out]) self->listing.values[in->out].home = (Operand){};
        lower(self, in);
    }
}

typedef struct {
    void *start;
    size_t bytes;
} Pages;

static void unmap(void *subject) {
    const Pages *pages = subject;
    if (pages->start != MAP_FAILED) munmap(pages->start, pages->bytes);
}

/* The pages are never writable and executable at once. */
static NativeCode *install(Arena *arena, const Assembly *assembly) {
    Pages *pages = CLONE(arena, Pages, &(Pages){MAP_FAILED}, 1);
    if (!pages || !arena_on_free(arena, unmap, pages)) return nullptr;
    pages->bytes = (size_t)assembly->length * MOST_INSTRUCTION_BYTES + MOST_FRAMING_BYTES;
    pages->start =
        mmap(nullptr, pages->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    arena->failed |= pages->start == MAP_FAILED || !assemble(assembly, pages->start, pages->bytes);
    return arena->failed || mprotect(pages->start, pages->bytes, PROT_READ | PROT_EXEC)
               ? nullptr
               : (NativeCode *)pages->start;
}

static NativeCode *translate(Arena *arena, Excerpt excerpt, Form form, int *scratch) {
    if (!form.function || arena->failed || (excerpt.program->scratch && !form.networks) ||
        excerpt.to - excerpt.from > LONGEST_NATIVE)
        return nullptr;
    Lowering self = {arena};
    lower_all(&self, excerpt, form);
    Assembly assembly = self.scratch.failed
                            ? (Assembly){}
                            : allocate_registers(&self.scratch, &self.listing, scratch);
    assembly.literals = CLONE(arena, double, self.literals, self.literal_count);
    assembly.function = form.function;
    arena->failed |= self.scratch.failed;
    NativeCode *code = arena->failed ? nullptr : install(arena, &assembly);
    arena_free(&self.scratch);
    return code;
}

NativeCode *native_for_point(Arena *arena, const Kernels *kernels, Excerpt excerpt) {
    return translate(arena, excerpt,
                     (Form){sizeof(double), native_calls(kernels).point, .networks = true},
                     &(int){});
}

NativeCode *native_for_quads(Arena *arena, const Kernels *kernels, Excerpt excerpt) {
    return translate(arena, excerpt, (Form){sizeof(Quad), native_calls(kernels).quad}, &(int){});
}

Program native_for_lanes(Arena *arena, const Kernels *kernels, Program program) {
    int *outputs = NEW(arena, int, program.output_count), scratch = 0;
    if (!outputs) return program;
    for (int i = 0; i < program.output_count; i++)
        outputs[i] = program.output + i;
    program.native =
        translate(arena, (Excerpt){&program, 0, program.outputs_end, outputs, program.output_count},
                  (Form){ROW_BYTES, native_calls(kernels).quad, .compact = true}, &scratch);
    arena_release(arena, outputs);
    if (program.native)
        program.rows = program.output + program.output_count +
                       (int)ceil_div(scratch * sizeof(Quad), ROW_BYTES);
    return program;
}
