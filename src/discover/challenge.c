#include "discover/challenge.h"

#include "discover/design.h"
#include "discover/formulas.h"
#include "discover/shapes.h"
#include "discover/yardstick.h"
#include "integrate/field.h"
#include "language/print.h"
#include "select/subsample.h"

constexpr size_t PROBES = 500;

/* A black box knows nothing of doses, events or differences between runs, and needs rows that are
 * mostly whole. */
static bool may_be_challenged(const Problem *problem) {
    const System *system = problem->system;
    return !knows_no_physics(problem) && system_is_continuous(system) && !system->effect_count &&
           !system->disturbance_count && !training_is_given(&problem->settings) &&
           problem->settings.form != FORM_LINEAR &&
           problem->summary->empty_cells < problem->series->rows * problem->series->outputs / 2;
}

/* Only the quick forms, with as many states as the equations have. */
[[nodiscard]] static bool race_black_boxes(Selection *selection, int hidden, Error *err) {
    static const char STAGE[] = "Comparing the equations with a black box";
    Arena *arena = selection->arena;
    Form linear = design_form(arena, selection->partition, &(Design){{KIND_LINEAR, hidden}});
    Form shallow = design_form(arena, selection->partition, &(Design){{KIND_SHALLOW, hidden}});
    if (!arena_ok(arena, err) || !selection_enter(selection, linear, err) ||
        !enter_found_terms(selection, hidden, &(Discoveries){}, err) ||
        !selection_judge(selection, STAGE, err))
        return false;
    const Candidate *leader = selection_leader(selection), *first = selection->candidates;
    if (leader && leaves_only_noise(selection->partition, leader->folds)) return true;
    if (first->finished && isfinite(first->score) && takes_a_state_space(first->model))
        shallow.parent = first;
    return selection_enter(selection, shallow, err) && selection_judge(selection, STAGE, err);
}

typedef struct {
    PathPoints path;
    Field field;
    double *point;
} Side;

[[nodiscard]] static bool side_init(Side *side, Arena *arena, const Partition *partition,
                                    const Candidate *candidate, Error *err) {
    side->point = NEW(arena, double, point_size(&candidate->model->system));
    return path_points(arena, (Fitted){candidate->model, candidate->folds}, partition->series,
                       partition->folds->train, PROBES, &side->path, err) &&
           field_init(&side->field, arena, candidate->model, candidate->folds->theta, err);
}

/* The measured states are the black box's, so that one rate's error does not show in the others. */
static const double *rates_at(Side *side, const Side *box, const Series *series, size_t row) {
    const System *system = &side->field.model->system;
    size_t n = (size_t)system->state_count, boxed = (size_t)box->field.model->system.state_count;
    for (size_t i = 0; i < n; i++) {
        int output = system->states[i].output;
        side->point[i] = output == NONE ? side->path.states[row * n + i]
                                        : box->path.states[row * boxed + output];
    }
    side->point[n] = series->epoch + series->time[row];
    memcpy(side->point + n + 1, input_at(series, row), series->inputs * sizeof(double));
    return field_evaluate(&side->field, side->point);
}

/* The column whose rate differs most from the black box's; or if it is no state, whose value does.
 */
static int worst_column(const Partition *partition, Side *own, Side *box) {
    const System *system = &own->field.model->system;
    int outputs = system->output_count, worst = 0;
    Moments misses[outputs] = {};
    Spans spans = partition->folds->train;
    for (const Span *span = spans.at; span != spans.at + spans.count; span++)
        for (size_t row = span->begin; row < span->end; row++) {
            const double *ours = rates_at(own, box, partition->series, row),
                         *theirs = rates_at(box, box, partition->series, row);
            for (int j = 0; j < outputs; j++) {
                const OutputSummary *column = partition->summary->outputs + j;
                int state = system->outputs[j].state;
                moments_add(misses + j,
                            square(state != NONE ? (ours[state] - theirs[j]) / column->rate
                                                 : (ours[system->state_count + j] - box->point[j]) /
                                                       column->scale));
            }
        }
    for (int j = 0; j < outputs; j++)
        if (misses[j].mean > misses[worst].mean) worst = j;
    return worst;
}

/* For x'' = ..., the equation is that of the velocity. */
static const char *equation_of(Arena *arena, const System *system, int output) {
    int state = system->outputs[output].state;
    if (state == NONE)
        return text_format(arena, "The column that fits worst is %s",
                           name_in_equations(arena, system->outputs[output].name));
    for (int i = 0; i < system->state_count; i++)
        if (system->states[i].position == state && system->states[i].output == NONE) state = i;
    return text_format(arena, "The rate that fits worst is %s'",
                       state_in_equations(arena, system, state));
}

[[nodiscard]] static bool warn(Arena *arena, const Partition *partition, const Candidate *own,
                               const Candidate *box, Model *model, Error *err) {
    Side ours, theirs;
    if (!side_init(&ours, arena, partition, own, err) ||
        !side_init(&theirs, arena, partition, box, err))
        return false;
    const char *warning = text_format(
        &model->arena,
        "A black box forecasts held-out rows clearly better than these equations: it is off by "
        "%.2g of the "
        "standard deviation, and they by %.2g. %s; check it, or give it a net of more arguments.",
        box->score, own->score,
        equation_of(arena, &own->model->system, worst_column(partition, &ours, &theirs)));
    names_add(&model->arena, &model->inference.warnings, warning);
    notice(partition->problem->executor.monitor, "%s", warning);
    return arena_ok(arena, err) && arena_ok(&model->arena, err);
}

bool challenge_candidate(const Partition *partition, const Candidate *own, Model *model,
                         Error *err) {
    if (!may_be_challenged(partition->problem) || !partition->held_out || is_wide(partition) ||
        !own->finished || !isfinite(own->fit) || own->score < GOOD_ENOUGH ||
        leaves_only_noise(partition, own->folds))
        return true;
    Arena arena = {};
    System plain;
    Problem problem = *partition->problem;
    Partition boxed = *partition;
    Selection *selection = NEW(&arena, Selection, 1);
    boxed.problem = &problem;
    problem.system = &plain, problem.settings = settings_unset();
    problem.settings.effort = EFFORT_QUICK,
    problem.settings.seed = partition->problem->settings.seed;
    bool ok =
        arena_ok(&arena, err) && plain_columns(&arena, partition->problem->system, &plain, err);
    if (ok) {
        int hidden = own->model->system.state_count - plain.state_count;
        *selection = (Selection){&arena, &boxed, .traits.smooth = own->form.traits.smooth};
        for (int i = 0; i < plain.input_count; i++)
            plain.inputs[i].interpolation = own->model->system.inputs[i].interpolation;
        ok = race_black_boxes(selection,
                              min_int(max_int(hidden, 0), budget_of(&problem)->most_hidden), err);
        const Candidate *box = ok ? selection_leader(selection) : nullptr;
        if (box && box->score < NO_BETTER_THAN_THE_MEAN * constant_score(partition) &&
            standard_errors_behind(own->scores, box->scores, partition->fold_count) >
                CLEARLY_BEHIND)
            ok = warn(&arena, partition, own, box, model, err);
        selection_end(selection, nullptr);
    }
    arena_free(&arena);
    return ok;
}

/* The params set out from their estimates. */
static System *as_estimated(Arena *arena, const System *given, const Model *model) {
    System *system = CLONE(arena, System, (System[]){system_draft(arena, given)}, 1);
    for (int p = 0; !arena->failed && p < given->param_count; p++) {
        Param *param = system->params + p;
        double value = member_param(model, model->members + model->best, p, nullptr);
        if (value > param->bounds.low && value < param->bounds.high) param->initial = value;
    }
    return system;
}

/* The estimate shows a misfit by a warning, or by disturbances that it had to add. */
bool challenge_estimate(const Problem *problem, Model *model, Error *err) {
    if (!may_be_challenged(problem) || problem->system->state_count > MAX_OPEN_STATES ||
        !(model->inference.warnings.count || model->system.disturbance_count))
        return true;
    Arena arena = {};
    Subsample subsample;
    Partition partition;
    Selection *selection = NEW(&arena, Selection, 1);
    Form form = {"the given equations", as_estimated(&arena, problem->system, model),
                 .found = true};
    bool ok = arena_ok(&arena, err) &&
              subsample_make(&arena, problem, problem->robust, &subsample, err) &&
              partition_make(&arena, &subsample.problem, &partition, err);
    if (ok && partition.held_out && !is_wide(&partition)) {
        *selection = (Selection){&arena, &partition};
        ok = selection_enter(selection, form, err) &&
             selection_judge(selection, "Scoring the equations on held-out rows", err) &&
             challenge_candidate(&partition, selection->candidates, model, err);
        selection_end(selection, nullptr);
    }
    arena_free(&arena);
    return ok;
}
