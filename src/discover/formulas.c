#include "discover/formulas.h"

[[nodiscard]] static bool enter_terms(Selection *selection, Order order, Discovery terms,
                                      Error *err) {
    bool second = order == SECOND_ORDER;
    const char *name =
        text_format(selection->arena, "%s%s", terms.name, second ? ", second order" : "");
    return arena_ok(selection->arena, err) &&
           selection_enter(selection,
                           (Form){name, terms.system, .found = !terms.patchwork,
                                  .patchwork = terms.patchwork, .family = terms.family,
                                  .hides = second},
                           err);
}

bool enter_found_terms(Selection *selection, Order order, Discoveries *found, Error *err) {
    bool ok =
        discover(selection->arena, selection->partition, order, selection->traits, found, err);
    for (int i = 0; ok && i < found->count; i++)
        ok = enter_terms(selection, order, found->at[i], err);
    return ok && (!found->leading ||
                  enter_terms(selection, order, (Discovery){"leading terms", found->leading}, err));
}
