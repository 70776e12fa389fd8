/* The networks and tables that emitted C calls. Each is defined once, when it is first needed. */
#pragma once

#include "backend/network.h"
#include "base/text.h"
#include "graph/operators.h"

/* Start from {.text = {.arena = ...}}. The text goes before its callers. */
typedef struct {
    Text text;
    Names defined;
} CLibrary;

/* name(theta, features, outputs, slopes), where `slopes` is (outputs, features), or NULL. */
void c_define_network(CLibrary *library, const char *name, const Network *network);

/* name(x, slope): the value, or the slope if `slope` is not 0. */
void c_define_table(CLibrary *library, const char *name, const Lookup *table);
