#include "graph/operators.h"

double lookup_value(const Lookup *table, Op op, double x) {
    int low = 0, high = table->count - 1;
    if (isnan(x)) return x;
    if (x < table->x[low] || x >= table->x[high])
        return op == OP_TABLE ? table->y[x < table->x[low] ? low : high] : 0;
    while (high - low > 1)
        *(table->x[(low + high) / 2] <= x ? &low : &high) = (low + high) / 2;
    double slope = (table->y[high] - table->y[low]) / (table->x[high] - table->x[low]);
    return op == OP_TABLE ? table->y[low] + slope * (x - table->x[low]) : slope;
}
