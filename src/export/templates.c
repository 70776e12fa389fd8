#include "export/templates.h"

const char MODEL_SOURCE[] = {
#embed "templates/model.c.in"
    , 0};

const char MODEL_HEADER[] = {
#embed "templates/model.h.in"
    , 0};

const char LAYER_SOURCE[] = {
#embed "templates/layer.c.in"
    , 0};

const char FMU_SOURCE[] = {
#embed "templates/fmu.c.in"
    , 0};

const char FMI_HEADER[] = {
#embed "templates/fmi2Functions.h.in"
    , 0};
