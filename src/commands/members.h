/* Tables about single members of an ensemble. Each is nullptr on failure. */
#pragma once

#include "commands/use.h"

[[nodiscard]] Result *members_result(const Model *model, Error *err);

/* These are of the member that --member names, or of the best. */
[[nodiscard]] Result *member_losses_result(const Model *model, const Options *options, Error *err);
[[nodiscard]] Result *member_run_result(Arena *arena, const Model *model, Tables tables,
                                        const Options *options, Error *err);
