#include "export/bundle.h"

const char *member_name(Arena *arena, Bundle bundle, const Fitted *fitted, const char *name) {
    return bundle.count > 1 ? text_format(arena, "member%d.%s", fitted->number, name) : name;
}

const char *stacked_name(Arena *arena, Bundle bundle, const Fitted *fitted, int latent) {
    const System *system = &fitted->model->system;
    const char *name = latent < system->state_count ? system->states[latent].name : "";
    for (int p = 0; latent >= system->state_count && p < system->param_count; p++)
        if (system->params[p].effect == latent - system->state_count)
            name = text_format(arena, "%s.run", system->params[p].name);
    return member_name(arena, bundle, fitted, name);
}

int stacked_states(Bundle bundle) {
    int count = 0;
    for (int m = 0; m < bundle.count; m++)
        count += latent_count(&bundle.members[m].model->system);
    return count;
}
