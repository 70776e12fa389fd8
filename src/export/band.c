#include "export/band.h"

#include "base/numbers.h"

#include <stdlib.h>

typedef struct {
    int *at, count;
} Neighbours;

/* Of these states, or of all if there is no list, the one with no place and the fewest neighbours;
 * or -1. */
static int loneliest(const Neighbours *all, const int *places, Neighbours among) {
    int best = -1;
    for (int k = 0; k < among.count; k++) {
        int i = among.at ? among.at[k] : k;
        if (places[i] < 0 && (best < 0 || all[i].count < all[best].count)) best = i;
    }
    return best;
}

int order_in_band(Arena *arena, const Entry *entries, int count, int n, int *places) {
    Neighbours *all = NEW(arena, Neighbours, n);
    int *queue = NEW(arena, int, n), band = 0;
    for (const Entry *e = entries; !arena->failed && e != entries + count; e++)
        if (e->row < n && e->column < n && e->row != e->column)
            (void)(PUSH(arena, all[e->row].at, all[e->row].count, e->column) &&
                   PUSH(arena, all[e->column].at, all[e->column].count, e->row));
    if (arena->failed) return 0;
    for (int i = 0; i < n; i++)
        places[i] = -1;
    for (int placed = 0, visited = 0; placed < n;) {
        int next = loneliest(all, places,
                             visited < placed ? all[queue[visited]] : (Neighbours){.count = n});
        if (next < 0) {
            visited++;
            continue;
        }
        queue[placed++] = next;
        places[next] = n - placed;
    }
    for (int i = 0; i < n; i++)
        for (int k = 0; k < all[i].count; k++)
            band = max_int(band, abs(places[i] - places[all[i].at[k]]));
    return band;
}
