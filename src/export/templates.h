/* The parts of exported code that are the same for every model. */
#pragma once

extern const char MODEL_SOURCE[], MODEL_HEADER[], LAYER_SOURCE[], FMU_SOURCE[], FMI_HEADER[];
