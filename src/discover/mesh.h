/* The times at which discovery follows a path: some rows of the data, and more between those that
 * are far apart. */
#pragma once

#include "select/partition.h"

/* The places in an interval at which the rates are taken. */
typedef enum : int { AT_START, AT_MIDDLE, AT_END, PLACES } Place;

typedef struct {
    const Summary *summary;
    size_t count;
    bool *first;   /* (count): it begins a span */
    size_t *rows;  /* (count): at it, or last before it */
    double *steps; /* (count): to the next node; 0 at a span's last */
    double *drive; /* (PLACES, 1 + inputs, count): the time and the inputs */
    /* A reading is a column, or after those a state's distance from its stated start. */
    int readings;
    double *measured; /* (count, readings); NaN where there is none */
    double *shapes;   /* (count, readings): the noise's variance, over its mean */
    double cells;     /* that are measured */
} Mesh;

/* Failure shows in the arena. */
Mesh mesh_new(Arena *arena, const Partition *partition, const System *system, Spans spans);
/* Each search sees only so many rows. */
Spans mesh_sample(Arena *arena, const Partition *partition, Spans spans);

static inline bool mesh_ends_span(const Mesh *mesh, size_t node) {
    return node + 1 == mesh->count || mesh->first[node + 1];
}

/* Sets a column's shapes by the noise law that suits its residuals from the (count) `predicted`
 * values. Returns whether they changed. */
bool mesh_weigh(Mesh *mesh, Arena *arena, const double *predicted, int output, double least_noise);

/* Before there is a path: from the cubic through each cell's neighbours. */
void mesh_weigh_by_neighbours(Mesh *mesh, Arena *arena, int output, double least_noise);

double reading_scale(const Model *model, int reading);
