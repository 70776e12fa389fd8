#include "discover/mesh.h"

#include "estimate/noise_forms.h"
#include "integrate/inputs.h"

/* In time scales. Simpson's rule is then off by about 1e-5 of a step, and 1e-3 at the longest. */
constexpr double FINE_STEP = 0.3;
constexpr double LONGEST_STEP = 1;
constexpr int MOST_PARTS = 8;
/* Of the rows that a search sees. Terms are sought several times, so each time sees fewer. */
constexpr size_t ROWS_DIVISOR = 4;
constexpr size_t LEAST_ROWS = 1000;
constexpr size_t SAMPLED_SPAN = 250;
/* In spreads: a cell that lies further off has less weight, as in Huber's estimator. */
constexpr double FAR = 3;

/* The rule's error falls with the fourth power of the step, and need only be lost in the noise. */
static int parts_of(const Partition *partition, Span span, size_t row) {
    if (row + 1 == span.end) return 1;
    double step = partition->series->time[row + 1] - partition->series->time[row];
    double longest = clamp(sqrt(sqrt(partition->noise)), FINE_STEP, LONGEST_STEP);
    return (int)clamp(ceil(step / (longest * partition->summary->time_scale)), 1, MOST_PARTS);
}

static void set_drive(Mesh *mesh, size_t node, const Series *series, const System *system,
                      size_t row, int part) {
    for (int place = 0; place < PLACES; place++) {
        double *drive = mesh->drive + place * (1 + series->inputs) * mesh->count + node;
        double since = mesh->steps[node] * (part + place / 2.);
        *drive = series->epoch + series->time[row] + since;
        for (int i = 0; i < series->inputs; i++) {
            int degree = mesh->steps[node] > 0 ? input_degree(system->inputs + i) : 0;
            drive[(1 + i) * mesh->count] = cubic_value(input_after(series, row, i, degree), since);
        }
    }
}

/* Returns the next row's node. */
static size_t add_row(Mesh *mesh, size_t node, const Partition *partition, const System *system,
                      Span span, size_t row) {
    const Series *series = partition->series;
    int parts = parts_of(partition, span, row);
    double *measured = mesh->measured + node * mesh->readings;
    fill(measured, (size_t)parts * mesh->readings, NAN);
    for (int j = 0; j < series->outputs; j++)
        *measured++ = censored_at(series, row, j) ? NAN : measured_at(series, row)[j];
    for (int i = 0; i < system->state_count && row == series->runs[span.run].begin; i++)
        if (system->states[i].start != NO_NODE) *measured++ = 0;
    mesh->first[node] = row == span.begin;
    for (int part = 0; part < parts; part++, node++) {
        mesh->steps[node] =
            row + 1 < span.end ? (series->time[row + 1] - series->time[row]) / parts : 0;
        mesh->rows[node] = row;
        set_drive(mesh, node, series, system, row, part);
    }
    return node;
}

Spans mesh_sample(Arena *arena, const Partition *partition, Spans spans) {
    size_t most = max_size(budget_of(partition->problem)->search_rows / ROWS_DIVISOR, LEAST_ROWS);
    if (spans_rows(spans) <= most) return spans;
    Spans tiles = spans_tile(arena, spans, SAMPLED_SPAN);
    return spans_sample(arena, tiles, most * tiles.count / spans_rows(spans));
}

Mesh mesh_new(Arena *arena, const Partition *partition, const System *system, Spans spans) {
    size_t count = 0;
    for (size_t s = 0; s < spans.count; s++)
        for (size_t row = spans.at[s].begin; row < spans.at[s].end; row++)
            count += (size_t)parts_of(partition, spans.at[s], row);
    int readings = system->output_count;
    for (int i = 0; i < system->state_count; i++)
        readings += system->states[i].start != NO_NODE;
    Mesh mesh = {partition->summary,
                 .first = NEW(arena, bool, count),
                 .rows = NEW(arena, size_t, count),
                 .steps = NEW(arena, double, count),
                 .drive = NEW(arena, double, (PLACES * count * (1 + system->input_count))),
                 .readings = readings,
                 .measured = NEW(arena, double, (count * readings)),
                 .shapes = NEW(arena, double, (count * readings))};
    if (arena->failed) return mesh;
    mesh.count = count;
    for (size_t s = 0, node = 0; s < spans.count; s++)
        for (size_t row = spans.at[s].begin; row < spans.at[s].end; row++)
            node = add_row(&mesh, node, partition, system, spans.at[s], row);
    fill(mesh.shapes, count * readings, 1);
    for (size_t cell = 0; cell < count * readings; cell++)
        mesh.cells += !isnan(mesh.measured[cell]);
    return mesh;
}

/* False if there is no noise to speak of. */
static bool choose_form(const Mesh *mesh, Arena *arena, const double *predicted, int output,
                        double least_noise, NoiseForm *form) {
    Residuals cells = {NEW(arena, double, mesh->count), NEW(arena, double, mesh->count),
                       NEW(arena, int8_t, mesh->count), .floor = least_noise};
    NoiseForm forms[MOST_FORMS];
    if (arena->failed) return false;
    for (size_t k = 0; k < mesh->count; k++) {
        cells.predicted[cells.count] = predicted[k];
        cells.measured[cells.count] = mesh->measured[k * mesh->readings + output];
        cells.count += !isnan(cells.measured[cells.count] + predicted[k]);
    }
    if (!(mean_residual(cells) > least_noise) || !forms_ranked(cells, true, forms)) return false;
    *form = *forms;
    return true;
}

bool mesh_weigh(Mesh *mesh, Arena *arena, const double *predicted, int output, double least_noise) {
    NoiseForm form;
    Moments variances = {};
    double *own = NEW(arena, double, mesh->count);
    if (!choose_form(mesh, arena, predicted, output, least_noise, &form)) return false;
    bool plain = form.law == &NORMAL && form.relative == 0, changed = false;
    for (size_t k = 0; k < mesh->count; k++) {
        double measured = mesh->measured[k * mesh->readings + output];
        double at[NOISE_PARAMETERS] = {isnan(predicted[k]) ? measured : predicted[k]};
        if (isnan(measured)) continue;
        form_arguments(&form, at);
        own[k] = plain ? 1
                       : square(fmax(fmax(form.law->spread(at), least_noise),
                                     fabs(measured - at[0]) / FAR));
        moments_add(&variances, own[k]);
    }
    for (size_t k = 0, cell = (size_t)output; k < mesh->count; k++, cell += mesh->readings) {
        if (own[k] == 0) continue;
        changed |= mesh->shapes[cell] != own[k] / variances.mean;
        mesh->shapes[cell] = own[k] / variances.mean;
    }
    return changed;
}

void mesh_weigh_by_neighbours(Mesh *mesh, Arena *arena, int output, double least_noise) {
    constexpr int STENCIL = 5;
    double *predicted = NEW(arena, double, mesh->count), values[STENCIL] = {};
    size_t nodes[STENCIL] = {};
    if (!predicted) return;
    fill(predicted, mesh->count, NAN);
    for (size_t k = 0, seen = 0; k < mesh->count; k++) {
        if (mesh->first[k]) seen = 0;
        if (isnan(mesh->measured[k * mesh->readings + output])) continue;
        memmove(values, values + 1, sizeof values - sizeof *values);
        memmove(nodes, nodes + 1, sizeof nodes - sizeof *nodes);
        values[STENCIL - 1] = mesh->measured[k * mesh->readings + output], nodes[STENCIL - 1] = k;
        if (++seen >= STENCIL)
            predicted[nodes[2]] = (4 * (values[1] + values[3]) - values[0] - values[4]) / 6;
    }
    /* Noise is as large in differences of any order. What higher ones take away is the cubic's
     * error. */
    Moments misses = {};
    for (size_t k = 0; k < mesh->count; k++)
        moments_add(&misses, fabs(predicted[k] - mesh->measured[k * mesh->readings + output]));
    if (misses.mean < 2 * mesh->summary->outputs[output].noise)
        mesh_weigh(mesh, arena, predicted, output, least_noise);
}

double reading_scale(const Model *model, int reading) {
    int starts = reading - model->system.output_count, state = 0;
    if (starts < 0) return model->scaling.outputs[reading].scale;
    while (model->system.states[state].start == NO_NODE || starts--)
        state++;
    return model->scaling.states[state].scale;
}
