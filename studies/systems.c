#include "systems.h"

#include <string.h>

static const struct {
    const char *name, *equations;
} SYSTEMS[] = {
    {"chain",
     (const char[]){
#embed "../examples/chain.ode"
         , 0}},
    {"cyclic",
     (const char[]){
#embed "../examples/cyclic.ode"
         , 0}},
    {"duffing",
     (const char[]){
#embed "../examples/duffing.ode"
         , 0}},
    {"henon-heiles",
     (const char[]){
#embed "../examples/henon-heiles.ode"
         , 0}},
    {"lorenz",
     (const char[]){
#embed "../examples/lorenz.ode"
         , 0}},
    {"lotka-volterra",
     (const char[]){
#embed "../examples/lotka-volterra.ode"
         , 0}},
    {"two-species",
     (const char[]){
#embed "../examples/two-species.ode"
         , 0}},
    {"van-der-pol",
     (const char[]){
#embed "../examples/van-der-pol.ode"
         , 0}},
};

const char *study_equations(const char *name) {
    int at = 0;
    while (strcmp(SYSTEMS[at].name, name) != 0)
        at++;
    return SYSTEMS[at].equations;
}
