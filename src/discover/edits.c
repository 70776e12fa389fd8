#include "discover/edits.h"

System *draft_known_part(Arena *arena, const System *system) {
    System draft = system_draft(arena, system);
    draft.term_count = 0;
    return CLONE(arena, System, &draft, 1);
}

System *draft_second_order(Arena *arena, const System *system) {
    System *draft = draft_known_part(arena, system);
    if (arena->failed) return nullptr;
    draft->state_count = draft->output_count;
    for (int i = 0; i < draft->output_count; i++)
        system_add_velocity(draft, i);
    return arena->failed ? nullptr : draft;
}

int add_numbered_param(System *system, const char *stem, int number, double initial,
                       Bounds bounds) {
    const char *name = text_format(system->graph.arena, "%s%d", stem, number);
    return graph_leaf(&system->graph, OP_PARAM, system_add_param(system, name, initial, bounds));
}
