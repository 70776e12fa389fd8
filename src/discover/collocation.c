#include "discover/collocation.h"

#include "system/expand.h"

/* In a state's scales: how far from its usual value a span may begin. */
constexpr double LOOSENESS = 5;
/* The rule's own error is no white noise, so it counts as this many times its size. */
constexpr double RULE_MARGIN = 3;

static void free_compiled(void *self) {
    arena_free(&((Collocation *)self)->compiled);
}

Collocation *collocation_new(Arena *arena, const Unknowns *unknowns, const Laws *laws, Mesh mesh,
                             Scope largest) {
    size_t n = (size_t)largest.latent_count, m = (size_t)largest.reading_count, nodes = mesh.count;
    size_t latents = (size_t)latent_count(&unknowns->model->system);
    Collocation *self = NEW(arena, Collocation, 1);
    if (!self || !arena_on_free(arena, free_compiled, self)) return nullptr;
    *self = (Collocation){arena,
                          unknowns,
                          laws,
                          mesh,
                          INFINITY,
                          .kalman = kalman_new(arena, (int)n, (int)m, nodes, mesh.first),
                          .entries = NEW(arena, double, (nodes * n * n)),
                          .rates = NEW(arena, double, (2 * latents * nodes)),
                          .middles = NEW(arena, double, (latents * nodes)),
                          .defects = NEW(arena, Batch, (nodes * n)),
                          .misfits = NEW(arena, Batch, (nodes * m)),
                          .start = NEW(arena, Batch, n),
                          .forcing = NEW(arena, Batch, (nodes * n)),
                          .direct = NEW(arena, Batch, (nodes * m)),
                          .innovations = NEW(arena, Batch, (nodes * m))};
    return self;
}

static void list_readings(Expansion *expansion, int *readings) {
    const System *system = expansion->system;
    for (int j = 0; j < system->output_count; j++)
        *readings++ = expand(expansion, system->outputs[j].value);
    for (int i = 0; i < system->state_count; i++)
        if (system->states[i].start != NO_NODE)
            *readings++ = graph_sub(expansion->graph, expansion->point[i],
                                    expand(expansion, system->states[i].start));
}

static Tabulator compile_some(const Collocation *self, Graph *graph, const int *roots,
                              const int *chosen, int count) {
    int some[count + 1];
    for (int i = 0; i < count; i++)
        some[i] = roots[chosen[i]];
    Tabulation wanted = {point_size(self->system), latent_count(self->system), .by_theta = true};
    return tabulator_new(self->unknowns->model->kernels.f64, graph, wanted, some, count);
}

static void compile_system(Collocation *self) {
    const System *system = self->system;
    const Kernels *kernels = self->unknowns->model->kernels.f64;
    Arena *arena = &self->compiled;
    Graph graph = graph_new(arena);
    Expansion expansion = expansion_new(&graph, system, self->unknowns->count);
    int count = self->unknowns->variable_count, *variables = self->writing.variables;
    int *rates = NEW(arena, int, latent_count(system)),
        *readings = NEW(arena, int, self->mesh.readings);
    if (arena->failed) return;
    for (int i = 0; i < system->state_count; i++)
        rates[i] = expand(&expansion, system->states[i].rate);
    for (int v = 0; v < count; v++)
        variables[v] = expand(&expansion, variables[v]);
    list_readings(&expansion, readings);
    Tabulation plain = {point_size(system)};
    Scope scope = self->scope;
    self->all_rates = tabulator_new(kernels, &graph, plain, rates, latent_count(system));
    self->variables = tabulator_new(kernels, &graph, plain, variables, count);
    self->scope_rates = compile_some(self, &graph, rates, scope.latents, scope.latent_count);
    self->readings = compile_some(self, &graph, readings, scope.readings, scope.reading_count);
}

/* NONE if it is not among them. */
static int place_of(int value, const int *values, int count) {
    for (int i = 0; i < count; i++)
        if (values[i] == value) return i;
    return NONE;
}

static void find_moving(Collocation *self, const Tabulator *tabulator) {
    for (int e = 0; e < tabulator->jacobian.count; e++) {
        Node source = tabulator->sources[e];
        if (source.op == OP_THETA && source.index >= self->unknowns->count &&
            place_of(source.index, self->moving, self->moving_count) == NONE)
            (void)PUSH(&self->compiled, self->moving, self->moving_count, source.index);
    }
}

bool collocation_take(Collocation *self, const Formula *formula, Scope scope) {
    Arena *arena = &self->compiled;
    arena_free(arena);
    self->scope = scope;
    self->kalman.states = scope.latent_count, self->kalman.outputs = scope.reading_count;
    self->writing = (Writing){self->unknowns, self->laws, .offsets = true};
    self->moving = nullptr, self->moving_count = 0;
    self->system = formula_write(arena, formula, &self->writing);
    if (self->system) compile_system(self);
    if (self->system && !arena->failed) {
        find_moving(self, &self->scope_rates);
        find_moving(self, &self->readings);
        self->theta = NEW(arena, double, self->unknowns->count + self->system->param_count);
        self->rate_table =
            NEW(arena, double, (self->mesh.count * tabulator_width(&self->scope_rates)));
        self->reading_table =
            NEW(arena, double, (self->mesh.count * tabulator_width(&self->readings)));
    }
    self->arena->failed |= arena->failed;
    return !self->arena->failed;
}

static void tabulate_at(const Collocation *self, const Tabulator *tabulator, const double *latents,
                        Place place, double *table) {
    size_t nodes = self->mesh.count;
    int count = latent_count(self->system), driven = point_size(self->system) - count;
    const double *inputs[count + driven];
    for (int i = 0; i < count; i++)
        inputs[i] = latents + i * nodes;
    for (int i = 0; i < driven; i++)
        inputs[count + i] = self->mesh.drive + (place * driven + i) * nodes;
    tabulate(tabulator, self->theta, inputs, nodes, table);
}

static void evaluate(Collocation *self, const Path *path) {
    const Mesh *mesh = &self->mesh;
    size_t size = latent_count(self->system) * mesh->count;
    const double *x = path->states, *f0 = self->rates, *f1 = f0 + size;
    tabulate_at(self, &self->all_rates, x, AT_START, self->rates);
    tabulate_at(self, &self->all_rates, x + 1, AT_END, self->rates + size);
    for (size_t at = 0; at < size;)
        for (size_t k = 0; k < mesh->count; k++, at++)
            self->middles[at] = mesh->steps[k] > 0 ? (x[at] + x[at + 1]) / 2 +
                                                         mesh->steps[k] * (f0[at] - f1[at]) / 8
                                                   : x[at];
    tabulate_at(self, &self->scope_rates, self->middles, AT_MIDDLE, self->rate_table);
    tabulate_at(self, &self->readings, x, AT_START, self->reading_table);
}

/* (nodes, roots, scope): the slopes by the scope's latent variables. */
static void gather_slopes(const Collocation *self, const Tabulator *tabulator, const double *table,
                          double *slopes) {
    size_t nodes = self->mesh.count, n = (size_t)self->scope.latent_count;
    size_t size = n * tabulator->roots;
    fill(slopes, nodes * size, 0);
    for (int r = 0; r < tabulator->roots; r++)
        for (int e = tabulator->jacobian.first[r]; e < tabulator->jacobian.first[r + 1]; e++) {
            int i = place_of(tabulator->sources[e].index, self->scope.latents, (int)n);
            if (i == NONE || tabulator->sources[e].op != OP_VARIABLE) continue;
            for (size_t k = 0; k < nodes; k++)
                slopes[k * size + r * n + i] = table[(tabulator->roots + e) * nodes + k];
        }
}

/* With Z = h A, the rule's slopes give inverse = (1 - Z/2 + Z^2/12)^-1, and `a` becomes the
 * transition, 1 + inverse Z. That matrix is near 1, so it needs no pivots. */
[[gnu::always_inline]] static inline void discretise(double h, double *a, double *inverse, int n) {
    double z[n * n] = {};
    for (int i = 0; i < n * n; i++)
        z[i] = h > 0 ? h * a[i] : 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int l = 0; l < n; l++)
                sum += z[i * n + l] * z[l * n + j];
            inverse[i * n + j] = (i == j) - z[i * n + j] / 2 + sum / 12;
        }
    for (int p = 0; p < n; p++) {
        double pivot = 1 / inverse[p * n + p];
        inverse[p * n + p] = 1;
        for (int j = 0; j < n; j++)
            inverse[p * n + j] *= pivot;
        for (int i = 0; i < n; i++) {
            if (i == p) continue;
            double factor = inverse[i * n + p];
            inverse[i * n + p] = 0;
            for (int j = 0; j < n; j++)
                inverse[i * n + j] -= factor * inverse[p * n + j];
        }
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = i == j;
            for (int l = 0; l < n; l++)
                sum += inverse[i * n + l] * z[l * n + j];
            a[i * n + j] = sum;
        }
}

/* From the path to the usual values, which the prior is centred on. */
static void set_start(const Collocation *self, const Path *path, size_t node, Batch *start) {
    for (int i = 0; i < self->scope.latent_count; i++) {
        int latent = self->scope.latents[i];
        start[i].at[0] = self->unknowns->model->scaling.states[latent].shift -
                         path->states[latent * self->mesh.count + node];
    }
}

/* The midpoint rule's error e2 shows, and Simpson's is then about e2^2 / (h f). */
[[gnu::always_inline]] static inline void set_interval(Collocation *self, const Path *path,
                                                       size_t k, int n) {
    const Affine *units = self->unknowns->model->scaling.states;
    size_t nodes = self->mesh.count, ends = latent_count(self->system) * nodes;
    double h = self->mesh.steps[k], *inverse = self->entries + k * n * n;
    double defects[n], bend = 0, move = 1e-300;
    discretise(h, self->kalman.transition + k * n * n, inverse, n);
    for (int i = 0; i < n; i++) {
        size_t at = self->scope.latents[i] * nodes + k;
        double middle = self->rate_table[i * nodes + k],
               scale = units[self->scope.latents[i]].scale;
        double e2 = h > 0 ? h * (self->rates[at] - 2 * middle + self->rates[ends + at]) / 6 : 0;
        defects[i] = path->states[at] + h * middle + e2 - path->states[at + 1];
        bend += square(e2 / scale), move += square(h * middle / scale);
    }
    for (int i = 0; i < n; i++) {
        int latent = self->scope.latents[i];
        self->defects[k * n + i].at[0] = dot(inverse + i * n, defects, (size_t)n);
        self->kalman.process[k * n + i] =
            h * path->process[latent] +
            square(RULE_MARGIN * units[latent].scale * bend) / (move + bend);
    }
    for (int i = 0; i < n * n; i++)
        inverse[i] *= h;
    if (!mesh_ends_span(&self->mesh, k)) return;
    fill(self->kalman.transition + k * n * n, (size_t)n * n, 0);
    set_start(self, path, k + 1, self->defects + k * n);
}

/* The path of a state outside the scope has the noise of its column, which reaches the rates. */
static void add_outside_noise(Collocation *self, const Path *path) {
    const Tabulator *rates = &self->scope_rates;
    const Mesh *mesh = &self->mesh;
    for (int r = 0; r < rates->roots; r++)
        for (int e = rates->jacobian.first[r]; e < rates->jacobian.first[r + 1]; e++) {
            Node source = rates->sources[e];
            if (source.op != OP_VARIABLE || latent_output(self->system, source.index) == NONE ||
                place_of(source.index, self->scope.latents, rates->roots) != NONE)
                continue;
            double intensity =
                path->noise[latent_output(self->system, source.index)] * mesh->summary->step;
            const double *slopes = self->rate_table + (rates->roots + e) * mesh->count;
            for (size_t k = 0; k < mesh->count; k++)
                self->kalman.process[k * rates->roots + r] +=
                    intensity * mesh->steps[k] * square(slopes[k]);
        }
}

static void set_readings(Collocation *self, const Path *path) {
    const Mesh *mesh = &self->mesh;
    size_t m = (size_t)self->scope.reading_count;
    gather_slopes(self, &self->readings, self->reading_table, self->kalman.reads);
    for (size_t k = 0; k < mesh->count; k++)
        for (size_t j = 0; j < m; j++) {
            int reading = self->scope.readings[j];
            size_t cell = k * mesh->readings + reading;
            double least = square(LEAST_NOISE * reading_scale(self->unknowns->model, reading));
            self->misfits[k * m + j].at[0] =
                self->reading_table[j * mesh->count + k] - mesh->measured[cell];
            self->kalman.variance[k * m + j] =
                isnan(mesh->measured[cell]) ? INFINITY
                                            : path->noise[reading] * mesh->shapes[cell] + least;
        }
}

double collocation_linearise(Collocation *self, const Path *path) {
    int n = self->scope.latent_count;
    evaluate(self, path);
    gather_slopes(self, &self->scope_rates, self->rate_table, self->kalman.transition);
    for (size_t k = 0; k < self->mesh.count; k++)
        BY_SIZE(n, set_interval, self, path, k);
    add_outside_noise(self, path);
    set_start(self, path, 0, self->start);
    set_readings(self, path);
    for (int i = 0; i < n; i++) {
        int latent = self->scope.latents[i];
        self->kalman.prior[i] = square(self->unknowns->model->scaling.states[latent].scale *
                                       (latent < self->system->state_count ? LOOSENESS : 1));
    }
    return kalman_factor(&self->kalman);
}

/* Adds `weight` times the effects of an entry of theta to one of the batch. */
static void add_effects(Collocation *self, int entry, double weight, int lane) {
    size_t nodes = self->mesh.count, n = (size_t)self->scope.latent_count;
    size_t m = (size_t)self->scope.reading_count;
    const Tabulator *both[] = {&self->scope_rates, &self->readings};
    for (int reads = 0; reads < 2; reads++)
        for (int r = 0, e = 0; e < both[reads]->jacobian.count; e++) {
            while (e >= both[reads]->jacobian.first[r + 1])
                r++;
            if (both[reads]->sources[e].op != OP_THETA || both[reads]->sources[e].index != entry)
                continue;
            const double *slopes =
                (reads ? self->reading_table : self->rate_table) + (both[reads]->roots + e) * nodes;
            for (size_t k = 0; reads && k < nodes; k++)
                self->direct[k * m + r].at[lane] += weight * slopes[k];
            for (size_t k = 0; !reads && k < nodes; k++)
                for (size_t i = k * n; i < (k + 1) * n; i++)
                    self->forcing[i].at[lane] += weight * self->entries[i * n + r] * slopes[k];
        }
}

/* With the defects and the misfits in the first of the batch, or with nothing. */
static Forcing begin_forcing(Collocation *self, bool misfit) {
    size_t states = self->mesh.count * self->scope.latent_count * sizeof(Batch);
    size_t readings = self->mesh.count * self->scope.reading_count * sizeof(Batch);
    if (!misfit)
        return (Forcing){memset(self->forcing, 0, states), memset(self->direct, 0, readings)};
    return (Forcing){memcpy(self->forcing, self->defects, states),
                     memcpy(self->direct, self->misfits, readings), self->start};
}

void collocation_columns(Collocation *self, double *columns) {
    size_t cells = self->mesh.count * self->scope.reading_count;
    for (int first = 0; first <= self->moving_count; first += BATCH) {
        int lanes = min_int(BATCH, 1 + self->moving_count - first);
        Forcing forcing = begin_forcing(self, !first);
        for (int lane = !first; lane < lanes; lane++)
            add_effects(self, self->moving[first + lane - 1], 1, lane);
        kalman_whiten(&self->kalman, forcing, self->innovations, nullptr);
        for (size_t cell = 0; cell < cells; cell++)
            for (int lane = 0; lane < lanes; lane++)
                columns[(first + lane) * cells + cell] = self->innovations[cell].at[lane];
    }
}

void collocation_follow(Collocation *self, const double *step, double *predicted) {
    Forcing forcing = begin_forcing(self, true);
    for (int p = 0; p < self->moving_count; p++)
        add_effects(self, self->moving[p], step[p], 0);
    kalman_whiten(&self->kalman, forcing, self->innovations, predicted);
}

void collocation_leverage(Collocation *self, int unknown, double *leverage) {
    begin_forcing(self, false);
    add_effects(self, unknown, 1, 0);
    for (size_t i = 0; i < self->mesh.count * self->scope.latent_count; i++)
        leverage[i] = self->forcing[i].at[0];
}

void collocation_variables(const Collocation *self, double *table) {
    tabulate_at(self, &self->variables, self->middles, AT_MIDDLE, table);
}
