#include "export/templates.h"

#include "backend/c_syntax.h"

#include <string.h>

const char MODEL_SOURCE[] = {
#embed "templates/model.c.in" suffix(, )
#embed "templates/delays.c.in" suffix(, )
#embed "templates/point.c.in" suffix(, )
#embed "templates/switches.c.in" suffix(, )
#embed "templates/implicit.c.in" suffix(, )
    0};

const char CONTROLLED_SOURCE[] = {
#embed "templates/crossings.c.in" suffix(, )
#embed "templates/step.c.in" suffix(, )
    0};

const char FIXED_SOURCE[] = {
#embed "templates/fixed.c.in" suffix(, )
    0};

const char RUN_SOURCE[] = {
#embed "templates/legs.c.in" suffix(, )
#embed "templates/start.c.in" suffix(, )
    0};

const char FILTER_SOURCE[] = {
#embed "templates/filter.c.in" suffix(, )
    0};

const char HEADER_FRAME[] = {
#embed "templates/frame.h.in" suffix(, )
    0};

const char MODEL_HEADER[] = {
#embed "templates/model.h.in" suffix(, )
    0};

const char FILTER_HEADER[] = {
#embed "templates/filter.h.in" suffix(, )
    0};

const char FMU_SOURCE[] = {
#embed "templates/fmu.c.in"
    , 0};

const char FMI2_SOURCE[] = {
#embed "templates/fmi2.c.in"
    , 0};

const char FMI2_HEADER[] = {
#embed "templates/fmi2Functions.h.in"
    , 0};

const char FMI3_SOURCE[] = {
#embed "templates/fmi3.c.in"
    , 0};

const char FMI3_HEADER[] = {
#embed "templates/fmi3Functions.h.in"
    , 0};

void c_add_template(Text *text, const char *template, const char *prefix, const char *filling) {
    const char *upper = upper_case(text->arena, prefix);
    for (const char *at = template; *at;) {
        bool lower = !strncmp(at, "model_", 6);
        int plain = 1 + (int)strcspn(at + 1, "mM@");
        if (*at == '@') {
            text_add(text, "%s", filling);
            at = strchr(at, '\n');
        } else if (lower || !strncmp(at, "MODEL_", 6)) {
            text_add(text, "%s_", lower ? prefix : upper);
            at += 6;
        } else {
            text_add(text, "%.*s", plain, at);
            at += plain;
        }
    }
}
