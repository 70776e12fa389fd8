#include "discover/formulas.h"

#include "discover/edits.h"

bool can_discover(const Partition *partition) {
    return partition->problem->system->net_count;
}

bool enter_found_terms(Selection *selection, Order order, Discoveries *found, Error *err) {
    const Partition *partition = selection->partition;
    Arena *arena = selection->arena;
    bool second = order == SECOND_ORDER;
    Form form = {
        .degree = 1, .open_layer = LAYER_DIRECT, .hides = second, .traits = selection->traits};
    if (second) form.system = draft_second_order(arena, partition->problem->system);
    if (!arena_ok(arena, err) || !discover(arena, partition, &form, 1, found, err)) return false;
    Form whole = {second ? "found terms, second order" : "found terms", found->whole.system,
                  .found = true, .long_windows = !found->disturbed, .hides = second};
    Form leading = {"leading terms", found->leading.system, .found = true, .hides = second};
    return (!whole.system || selection_enter(selection, whole, err)) &&
           (!leading.system || selection_enter(selection, leading, err));
}
