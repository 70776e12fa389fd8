#include "commands/point.h"

[[nodiscard]] static bool read_item(Arena *arena, const Model *model, const char *option,
                                    Names names, const char *item, double *point, Error *err) {
    const System *system = &model->system;
    char *name = CLONE(arena, char, item, strlen(item) + 1),
         *equals = name ? strrchr(name, '=') : nullptr;
    double value;
    if (!arena_ok(arena, err)) return false;
    if (!equals || !parse_number(text_trim(equals + 1), &value))
        return fail(err, ODEFIT_BAD_USAGE, "--%s takes name=number, not '%s'", option, item);
    *equals = '\0';
    name = text_trim(name);
    int index = names_find(names, name);
    if (index < 0 || !*name)
        return fail(err, ODEFIT_BAD_USAGE, "--%s: '%s' is not a state%s%s", option, name,
                    names.count > latent_count(system) + 1 ? " or an input" : "",
                    suggest_name(names, name).text);
    if (index < system->state_count &&
        value != clamp(value, system->states[index].bounds.low, system->states[index].bounds.high))
        return fail(err, ODEFIT_BAD_USAGE, "--%s: %s is outside the bounds of '%s'", option,
                    equals + 1, name);
    point[index] = value;
    return true;
}

bool read_point(const Model *model, const char *option, Names items, double *point, Error *err) {
    const System *system = &model->system;
    const char *all[point_size(system)];
    Names names = {all, 0};
    for (int i = 0; i < latent_count(system); i++)
        all[names.count++] = i < system->state_count ? system->states[i].name : "";
    all[names.count++] = "t";
    for (int i = 0; i < system->input_count && !strcmp(option, "at"); i++)
        all[names.count++] = system->inputs[i].name;
    fill(point, (size_t)point_size(&model->system), NAN);
    Arena arena = {};
    bool ok = true;
    for (int i = 0; ok && i < items.count; i++)
        ok = read_item(&arena, model, option, names, items.at[i], point, err);
    arena_free(&arena);
    return ok;
}
