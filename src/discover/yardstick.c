#include "discover/yardstick.h"

#include "discover/design.h"
#include "select/subsample.h"

constexpr int YARDSTICK_ROWS = 256;
constexpr int YARDSTICK_SPANS = 64;

bool plain_columns(Arena *arena, const System *given, System *plain, Error *err) {
    *plain = system_new(arena);
    for (int j = 0; j < given->output_count; j++) {
        int state = system_add_state(plain, given->outputs[j].name, false);
        if (!arena->failed)
            system_add_output(plain, given->outputs[j].name,
                              graph_leaf(&plain->graph, OP_STATE, state));
    }
    for (int i = 0; i < given->input_count; i++)
        (void)PUSH(arena, plain->inputs, plain->input_count, (Input){given->inputs[i].name});
    return system_complete(plain, err);
}

bool linear_yardstick(const Problem *given, int hidden, double *score, Error *err) {
    Arena arena = {};
    Subsample subsample;
    System plain;
    Partition partition;
    Selection *selection = NEW(&arena, Selection, 1);

    bool ok = subsample_make(&arena, given, given->robust, &subsample, err) &&
              partition_make(&arena, &subsample.problem, &partition, err) &&
              plain_columns(&arena, given->system, &plain, err);
    if (ok) {
        *selection = (Selection){.arena = &arena, .partition = &partition};
        subsample.problem.system = &plain;
        subsample.problem.settings = settings_unset();
        if (!partition.held_out)
            partition.folds->train = spans_sample(
                &arena, spans_tile(&arena, partition.searched, YARDSTICK_ROWS), YARDSTICK_SPANS);
        Form linear = design_form(&arena, &partition, &(Design){{KIND_LINEAR, hidden}});
        ok = arena_ok(&arena, err) && selection_enter(selection, linear, err) &&
             selection_judge(selection, "Fitting a linear model", err);
        *score = selection->candidates->score;
        selection_end(selection, nullptr);
    }
    arena_free(&arena);
    return ok;
}
