#include "integrate/tableau.h"

static constexpr Tableau EULER = {.stages = 1, .order = 1, .a = {{0}, {1}}, .c = {0, 1}};

static constexpr Tableau RK4 = {
    .stages = 4,
    .order = 4,
    .a = {{0}, {.5}, {0, .5}, {0, 0, 1}, {1. / 6, 1. / 3, 1. / 3, 1. / 6}},
    .c = {0, .5, .5, 1, 1}};

/* Dormand and Prince's 5(4) pair, with Shampine's fourth-order dense output. */
static constexpr Tableau DOPRI = {
    .stages = 6,
    .order = 5,
    .a = {{0},
          {1. / 5},
          {3. / 40, 9. / 40},
          {44. / 45, -56. / 15, 32. / 9},
          {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
          {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
          {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84}},
    .c = {0, 1. / 5, 3. / 10, 4. / 5, 8. / 9, 1, 1},
    .error = {71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40},
    .dense = {-12715105075. / 11282082432, 0, 87487479700. / 32700410799,
              -10690763975. / 1880347072, 701980252875. / 199316789632, -1453857185. / 822651844,
              69997945. / 29380423}};

const Tableau *tableau_named(SolverName name) {
    return name == SOLVER_EULER ? &EULER : name == SOLVER_DOPRI ? &DOPRI : &RK4;
}
