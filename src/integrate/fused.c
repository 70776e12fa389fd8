/* An explicit step as one piece of native code: the rates' own instructions once for each stage,
 * between the sums that `combine` would take. */
#include "backend/native.h"
#include "integrate/stepper.h"

/* Longer rates are not worth a copy for each stage. */
constexpr int LONGEST_RATES = 1500;

/* Rows of the frame, which is [the rates' own | these | the values in between]. */
typedef struct {
    int length, begin, epoch, initial, y, error, rough_error, rates, stride, end;
} Layout;

typedef struct {
    Arena scratch;
    const Routine *routine;
    const Tableau *tableau;
    Layout at;
    int n, zero;
    Program program;
    int *renamed; /* the rates' rows, at the stage in hand */
    int *kept, kept_count;
} Fusion;

static Layout layout_of(const Stepper *stepper) {
    int first = stepper->flow->plain->rates.routines->program.rows, n = stepper->n,
        stride = n * (1 + stepper->most_directions) + QUAD, rates = first + 3 + 4 * n;
    return (Layout){first,
                    first + 1,
                    first + 2,
                    first + 3,
                    first + 3 + n,
                    first + 3 + 2 * n,
                    first + 3 + 3 * n,
                    rates,
                    stride,
                    rates + MAX_STAGES * stride};
}

/* With NO_ROW for a row of its own; any other is kept. */
static int emit(Fusion *self, int out, Instruction in) {
    in.out = out == NO_ROW ? self->program.rows++ : out;
    (void)PUSH(&self->scratch, self->program.code, self->program.length, in);
    if (out != NO_ROW) (void)PUSH(&self->scratch, self->kept, self->kept_count, out);
    return in.out;
}

static int scaled_length(Fusion *self, double factor) {
    return emit(self, NO_ROW,
                (Instruction){OP_AFFINE, .a = self->at.length, .scale = factor, .shift = -0.});
}

/* Leaves base + h * the sum of row[s] * k[s] in the renamed states. */
static void emit_sum(Fusion *self, int out, int base, const double *row, int count) {
    int weights[MAX_STAGES];
    for (int s = 0; s < count; s++)
        weights[s] = row[s] == 0 ? NO_ROW : scaled_length(self, row[s]);
    for (int i = 0; i < self->n; i++) {
        int sum = self->zero;
        for (int s = 0; s < count; s++)
            if (weights[s] != NO_ROW)
                sum = emit(self, NO_ROW,
                           (Instruction){OP_MUL_ADD, .a = weights[s],
                                         .b = self->at.rates + s * self->at.stride + i, .c = sum,
                                         .scale = 1});
        self->renamed[i] =
            emit(self, out == NO_ROW ? NO_ROW : out + i,
                 (Instruction){OP_ADD, .a = sum, .b = base == NO_ROW ? self->zero : base + i});
    }
}

static void emit_stage(Fusion *self, int s, bool forced) {
    const Program *rates = &self->routine->program;
    int *renamed = self->renamed;
    emit_sum(self, s == self->tableau->stages ? self->at.y : NO_ROW, self->at.initial,
             self->tableau->a[s], s);
    if (forced) {
        int time = emit(self, NO_ROW,
                        (Instruction){OP_ADD, .a = self->at.begin,
                                      .b = scaled_length(self, self->tableau->c[s])});
        renamed[self->n] =
            emit(self, NO_ROW, (Instruction){OP_ADD, .a = self->at.epoch, .b = time});
    }
    for (int i = self->routine->moving; i < rates->length; i++) {
        Instruction in = rates->code[i];
        in.a = renamed[in.a], in.b = renamed[in.b], in.c = renamed[in.c];
        renamed[rates->code[i].out] = emit(self, NO_ROW, in);
    }
    for (int i = 0; i < self->n; i++)
        emit(self, self->at.rates + s * self->at.stride + i,
             (Instruction){OP_AFFINE, .a = renamed[self->routine->rows[i]], .scale = 1,
                           .shift = -0.});
}

static void emit_stages(Fusion *self, StageKind kind, bool forced) {
    const Tableau *tableau = self->tableau;
    int last = tableau->stages;
    for (int row = 0; row < self->routine->program.rows; row++)
        self->renamed[row] = row;
    self->zero = emit(self, NO_ROW, (Instruction){OP_NUMBER});
    for (int s = 1; s <= (kind == STAGES_DENSE ? tableau->dense_stages : last); s++)
        emit_stage(self, kind == STAGES_DENSE ? last + s : s, forced);
    if (kind != STAGES_DENSE) emit_sum(self, self->at.error, NO_ROW, tableau->error, last + 1);
    if (kind == STAGES_EIGHTH_ORDER)
        emit_sum(self, self->at.rough_error, NO_ROW, tableau->rough_error, last + 1);
}

/* The rates' frame and the stages move into one, which has room for any tableau's values. */
static bool make_frame(Stepper *stepper, Routine *routine, Layout at) {
    size_t stage = (size_t)routine->program.length + (MAX_STAGES + 2) * ((size_t)stepper->n + 2);
    double *frame = NEW(stepper->flow->evaluator.graph.arena, double, at.end + MAX_STAGES * stage);
    if (!frame) return false;
    routine->frame = memcpy(frame, routine->frame, (size_t)at.length * sizeof *frame);
    for (int s = 0; s < MAX_STAGES; s++)
        stepper->rates[s] = memcpy(frame + at.rates + s * at.stride, stepper->rates[s],
                                   (size_t)at.stride * sizeof *frame);
    return (stepper->fused.frame = frame);
}

static NativeCode *fuse(Stepper *stepper, StageKind kind) {
    const Evaluator *evaluator = &stepper->flow->evaluator;
    Arena *arena = evaluator->graph.arena;
    Routine *routine = stepper->flow->plain->rates.routines;
    Fusion self = {.routine = routine, stepper->used, layout_of(stepper), stepper->n};
    if (!native_calls(evaluator->kernels).point || !routine->frame ||
        routine->program.length - routine->moving + stepper->n > LONGEST_RATES ||
        (!stepper->fused.frame && !make_frame(stepper, routine, self.at)))
        return nullptr;
    self.program.rows = self.at.end;
    self.renamed = NEW(&self.scratch, int, routine->program.rows);
    if (self.renamed) emit_stages(&self, kind, stepper->flow->forced);
    arena->failed |= self.scratch.failed;
    NativeCode *code = native_for_point(
        arena, evaluator->kernels,
        (Excerpt){&self.program, 0, self.program.length, self.kept, self.kept_count});
    arena_free(&self.scratch);
    return code;
}

/* A wide load would wait for the narrow stores. */
static void copy_narrowly(double *to, const volatile double *from, int count) {
    for (int i = 0; i < count; i++)
        to[i] = from[i];
}

bool fused_stages_run(Stepper *stepper, StageKind kind) {
    Flow *flow = stepper->flow;
    FusedStages *fused = &stepper->fused;
    if (stepper->directions || flow->regime != flow->plain) return false;
    if (fused->tableaus[kind] != stepper->used) {
        if (fused->tableaus[kind] || !flow_takes_quads(flow) || flow->evaluator.interprets ||
            !native_is_due(fused->runs + kind, stepper->used->stages))
            return false;
        fused->tableaus[kind] = stepper->used;
        fused->code[kind] = fuse(stepper, kind);
    }
    if (!fused->code[kind]) return false;
    Layout at = layout_of(stepper);
    double *frame = fused->frame;
    mapping_hold(&flow->plain->rates);
    frame[at.length] = stepper->length;
    frame[at.begin] = stepper->begin;
    frame[at.epoch] = flow->epoch;
    copy_narrowly(frame + at.initial, stepper->initial, stepper->n);
    fused->code[kind](frame, nullptr, flow->evaluator.theta);
    if (kind == STAGES_DENSE) return true;
    copy_narrowly(stepper->y, frame + at.y, stepper->n);
    copy_narrowly(stepper->error, frame + at.error, stepper->n);
    copy_narrowly(stepper->rough_error, frame + at.rough_error, stepper->n);
    return true;
}
