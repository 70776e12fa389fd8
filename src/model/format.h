/* What a model file holds. Each function both writes its part and reads it. */
#pragma once

#include "model/codec.h"
#include "model/model.h"

/* The part that the rest of a model is laid out from. */
void exchange_form(Codec *codec, json_t *root, const char **text, Architecture *architecture,
                   int outputs);
/* All else but the components. */
void exchange_rest(Codec *codec, json_t *root, Model *model);
/* What a component has beside its form. */
void exchange_component(Codec *codec, json_t *json, Model *component);

/* How the model was chosen and trained, as the file holds it. */
void exchange_evidence(Codec *codec, json_t *json, Findings *findings);
