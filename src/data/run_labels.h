/* Which of a model's training runs a run is, by whatever path its file is named now. */
#pragma once

#include "data/layout.h"

/* Gives each of `runs`, which are the layout's, the label that it has among the `trained`. Other
 * runs keep theirs. */
[[nodiscard]] bool runs_take_trained_labels(const Layout *layout, Names trained, Monitor *monitor,
                                            Run *runs, Error *err);
