#include "discover/response.h"

#include "base/linear.h"

/* About as many cells as a search among terms can use. */
constexpr double WANTED_CELLS = 400;
/* A column whose new part is under this share of it is lost in rounding error. */
constexpr double DEPENDENT = 1e-8;

typedef struct {
    Collocation *collocation;
    double *leverage;
    size_t *blocks;  /* (nodes) */
    double *weights; /* (cells): 1 / the root of how many innovations it sums */
    Batch *sums;     /* (cells) */
} Along;

/* Gram and Schmidt's method, a second time where the first took much. */
bool orthonormalise(double *column, const double *rows, int rank, size_t length, double *parts) {
    double before, after, more[rank + 1];
    inner_products(&before, column, 1, column, 1, length);
    project_out(column, 1, rows, rank, length, parts);
    inner_products(&after, column, 1, column, 1, length);
    if (after < 1e-4 * before) {
        project_out(column, 1, rows, rank, length, more);
        for (int i = 0; i < rank; i++)
            parts[i] += more[i];
        inner_products(&after, column, 1, column, 1, length);
    }
    if (!(after > square(DEPENDENT) * before) || isinf(after)) return false;
    double scale = 1 / (parts[rank] = sqrt(after));
    for (size_t i = 0; i < length; i++)
        column[i] *= scale;
    return true;
}

void response_columns(const Response *self, const double *values, int count, double *columns) {
    double parts[count * self->nuisances + 1];
    self->respond(self, values, count, columns);
    project_out(columns, count, self->nuisance, self->nuisances, self->cells, parts);
}

static void describe_variables(Arena *arena, Response *self) {
    int count = self->pricing.unknowns->variable_count;
    const Unknown *unknown = self->pricing.unknowns->at + self->pricing.unknown;
    self->values = NEW(arena, Moments, count);
    for (const int *v = unknown->variables;
         self->values && v != unknown->variables + unknown->count; v++)
        for (size_t k = 0; k < self->points; k++)
            moments_add(self->values + *v, self->variables[*v * self->points + k]);
}

/* Of (nodes, groups) innovations. */
static void sum_blocks(const Response *self, const double *innovations, double *column) {
    const Along *along = self->subject;
    size_t length = self->cells / self->groups;
    fill(column, self->cells, 0);
    for (size_t k = 0; k < self->points; k++)
        for (size_t at = along->blocks[k]; at < self->cells; at += length)
            column[at] += along->weights[at] * *innovations++;
}

WIDE static void respond(const Response *self, const double *values, int count, double *columns) {
    const Along *along = self->subject;
    Collocation *collocation = along->collocation;
    size_t n = (size_t)collocation->scope.latent_count, points = self->points;
    size_t length = self->cells / self->groups;
    for (int first = 0; first < count; first += BATCH) {
        const double *from[BATCH];
        for (int w = 0; w < BATCH; w++)
            from[w] = values + min_int(first + w, count - 1) * points;
        for (size_t k = 0; k < points; k++) {
            Quad low = {from[0][k], from[1][k], from[2][k], from[3][k]};
            Quad high = {from[4][k], from[5][k], from[6][k], from[7][k]};
            for (size_t i = k * n; i < (k + 1) * n; i++) {
                collocation->forcing[i].halves[0] = along->leverage[i] * low;
                collocation->forcing[i].halves[1] = along->leverage[i] * high;
            }
        }
        kalman_whiten(&collocation->kalman, (Forcing){collocation->forcing},
                      collocation->innovations, nullptr);
        const Batch *innovation = collocation->innovations;
        memset(along->sums, 0, self->cells * sizeof(Batch));
        for (size_t k = 0; k < points; k++)
            for (size_t at = along->blocks[k]; at < self->cells; at += length)
                batch_add(along->sums + at, along->weights[at], innovation++);
        for (int w = 0; w < min_int(BATCH, count - first); w++)
            for (size_t at = 0; at < self->cells; at++)
                *columns++ = along->sums[at].at[w];
    }
}

static void make_blocks(Arena *arena, Response *self) {
    Along *along = self->subject;
    const Kalman *kalman = &along->collocation->kalman;
    size_t rows = 0, m = (size_t)self->groups;
    for (size_t k = 0; k < self->points; k++) {
        along->blocks[k] = rows;
        rows += dot(kalman->weights + k * m, kalman->weights + k * m, m) > 0;
    }
    const Summary *summary = along->collocation->mesh.summary;
    size_t each = (size_t)clamp(ceil((double)(rows * m) / WANTED_CELLS), 1,
                                fmax(summary->time_scale / summary->step, 2));
    self->caution = fmax(self->caution / (double)each, 1);
    size_t length = rows / each + 1;
    self->cells = length * m;
    self->sizes = NEW(arena, double, m);
    along->weights = NEW(arena, double, self->cells);
    along->sums = NEW(arena, Batch, self->cells);
    if (arena->failed) return;
    for (size_t k = 0; k < self->points; k++) {
        along->blocks[k] /= each;
        for (size_t j = 0; j < m; j++)
            along->weights[j * length + along->blocks[k]] += kalman->weights[k * m + j] != 0;
    }
    for (size_t at = 0; at < self->cells; at++)
        if (along->weights[at] > 0)
            along->weights[at] = 1 / sqrt(along->weights[at]), self->sizes[at / length]++;
}

/* Whether the system or another function has it. */
static bool is_nuisance(const Collocation *collocation, const Sum *sum, int param) {
    for (int s = 0; s < collocation->writing.slot_count; s++) {
        Slot slot = collocation->writing.slots[s];
        if (slot.param == param && (uintptr_t)slot.value - (uintptr_t)sum >= sizeof *sum)
            return true;
    }
    return false;
}

Response response_along_path(Arena *arena, Collocation *collocation, Pricing pricing,
                             double correlation) {
    size_t nodes = collocation->mesh.count, all = nodes * collocation->scope.reading_count;
    size_t count = (size_t)collocation->moving_count;
    Along along = {collocation, NEW(arena, double, (nodes * collocation->scope.latent_count)),
                   NEW(arena, size_t, nodes)};
    Response self = {pricing,
                     false,
                     correlation,
                     nodes,
                     NEW(arena, double, (nodes * pricing.unknowns->variable_count)),
                     .groups = collocation->scope.reading_count,
                     .respond = respond,
                     .subject = CLONE(arena, Along, &along, 1)};
    if (!arena->failed) make_blocks(arena, &self);
    double *columns = NEW(arena, double, (all * (1 + count))), parts[count + 1];
    self.misfit = NEW(arena, double, self.cells);
    self.nuisance = NEW(arena, double, (count * self.cells));
    if (arena->failed) return self;
    collocation_variables(collocation, self.variables);
    describe_variables(arena, &self);
    collocation_leverage(collocation, pricing.unknown, along.leverage);
    collocation_columns(collocation, columns);
    sum_blocks(&self, columns, self.misfit);
    for (size_t p = 0; p < count; p++) {
        double *column = self.nuisance + self.nuisances * self.cells;
        if (!is_nuisance(collocation, pricing.formula->sums + pricing.unknown,
                         collocation->moving[p] - pricing.unknowns->count))
            continue;
        sum_blocks(&self, columns + (1 + p) * all, column);
        self.nuisances += orthonormalise(column, self.nuisance, self.nuisances, self.cells, parts);
    }
    project_out(self.misfit, 1, self.nuisance, self.nuisances, self.cells, parts);
    return self;
}

static void rescale(const Response *self, const double *values, int count, double *columns) {
    for (size_t at = 0; at < count * self->points; at++)
        columns[at] = *(const double *)self->subject * values[at];
}

/* Scaled so that the values have a mean square of 1. */
Response response_of_values(Arena *arena, Pricing pricing, size_t points, double *variables,
                            const double *values) {
    double count = (double)points, squares = dot(values, values, points);
    double scale = squares > 0 ? sqrt(count / squares) : 1;
    Response self = {pricing,
                     .caution = fmax(count / FEWEST_INDEPENDENT, 1),
                     points,
                     variables,
                     .cells = points,
                     .groups = 1,
                     .sizes = CLONE(arena, double, &count, 1),
                     .misfit = NEW(arena, double, points),
                     .respond = rescale,
                     .subject = CLONE(arena, double, &scale, 1)};
    describe_variables(arena, &self);
    for (size_t k = 0; k < points && !arena->failed; k++)
        self.misfit[k] = -scale * values[k];
    return self;
}
