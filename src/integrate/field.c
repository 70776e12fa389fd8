#include "integrate/field.h"

#include "system/expand.h"

bool field_init(Field *field, Arena *arena, const Model *model, const double *theta, Error *err) {
    const System *system = &model->system;
    int size = point_size(system);
    *field = (Field){model,
                     {graph_new(arena), model->networks, model->kernels.f64,
                      NEW(arena, double, size), size, size, size, theta},
                     .values = NEW(arena, double, field_value_count(model))};
    Expansion expansion = expansion_new(&field->evaluator.graph, system, model->params_at);
    field->mapping = mapping_new(&field->evaluator, field_value_count(model));
    if (!arena_ok(arena, err)) return false;
    for (int i = 0; i < system->state_count; i++)
        field->mapping.roots[i] = expand(&expansion, system->states[i].rate);
    for (int j = 0; j < system->output_count; j++)
        field->mapping.roots[latent_count(system) + j] =
            expand(&expansion, system->outputs[j].value);
    mapping_values(&field->mapping,
                   field->values); /* which compiles it while failure can be told */
    return arena_ok(arena, err);
}

const double *field_evaluate(Field *field, const double *point) {
    memcpy(field->evaluator.point, point, (size_t)field->evaluator.size * sizeof *point);
    mapping_values(&field->mapping, field->values);
    return field->values;
}

const double *field_linearise(Field *field, const double *point, double *jacobian) {
    memcpy(field->evaluator.point, point, (size_t)field->evaluator.size * sizeof *point);
    mapping_linearise(&field->mapping, field->values, false);
    mapping_dense_jacobian(&field->mapping, jacobian);
    return field->values;
}
