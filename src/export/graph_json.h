/* One member's rates and outputs as a list of operations in JSON, for tools with graphs of their
 * own. */
#pragma once

#include "model/model.h"

[[nodiscard]] bool graph_json_save(const Fitted *fitted, const char *path, Error *err);
