#include "commands/structure.h"

#include "discover/challenge.h"
#include "discover/invariants.h"

static void copy_doubts(Model *model, const Structure *found) {
    Arena *arena = &model->arena;
    Structure *own = &model->findings.structure;
    for (const TermShare *term = found->terms; term != found->terms + found->term_count; term++)
        (void)PUSH(arena, own->terms, own->term_count,
                   (TermShare){text_format(arena, "%s", term->param), term->share});
    for (const Rival *rival = found->rivals; rival != found->rivals + found->rival_count; rival++)
        (void)PUSH(arena, own->rivals, own->rival_count,
                   (Rival){text_format(arena, "%s", rival->equations), rival->odds});
}

bool conclude_structure(const Partition *partition, const Candidate *chosen, Error *err) {
    Model *model = chosen->model;
    const Member *best = model->members + model->best;
    const Structure *structure = &model->findings.structure;
    Monitor *monitor = partition->problem->executor.monitor;
    if (training_is_given(&partition->problem->settings)) return true;
    if (chosen->form.provenance) copy_doubts(model, &chosen->form.provenance->structure);
    if (!arena_ok(&model->arena, err) || !find_conserved(model, best, err) ||
        !keep_positive(partition, model, best, err) ||
        !challenge_candidate(partition, chosen, model, err))
        return false;
    for (int i = 0; i < structure->conserved.count; i++)
        notice(monitor, "The model conserves %s.", structure->conserved.at[i]);
    if (structure->rival_count)
        notice(monitor, "The data cannot reject %s, which 'show' lists.",
               counted((size_t)structure->rival_count, "other formula").text);
    return true;
}
