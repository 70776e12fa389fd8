/* The figures that show a forecast beside its data. Each draws only the first few runs
 * and columns. */
#pragma once

#include "infer/forecast.h"
#include "report/plot.h"

constexpr int MOST_RUNS_DRAWN = 3;
constexpr int MOST_COLUMNS_DRAWN = 6;
constexpr int MOST_FITS_DRAWN = 24;

typedef struct {
    const Model *model;
    const Series *series;
    const Forecast *forecast;
    double level; /* of the band */
    /* From the model's units to those that are drawn. */
    Conversion time;
    const Conversion *outputs, *inputs;
} Comparison;

const char *with_unit(Arena *arena, const char *name, const char *unit);
Axis time_axis(Arena *arena, const Comparison *comparison);
const char *output_label(Arena *arena, const Comparison *comparison, int output);

Figure forecast_figure(Arena *arena, const Comparison *comparison);
/* For a forecast that has seen every row. It has room for this many runs. */
Figure fit_figure(Arena *arena, const Comparison *comparison);
size_t fits_drawn(const Series *series);
Figure input_figure(Arena *arena, const Comparison *comparison);
Figure phase_figure(Arena *arena, const Comparison *comparison);
Figure loss_figure(Arena *arena, const Model *model);
