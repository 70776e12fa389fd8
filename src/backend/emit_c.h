/* A plain graph as C99 that needs only libm, and that reads as a person would write it. */
#pragma once

#include "backend/c_library.h"
#include "graph/graph.h"

/* How a node is written. Either part may be nullptr, but every variable has a source. */
typedef struct {
    const char *source; /* where a variable is read from */
    const char *name;   /* of the constant that holds it */
} Symbol;

typedef struct {
    const char *target;
    int node;
} Assignment;

/* Set the first five, and leave the rest zero. Failure shows in the graph's arena. */
typedef struct {
    Graph *graph;
    const Network *networks;
    const char *prefix; /* begins the names of the networks and tables */
    const char *theta;  /* the array */
    CLibrary *library;  /* gets the networks and tables that are read */

    Symbol *symbols; /* per node */
    int symbol_count;
} Emitter;

/* Calls the node `kind`_`name`, unless it has a name. Where the user's name is no identifier,
 * `index` keeps it apart from the others of its kind. */
void emit_name(Emitter *emitter, int node, char kind, int index, const char *name);
void emit_source(Emitter *emitter, int variable, const char *source);

/* Statements, with a temporary only for what is named, shared or long. Named variables are read
 * before any target is written. */
void emit_assignments(Emitter *emitter, Text *text, const char *indent,
                      const Assignment *assignments, int count);
