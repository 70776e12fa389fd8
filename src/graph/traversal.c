#include "graph/traversal.h"

/* With a stack of its own, as a long sum is as deep as it has terms. */
Nodes traverse(Traversal *traversal, const Graph *graph, int root) {
    int **arrays[] = {&traversal->order, &traversal->rounds, &traversal->stack};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        *arrays[i] = arena_reserve(traversal->arena, *arrays[i], (size_t)graph->count, sizeof(int));
    int first = traversal->count, depth = 0, visited = traversal->round + 1;
    if (traversal->arena->failed || root == NO_NODE || traversal->rounds[root] == visited)
        return (Nodes){};
    for (traversal->stack[depth++] = root; depth;) {
        int node = traversal->stack[depth - 1], next = NO_NODE;
        for (int i = 0; i < OPERANDS && next == NO_NODE; i++) {
            int operand = graph->nodes[node].operands[i];
            if (operand != NO_NODE && traversal->rounds[operand] != visited) next = operand;
        }
        if (next != NO_NODE) {
            traversal->stack[depth++] = next;
        } else {
            traversal->rounds[node] = visited;
            traversal->order[traversal->count++] = node;
            depth--;
        }
    }
    return (Nodes){traversal->order + first, traversal->count - first};
}
