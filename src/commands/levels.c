#include "commands/levels.h"

#include <string.h>

/* One label holds for a whole run, though rows may leave it out. */
[[nodiscard]] static const char *label_of(const Layout *layout, Run run, const char *name,
                                          Error *err) {
    const Table *table = layout->tables.at + layout->origins[run.begin].table;
    const char *label = "";
    int column;
    if (!table_require(table, name, "'per'", &column, err)) return nullptr;
    for (size_t row = run.begin; row < run.end; row++) {
        const char *cell = table_cell(table, layout->origins[row].row, column);
        if (*label && *cell && strcmp(cell, label) != 0)
            return error_set(
                       err, ODEFIT_BAD_DATA,
                       "%s: '%s' changes within a run, but a param is 'per' it; add it to --run",
                       layout_place(layout, row).text, name),
                   nullptr;
        if (*cell) label = cell;
    }
    if (!*label)
        error_set(err, ODEFIT_BAD_DATA, "%s: the run that starts here has no '%s'",
                  layout_place(layout, run.begin).text, name);
    return *label ? label : nullptr;
}

bool levels_read(Arena *arena, const Layout *layout, const System *system, Levels *levels,
                 Error *err) {
    size_t effects = (size_t)system->effect_count;
    NameIndex index = {};
    *levels = (Levels){};
    for (const Param *param = system->params; param != system->params + system->param_count;
         param++)
        for (size_t r = 0; param->group && r < layout->run_count; r++) {
            if (!levels->of_runs && (levels->of_runs = NEW(arena, int, layout->run_count *effects)))
                for (size_t at = 0; at < layout->run_count * effects; at++)
                    levels->of_runs[at] = NONE;
            const char *label = label_of(layout, layout->runs[r], param->group, err);
            if (!label || !arena_ok(arena, err)) return false;
            levels->of_runs[r * effects + param->effect] = names_intern(
                arena, &levels->names, &index, text_format(arena, "%d:%s", param->effect, label));
        }
    return arena_ok(arena, err);
}

bool levels_recall(Arena *arena, const Model *model, Dataset *dataset, Error *err) {
    const Inference *inference = &model->inference;
    size_t count = dataset->layout.run_count * model->system.effect_count;
    Levels levels;
    if (!inference->levels.count) return true;
    if (!levels_read(arena, &dataset->layout, &model->system, &levels, err)) return false;
    NameIndex index = names_index(arena, inference->levels);
    double *effects = dataset->series.effects = NEW(arena, double, count);
    for (size_t at = 0; !arena->failed && at < count; at++) {
        int level = levels.of_runs ? levels.of_runs[at] : NONE;
        int known =
            level == NONE ? NONE : names_look_up(inference->levels, index, levels.names.at[level]);
        effects[at] = known < 0 ? NAN : inference->level_effects[known];
    }
    return arena_ok(arena, err);
}
