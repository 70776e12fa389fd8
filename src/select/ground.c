#include "select/ground.h"

#include "select/spelling.h"

/* A velocity is a difference over enough time to keep its noise under this share. */
constexpr double VELOCITY_NOISE = 0.05;

static double column_at(const Series *series, Span span, size_t row, int output, double offset) {
    double time = series->time[row] + offset;
    if (offset == 0 && !isnan(measured_at(series, row)[output]))
        return measured_at(series, row)[output];
    if (time < series->time[span.begin] || time > series->time[span.end - 1]) return NAN;
    while (series->time[row] > time)
        row--;
    return series_interpolate(series, output, span.begin, span.end, time, &row);
}

/* By a central difference of the fourth order; NaN near the span's ends. */
static double velocity_at(const View *view, Span span, size_t row, int output) {
    static const double WEIGHTS[] = {2. / 3, -1. / 12};
    const OutputProfile *column = view->profile->outputs + output;
    double step = view->profile->step, sum = 0;
    double lag = step * clamp(ceil(column->noise / (VELOCITY_NOISE * column->rate * step)), 1,
                              ceil((double)view->pace / 2));
    for (int k = 1; k <= COUNT_OF(WEIGHTS); k++)
        sum += WEIGHTS[k - 1] * (column_at(view->series, span, row, output, k * lag) -
                                 column_at(view->series, span, row, output, -k * lag));
    return sum / lag;
}

static void trace(Ground *ground) {
    const View *view = ground->view;
    const Equations *eq = &ground->equations;
    double *cell = ground->path;
    for (const Span *span = view->searched.at; span != view->searched.at + view->searched.count;
         span++)
        for (size_t row = span->begin; row < span->end; row++)
            for (int i = 0; i < eq->state_count; i++, cell++) {
                const State *state = eq->states + i;
                *cell = state->output != NONE
                            ? column_at(view->series, *span, row, state->output, 0)
                            : velocity_at(view, *span, row, eq->states[state->position].output);
                moments_add(ground->values + i, *cell);
            }
    for (int i = 0; i < eq->state_count; i++)
        if (eq->states[i].output != NONE)
            ground->values[i] = view->profile->outputs[eq->states[i].output].values;
    for (int i = 0; i < eq->input_count; i++)
        ground->values[eq->state_count + i] = view->profile->inputs[i].values;
}

bool ground_make(Arena *arena, const View *view, Order order, Traits traits, Ground *ground,
                 Error *err) {
    const Equations *given = view->problem->equations;
    bool second = order == SECOND_ORDER;
    *ground = (Ground){view, order, traits,
                       second ? columns_part(arena, *given) : known_part(arena, *given),
                       .open = second ? second_order_rates(arena, given) : ""};
    Source source = {"the columns", text_format(arena, "%s%s", ground->known, ground->open)};
    if (!arena_ok(arena, err) || !equations_parse(arena, &source, 1, &ground->equations, err))
        return false;
    ground->path = NEW(arena, double, spans_rows(view->searched) * ground->equations.state_count);
    if (ground->path) trace(ground);
    return arena_ok(arena, err);
}
