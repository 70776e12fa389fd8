/* Values that an option gives by name, as in "x=2,y=1". */
#pragma once

#include "model/model.h"

/* Fills `point`, which is [latents | t | inputs], with NaN for what is not given. Only `--at` may
 * name inputs. */
[[nodiscard]] bool read_point(const Model *model, const char *option, Names items, double *point,
                              Error *err);
