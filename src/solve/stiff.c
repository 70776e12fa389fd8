#include "solve/stiff.h"

#ifdef ODEFIT_SUNDIALS

#include "solve/field.h"
#include "solve/step.h"

#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <stdlib.h>
#include <sunlinsol/sunlinsol_dense.h>

constexpr int STEPS_PER_CALL = 5000;

#if SUNDIALS_VERSION_MAJOR < 7
#define SUN_COMM_NULL nullptr
#endif

struct Stiff {
    Arena arena;
    const Series *inputs;
    size_t row;
    Field field;
    double point[MAX_POINT_ROWS + 1 + 3 * MAX_INPUTS], *jacobian;
    uint64_t resting; /* the states that lie at a bound and push against it */
    SUNContext context;
    N_Vector states, floors;
    SUNMatrix matrix;
    SUNLinearSolver solver;
    void *cvode;
};

static int rates_at(double time, N_Vector states, N_Vector rates, void *user) {
    Stiff *self = user;
    const Equations *eq = &self->field.model->equations;
    double *x = self->point, *rate = NV_DATA_S(rates);
    double offset = time - (self->inputs->time[self->row] - self->inputs->time[0]);
    step_inputs(self->field.model, self->inputs, self->row, offset, 0, x + eq->state_count, 1);
    memcpy(x, NV_DATA_S(states), eq->state_count * sizeof *x);
    self->resting = field_bounded_rates(&self->field, x, rate, eq->state_count);
    return !isfinite(
        dot(rate, rate, (size_t)eq->state_count)); /* 1 makes CVODE try a shorter step */
}

static int jacobian_at(double time, N_Vector states, N_Vector rates, SUNMatrix matrix, void *user,
                       N_Vector work, [[maybe_unused]] N_Vector more_work,
                       [[maybe_unused]] N_Vector last_work) {
    Stiff *self = user;
    int n = (int)NV_LENGTH_S(rates), width = self->field.program.inputs;
    if (rates_at(time, states, work, user)) return 1;
    field_jacobian(&self->field, self->jacobian, n);
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            SM_ELEMENT_D(matrix, i, k) = self->resting >> i & 1 ? 0 : self->jacobian[i * width + k];
    return 0;
}

static void destroy(Stiff *self) {
    if (!self) return;
    CVodeFree(&self->cvode);
    SUNLinSolFree(self->solver);
    SUNMatDestroy(self->matrix);
    N_VDestroy(self->floors);
    N_VDestroy(self->states);
    SUNContext_Free(&self->context);
    arena_free(&self->arena);
    free(self);
}

/* SUNDIALS would print its errors. */
static bool silence(Stiff *self) {
#if SUNDIALS_VERSION_MAJOR >= 7
    SUNLogger logger;
    return !SUNContext_ClearErrHandlers(self->context) &&
           !SUNContext_GetLogger(self->context, &logger) &&
           !SUNLogger_SetWarningFilename(logger, "/dev/null");
#else
    return !CVodeSetErrFile(self->cvode, nullptr) && !CVodeSetMaxHnilWarns(self->cvode, -1);
#endif
}

static bool set_up(Stiff *self, int n, double tolerance, const double *floors) {
    if (SUNContext_Create(SUN_COMM_NULL, &self->context) ||
        !(self->states = N_VNew_Serial(n, self->context)) ||
        !(self->floors = N_VNew_Serial(n, self->context)) ||
        !(self->matrix = SUNDenseMatrix(n, n, self->context)) ||
        !(self->solver = SUNLinSol_Dense(self->states, self->matrix, self->context)) ||
        !(self->cvode = CVodeCreate(CV_BDF, self->context)))
        return false;
    N_VConst(0, self->states);
    for (int i = 0; i < n; i++)
        NV_DATA_S(self->floors)[i] = tolerance * floors[i];
    return silence(self) && !CVodeInit(self->cvode, rates_at, 0, self->states) &&
           !CVodeSVtolerances(self->cvode, tolerance, self->floors) &&
           !CVodeSetUserData(self->cvode, self) &&
           !CVodeSetMaxNumSteps(self->cvode, STEPS_PER_CALL) &&
           !CVodeSetLinearSolver(self->cvode, self->solver, self->matrix) &&
           !CVodeSetJacFn(self->cvode, jacobian_at);
}

static Stiff *create(const Model *model, const Simulation *simulation, const double *floors) {
    Stiff *self = calloc(1, sizeof *self);
    int n = model->equations.state_count;
    if (!self) return nullptr;
    self->inputs = simulation->inputs;
    self->jacobian = NEW(&self->arena, double, (n * point_rows(model)));
    if (field_init(&self->field, &self->arena, model, simulation->theta, &(Error){}) &&
        set_up(self, n, fmax(simulation->tolerance, 1e-13), floors))
        return self;
    destroy(self);
    return nullptr;
}

static void restart(Stiff *self, size_t row, double time, double stop, const double *states) {
    self->row = row;
    memcpy(NV_DATA_S(self->states), states, NV_LENGTH_S(self->states) * sizeof *states);
    CVodeReInit(self->cvode, time, self->states);
    CVodeSetStopTime(self->cvode, stop);
}

static bool advance(Stiff *self, double until, double *time, double *states) {
    const Equations *eq = &self->field.model->equations;
    double before = *time;
    int outcome = CVode(self->cvode, until, self->states, time, CV_NORMAL);
    if (outcome == CV_TOO_CLOSE || outcome >= 0) *time = until;
    for (int i = 0; i < eq->state_count; i++)
        states[i] =
            clamp(NV_DATA_S(self->states)[i], eq->states[i].bounds.low, eq->states[i].bounds.high);
    return *time == until || (outcome == CV_TOO_MUCH_WORK && *time > before * (1 + 1e-9));
}

const StiffSolver *const STIFF_SOLVER = &(const StiffSolver){create, destroy, restart, advance};

#else
const StiffSolver *const STIFF_SOLVER = nullptr;
#endif
