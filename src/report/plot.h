/* Plots as SVG. However many points a mark has, it is drawn with a bounded number. */
#pragma once

#include "report/axis.h"

/* Okabe and Ito's colours, which stay apart under colour blindness. */
typedef enum : int { BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, BLACK, GREY } Colour;

typedef enum : int {
    MARK_LINE,
    MARK_DASHES,
    MARK_DOTS,
    MARK_BAND,    /* from `low` to `high` */
    MARK_WHISKERS /* a point at y, and a bar from `low` to `high` */
} MarkKind;

/* A NaN breaks a line. */
typedef struct {
    MarkKind kind;
    Colour colour;
    const char *label; /* for the legend; or nullptr */
    size_t count;
    const double *x, *y, *low, *high;
    bool loose; /* it may widen the axes only a little, as it might be huge */
} Mark;

typedef struct {
    const char *title;
    Axis x, y;
    const double *divider; /* an upright line at this x; or nullptr */
    Mark *marks;
    int count;
} Plot;

/* Plots in a grid. Start from {.arena = ..., .columns = ...}. */
typedef struct {
    Arena *arena;
    int columns;
    Plot *plots;
    int count;
} Figure;

/* Those that are not NaN. */
size_t points_in(const Mark *mark);

void figure_add(Figure *figure, Plot plot);
/* Adds to the last plot. */
void figure_mark(Figure *figure, Mark mark);
void figure_write(Text *svg, const Figure *figure);

/* `count` values, `stride` apart, plus `shift`. */
double *strided(Arena *arena, const double *values, size_t count, size_t stride, double shift);
