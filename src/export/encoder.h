/* A model's encoder, which guesses a start from recent samples, as exported C. */
#pragma once

#include "backend/c_library.h"
#include "model/model.h"

/* Defines `form`_encode. */
void write_encoder(Text *text, CLibrary *library, const Model *model, const char *form);
