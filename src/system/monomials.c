#include "system/monomials.h"

NodeList system_variables(System *system) {
    Graph *graph = &system->graph;
    NodeList variables = {};
    for (int i = 0, n = system->state_count; i < n + system->input_count; i++)
        (void)PUSH(graph->arena, variables.at, variables.count,
                   i < n ? graph_leaf(graph, OP_STATE, i) : graph_leaf(graph, OP_INPUT, i - n));
    return variables;
}

/* `factors` is a rising list of variables; this steps through all such lists. */
void add_monomials(Graph *graph, NodeList variables, int degree, NodeList *monomials) {
    int factors[degree] = {};
    for (int last = 0; last >= 0 && variables.count;) {
        int product = NO_NODE;
        for (int i = 0, power; i < degree; i += power) {
            for (power = 1; i + power < degree && factors[i + power] == factors[i];)
                power++;
            int factor = variables.at[factors[i]];
            if (power > 1)
                factor = graph_written(graph, OP_POW, factor, graph_number(graph, power), NO_NODE);
            product = i ? graph_written(graph, OP_MUL, product, factor, NO_NODE) : factor;
        }
        (void)PUSH(graph->arena, monomials->at, monomials->count, product);
        for (last = degree - 1; last >= 0 && factors[last] == variables.count - 1;)
            last--;
        for (int i = degree - 1; last >= 0 && i >= last; i--)
            factors[i] = factors[last] + 1;
    }
}

double monomial_count(int variables, int degree) {
    double count = 1;
    for (int d = 1; d <= degree; d++)
        count = count * (variables + d) / d;
    return count;
}
