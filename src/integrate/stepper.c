#include "integrate/stepper.h"

#include <float.h>

/* A step aims a little under the tolerance, and changes by a bounded factor. */
constexpr double SAFETY = 0.9;
constexpr double EIGHTH_ORDER_SAFETY = 0.8; /* its estimates scatter more */
constexpr double LEAST_GROWTH = 0.2;
constexpr double MOST_GROWTH = 6;
/* Sensitivities only steer a search, so they may be this much less exact; and one that is under
 * this share of its state's size, for a unit of theta, steers nothing. */
constexpr double TANGENT_LATITUDE = 100;
constexpr double SMALLEST_TANGENT = 1e-3;
/* The step times the Jacobian's spectral radius is about this where stability, and not accuracy,
 * holds an explicit step back. Under a tight tolerance a dead fast mode does so sooner, at the
 * second constant times the tolerance's fifth root. */
constexpr double STABILITY_LIMIT = 2.5;
constexpr double DEAD_MODE_LIMIT = 25;
constexpr int EVIDENCE_TO_SWITCH = 15;
/* Where its stages are taken together an implicit step costs no more, so it is turned to sooner. */
constexpr double EAGER_SHARE = 0.5;
constexpr int EAGER_EVIDENCE = 4;

/* The eighth order's estimates can be trusted from this tolerance down. It is taken up once so many
 * steps have run freely. Its steps are about three times as long, and it has stability limits of
 * its own, with an eighth root. */
constexpr double EIGHTH_ORDER_TOLERANCE = 3e-7;
constexpr int CALM_STEPS = 4;
constexpr double EIGHTH_ORDER_REACH = 3;
constexpr double EIGHTH_STABILITY_LIMIT = 4.5;
constexpr double EIGHTH_DEAD_MODE_LIMIT = 20;

static double lesser(double a, double b) {
    return a < b ? a : b;
}

static double greater(double a, double b) {
    return a > b ? a : b;
}

void stepper_init(Stepper *stepper, Arena *arena, Flow *flow) {
    size_t n = (size_t)flow->n, directions = (size_t)flow->evaluator.directions.count,
           size = n * (1 + directions) + QUAD;
    *stepper = (Stepper){flow,
                         flow->n,
                         (int)directions,
                         .tableau = tableau_named(SOLVER_DOPRI),
                         .used = tableau_named(SOLVER_DOPRI),
                         .borrowed_share = 1,
                         .units = NEW(arena, double, directions),
                         .assumed = NEW(arena, double, n),
                         .y = NEW(arena, double, size),
                         .initial = NEW(arena, double, size),
                         .error = NEW(arena, double, size),
                         .rough_error = NEW(arena, double, size),
                         .inverse_scales = NEW(arena, double, n),
                         .weights = NEW(arena, double, n),
                         .largest = NEW(arena, double, n),
                         .floors = NEW(arena, double, n),
                         .scales = NEW(arena, double, n),
                         .tangent_sizes = NEW(arena, double, directions + QUAD),
                         .new_tangent_sizes = NEW(arena, double, directions + QUAD)};
    double *rates = NEW(arena, double, MAX_STAGES *size);
    for (int s = 0; rates && s < MAX_STAGES; s++)
        stepper->rates[s] = rates + s * size;
    if (stepper->units) fill(stepper->units, directions, 1);
}

static void note_sizes(Stepper *stepper) {
    for (int i = 0; i < stepper->n; i++)
        stepper->largest[i] = greater(fabs(stepper->y[i]), stepper->largest[i]);
}

void stepper_begin(Stepper *stepper, int directions) {
    stepper->directions = directions;
    stepper->size = (size_t)stepper->n * (1 + directions);
    stepper->wanted = 0;
    stepper->implicit = stepper->eighth_order = false;
    stepper->evidence = stepper->calm_steps = 0;
    stepper->radau.regime = nullptr;
    for (int i = 0; i < stepper->n; i++) {
        stepper->largest[i] = 0;
        stepper->floors[i] = stepper->y[i] != 0        ? 0
                             : stepper->assumed[i] > 0 ? stepper->assumed[i]
                                                       : NAN;
    }
    for (int p = 0; p < directions; p++) {
        bool moves_start = false;
        for (int i = 0; i < stepper->n; i++)
            moves_start |= stepper->y[stepper->n + i * directions + p] != 0;
        stepper->tangent_sizes[p] = moves_start ? 0 : SMALLEST_TANGENT / stepper->units[p];
    }
    stepper_restart(stepper);
}

void stepper_restart(Stepper *stepper) {
    stepper->has_rates = false;
    stepper->radau.earlier_length = 0;
    stepper->radau.usual_contraction = 1;
    stepper->radau.jacobian_is_fresh = false;
    note_sizes(stepper);
}

/* A state that starts at 0, and whose size nobody knows, borrows that of the largest. */
static void find_scales(Stepper *stepper, const double *end) {
    double borrowed = 1e-150;
    for (int i = 0; i < stepper->n; i++) {
        stepper->scales[i] = greater(greater(stepper->largest[i], fabs(end[i])), 1e-150);
        borrowed = greater(stepper->scales[i], borrowed);
    }
    for (int i = 0; i < stepper->n; i++)
        stepper->scales[i] = greater(stepper->scales[i], isnan(stepper->floors[i])
                                                             ? stepper->borrowed_share * borrowed
                                                             : stepper->floors[i]);
}

void weigh_states(Stepper *stepper, const double *end, double tolerance) {
    /* No step is more exact than its time, which is rounded. */
    double blur = 4 * DBL_EPSILON / stepper->length *
                  (fabs(stepper->begin) + stepper->flow->forced * fabs(stepper->flow->epoch));
    const double *initial = stepper->initial, *scales = stepper->scales;
    double *restrict weights = stepper->weights;
    find_scales(stepper, end);
    for (int i = 0, n = stepper->n; i < n; i++) {
        double size = greater(greater(fabs(initial[i]), fabs(end[i])), SMALLEST_SHARE * scales[i]);
        weights[i] = 1 / (tolerance * size + blur * fabs(end[i] - initial[i]));
    }
}

static double weighed_error(const Stepper *stepper, const double *error, const double *end) {
    double worst = 0, poison = 0;
    for (int i = 0; i < stepper->n; i++) {
        worst = greater(fabs(error[i]) * stepper->weights[i], worst);
        poison += 0 * (error[i] + end[i]);
    }
    return poison == 0 ? worst : INFINITY;
}

double state_error(Stepper *stepper, const double *error, const double *end, double tolerance) {
    weigh_states(stepper, end, tolerance);
    return weighed_error(stepper, error, end);
}

/* Each direction's errors count against its own largest entry, in the states' scales. */
WIDE double quad_error(Stepper *stepper, int first, const double *error, const double *end,
                       size_t stride, double tolerance) {
    Quad errors = {}, sizes = *(Quad *)(stepper->tangent_sizes + first);
    double worst = 0;
    for (int i = 0; i < stepper->n; i++) {
        double weight = stepper->inverse_scales[i];
        Quad size = weight * QUAD_ABS(*(const Quad *)(end + i * stride));
        errors += weight * QUAD_ABS(*(const Quad *)(error + i * stride));
        sizes = QUAD_MAX(size, sizes);
    }
    *(Quad *)(stepper->new_tangent_sizes + first) = sizes;
    errors /= sizes + DBL_MIN;
    for (int lane = 0; lane < QUAD && first + lane < stepper->directions; lane++)
        worst = isnan(errors[lane]) ? INFINITY : greater(errors[lane], worst);
    return worst / (TANGENT_LATITUDE * tolerance * sqrt(stepper->n));
}

void weigh_tangents(Stepper *stepper) {
    for (int i = 0; i < stepper->n; i++)
        stepper->inverse_scales[i] = 1 / stepper->scales[i];
}

double tangent_error(Stepper *stepper, const double *error, const double *end, double tolerance) {
    double worst = 0;
    weigh_tangents(stepper);
    for (int p = 0, n = stepper->n; p < stepper->directions; p += QUAD)
        worst = greater(quad_error(stepper, p, error + n + p, end + n + p,
                                   (size_t)stepper->directions, tolerance),
                        worst);
    return worst;
}

static void combine_rates(Stepper *stepper, double *out, const double *base, const double *row,
                          int count) {
    double weights[MAX_STAGES];
    for (int s = 0; s < count; s++)
        weights[s] = stepper->length * row[s];
    combine(stepper, out, base, weights, stepper->rates, count, stepper->size);
}

/* Stage s is taken at `y`, from those before it. */
static void take_stage(Stepper *stepper, int s, double *y) {
    const Tableau *tableau = stepper->used;
    combine_rates(stepper, y, stepper->initial, tableau->a[s], s);
    flow_rates(stepper->flow, stepper->begin + tableau->c[s] * stepper->length, y,
               stepper->rates[s], stepper->directions);
}

static void take_stages(Stepper *stepper) {
    const Tableau *tableau = stepper->used;
    if (fused_stages_run(stepper, stepper->eighth_order ? STAGES_EIGHTH_ORDER : STAGES_USUAL))
        return;
    for (int s = 1; s <= tableau->stages; s++)
        take_stage(stepper, s, stepper->y);
    if (stepper->fixed_step > 0) return;
    combine_rates(stepper, stepper->error, nullptr, tableau->error, tableau->stages + 1);
    if (stepper->eighth_order)
        combine_rates(stepper, stepper->rough_error, nullptr, tableau->rough_error,
                      tableau->stages + 1);
}

static double sharpened(double error, double rough) {
    double size = greater(0.1 * rough, error);
    return size > 0 && isfinite(size) ? square(error) / size : size;
}

static double explicit_attempt(Stepper *stepper) {
    const double *y = stepper->y, tolerance = stepper->tolerance;
    take_stages(stepper);
    if (stepper->fixed_step > 0) return isfinite(dot(y, y, (size_t)stepper->n)) ? 0 : INFINITY;
    double ratio = state_error(stepper, stepper->error, y, tolerance);
    if (stepper->eighth_order)
        ratio = sharpened(ratio, weighed_error(stepper, stepper->rough_error, y));
    if (!stepper->directions || !(ratio <= 1)) return ratio;
    double tangents = tangent_error(stepper, stepper->error, y, tolerance);
    if (stepper->eighth_order)
        tangents = sharpened(tangents, tangent_error(stepper, stepper->rough_error, y, tolerance));
    return greater(ratio, tangents);
}

/* The last two stages are both at the step's end, so their difference shows the rates' slope. The
 * sensitivities may be held back while the states rest, so one of them counts too. */
static double explicit_stiffness(const Stepper *stepper) {
    const Tableau *tableau = stepper->used;
    double steepest = 0;
    for (int part = 0, last = tableau->stages; part <= (stepper->directions > 0); part++) {
        double rates = 0, states = 0;
        for (int i = 0; i < stepper->n; i++) {
            size_t at = part ? (size_t)stepper->n + (size_t)i * stepper->directions +
                                   stepper->directions - 1
                             : (size_t)i;
            double apart = 0;
            for (int s = 0; s < last; s++)
                apart += (tableau->a[last][s] - tableau->a[last - 1][s]) * stepper->rates[s][at];
            rates += square((stepper->rates[last][at] - stepper->rates[last - 1][at]) /
                            stepper->scales[i]);
            states += square(apart / stepper->scales[i]);
        }
        if (states > 0) steepest = greater(rates / states, steepest);
    }
    return sqrt(steepest);
}

static void find_limits(Stepper *stepper) {
    double tolerance = stepper->limits.tolerance = stepper->tolerance;
    stepper->limits.usual = (flow_takes_quads(stepper->flow) ? EAGER_SHARE : 1) *
                            fmin(STABILITY_LIMIT, DEAD_MODE_LIMIT * pow(tolerance, 0.2));
    stepper->limits.eighth_order =
        fmin(EIGHTH_STABILITY_LIMIT, EIGHTH_DEAD_MODE_LIMIT * pow(tolerance, 0.125));
}

/* The search for a switch and the record of the past both count on a low order. */
static bool suits_eighth_order(const Stepper *stepper) {
    const Flow *flow = stepper->flow;
    bool kinked = flow->model->params_at && flow->model->architecture.activation == ACTIVATION_RELU;
    return stepper->tolerance <= EIGHTH_ORDER_TOLERANCE && !flow->switch_count &&
           !flow->delays.count && !kinked;
}

static void change_order(Stepper *stepper) {
    stepper->eighth_order = !stepper->eighth_order;
    stepper->wanted *= stepper->eighth_order ? EIGHTH_ORDER_REACH : 1 / EIGHTH_ORDER_REACH;
    stepper->evidence = stepper->calm_steps = 0;
}

/* Where the eighth order seems stiff, the fifth takes over and judges. */
static void weigh_methods(Stepper *stepper) {
    bool eager = flow_takes_quads(stepper->flow) || stepper->eighth_order;
    if (stepper->eighth_order && !stepper->evidence && ++stepper->calm_steps % CALM_STEPS) return;
    if (stepper->limits.tolerance != stepper->tolerance) find_limits(stepper);
    double stiffness = stepper->implicit ? stepper->length * stepper->radau.spectral_radius
                                         : explicit_stiffness(stepper);
    bool stiff =
        stiffness > (stepper->eighth_order ? stepper->limits.eighth_order : stepper->limits.usual);
    stepper->evidence = max_int(stepper->evidence + (stiff != stepper->implicit ? 1 : -1), 0);
    bool decided = stepper->evidence >= (eager ? EAGER_EVIDENCE : EVIDENCE_TO_SWITCH);
    if (stepper->eighth_order) {
        if (decided) change_order(stepper);
        return;
    }
    stepper->calm_steps =
        stepper->implicit || stepper->evidence ? 0 : min_int(stepper->calm_steps + 1, CALM_STEPS);
    if (stepper->calm_steps == CALM_STEPS && suits_eighth_order(stepper)) change_order(stepper);
    if (!decided) return;
    stepper->implicit = !stepper->implicit;
    stepper->evidence = 0;
    stepper->radau.regime = nullptr;
    stepper->radau.earlier_length = 0;
}

/* A share of the time in which the fastest state moves by its own size. */
static double first_step(Stepper *stepper, double span) {
    double speed = 0;
    find_scales(stepper, stepper->y);
    for (int i = 0; i < stepper->n; i++)
        if (stepper->scales[i] > 1e-100)
            speed = greater(fabs(stepper->rates[0][i]) / stepper->scales[i], speed);
    return clamp(pow(stepper->tolerance, 0.2) / speed, 1e-12 * span, span / (speed > 0 ? 1 : 100));
}

static void prepare(Stepper *stepper, double stop) {
    double *swapped = stepper->initial;
    /* An implicit step finds those at its start beside its stages. */
    if (stepper->has_rates)
        for (size_t i = 0; i < stepper->size; i++)
            stepper->rates[0][i] = stepper->rates[stepper->used->stages][i];
    else if (!stepper->implicit || stepper->wanted == 0)
        flow_rates(stepper->flow, stepper->time, stepper->y, stepper->rates[0],
                   stepper->directions);
    stepper->eighth_order &= stepper->fixed_step == 0;
    stepper->used = stepper->eighth_order ? tableau_eighth_order() : stepper->tableau;
    stepper->has_dense_stages = !stepper->used->dense_stages;
    if (stepper->fixed_step > 0)
        stepper->wanted =
            (stop - stepper->time) / steps_across(stop - stepper->time, stepper->fixed_step);
    else if (stepper->wanted == 0)
        stepper->wanted = first_step(stepper, stop - stepper->time);
    stepper->initial = stepper->y;
    stepper->y = swapped;
    stepper->begin = stepper->time;
    stepper->was_implicit = stepper->implicit;
}

/* The factor on the step's length. Factors of the Jacobian are worth more than a slight growth. */
static double growth(const Stepper *stepper, double ratio) {
    if (isnan(ratio)) return 0.5;
    float root = stepper->implicit       ? sqrtf(sqrtf((float)ratio))
                 : stepper->eighth_order ? sqrtf(sqrtf(sqrtf((float)ratio)))
                                         : powf((float)ratio, 0.2F);
    double factor = clamp((stepper->eighth_order ? EIGHTH_ORDER_SAFETY : SAFETY) / root,
                          LEAST_GROWTH, MOST_GROWTH);
    return stepper->implicit && ratio <= 1 && factor > 0.9 && factor < 1.3 ? 1 : factor;
}

/* A step that a stop cut short says little about the next, but for its order. */
static void plan_next(Stepper *stepper, double next, bool cut) {
    bool cramped = cut && stepper->length * EIGHTH_ORDER_REACH < stepper->wanted;
    if (!cut || next > stepper->wanted) stepper->wanted = next;
    if (!cut || stepper->implicit)
        weigh_methods(stepper);
    else if (!stepper->eighth_order)
        stepper->calm_steps = 0;
    else if (cramped)
        change_order(stepper);
}

bool stepper_advance(Stepper *stepper, double stop) {
    prepare(stepper, stop);
    double shortest = greater(4 * DBL_EPSILON * fabs(stepper->begin), 1e-200), ratio;
    bool stops, rejected = false;
    for (;; rejected = true) {
        stops = stepper->begin + 1.01 * stepper->wanted + shortest >= stop;
        double end = stops ? stop : stepper->begin + greater(stepper->wanted, shortest);
        stepper->length =
            stops || !stepper->implicit ? end - stepper->begin : greater(stepper->wanted, shortest);
        ratio = stepper->implicit ? radau_attempt(stepper, rejected) : explicit_attempt(stepper);
        stepper->time = end;
        if (ratio <= 1) break;
        if (stepper->fixed_step > 0 || stepper->length <= 3 * shortest ||
            stepper->flow->evaluator.graph.arena->failed)
            return stepper_undo(stepper), false;
        stepper->wanted = stepper->length * lesser(growth(stepper, ratio), SAFETY);
    }
    if (stepper->implicit) radau_accept(stepper);
    stepper->has_rates = !stepper->implicit;
    if (stepper->fixed_step > 0) return true;
    note_sizes(stepper);
    for (int p = 0; p < stepper->directions; p++)
        stepper->tangent_sizes[p] = stepper->new_tangent_sizes[p];
    plan_next(stepper, stepper->length * lesser(growth(stepper, ratio), rejected ? 1 : MOST_GROWTH),
              stops && stepper->length < stepper->wanted);
    return true;
}

void stepper_undo(Stepper *stepper) {
    memcpy(stepper->y, stepper->initial, stepper->size * sizeof(double));
    stepper->time = stepper->begin;
    stepper_restart(stepper);
}

static void take_dense_stages(Stepper *stepper) {
    const Tableau *tableau = stepper->used;
    stepper->has_dense_stages = true;
    if (fused_stages_run(stepper, STAGES_DENSE)) return;
    for (int s = 1; s <= tableau->dense_stages; s++)
        take_stage(stepper, tableau->stages + s, stepper->error);
}

/* The weights of the stages, at a share s of the step. */
WIDE static void dense_weights(const Tableau *tableau, double length, double s, double *weights) {
    double r = 1 - s, bump = square(s * r), ends = length * s * s * (3 - 2 * s);
    double terms[] = {length * bump, length * bump * s, length * bump * s * r,
                      length * bump * s * r * s};
    for (int j = 0; j <= tableau->stages + tableau->dense_stages; j += QUAD) {
        Quad sum = ends * *(const Quad *)(tableau->a[tableau->stages] + j);
        for (int term = 0; term < tableau->dense_terms; term++)
            sum += terms[term] * *(const Quad *)(tableau->dense[term] + j);
        *(Quad *)(weights + j) = sum;
    }
    weights[0] += length * s * r * r;
    weights[tableau->stages] -= length * s * s * r;
}

void stepper_interpolate(Stepper *stepper, double time, double *y, size_t size) {
    const Tableau *tableau = stepper->used;
    double s = (time - stepper->begin) / stepper->length, weights[MAX_STAGES] = {};
    if (stepper->was_implicit) {
        radau_interpolate(stepper, s, y, size);
        return;
    }
    if (!stepper->has_dense_stages) take_dense_stages(stepper);
    dense_weights(tableau, stepper->length, s, weights);
    combine(stepper, y, stepper->initial, weights, stepper->rates,
            tableau->stages + 1 + tableau->dense_stages, size);
}
