/* What remains a network, drawn against its arguments. */
#pragma once

#include "model/model.h"
#include "report/plot.h"

/* A plot for each argument of the first few nets; none if they have no hidden layer. */
[[nodiscard]] bool net_figure(Arena *arena, const Model *model, const Series *series, Spans spans,
                              Figure *figure, Error *err);
