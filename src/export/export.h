/* Members as files of C, as an FMU, or as a graph in JSON. */
#pragma once

#include "export/bundle.h"

#define FIRST_WORD(word) #word
#define NEXT_WORD(word) "|" #word
#define TARGET_NAMES EXPORT_TARGETS(FIRST_WORD, NEXT_WORD)

typedef struct {
    const Fitted *member; /* or nullptr for all of them */
    int target;           /* among TARGET_NAMES */
    int pade;             /* an order, DELAY_AS_INPUT, or 0 to keep the delays */
    CodeSettings code;    /* a longest step of 0 is chosen from the model */
} ExportSettings;

[[nodiscard]] bool export_files(const Model *model, ExportSettings settings, const char *path,
                                Error *err);
