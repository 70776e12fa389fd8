/* One member's rates and outputs as a list of operations in JSON, for tools with graphs of their
 * own. */
#include "base/files.h"
#include "base/json.h"
#include "export/bundle.h"
#include "model/pade.h"
#include "system/expand.h"

static const char *const OPERATORS[] = {
    [OP_NUMBER] = "number", [OP_VARIABLE] = "variable", [OP_ADD] = "add",
    [OP_SUB] = "sub",       [OP_MUL] = "mul",           [OP_DIV] = "div",
    [OP_POW] = "pow",       [OP_MIN] = "min",           [OP_MAX] = "max",
    [OP_ATAN2] = "atan2",   [OP_SQRT] = "sqrt",         [OP_EXP] = "exp",
    [OP_LOG] = "log",       [OP_SIN] = "sin",           [OP_COS] = "cos",
    [OP_TAN] = "tan",       [OP_ASIN] = "asin",         [OP_ACOS] = "acos",
    [OP_ATAN] = "atan",     [OP_SINH] = "sinh",         [OP_COSH] = "cosh",
    [OP_TANH] = "tanh",     [OP_ABS] = "abs",           [OP_SIGN] = "sign",
    [OP_FLOOR] = "floor",   [OP_STEP] = "step",         [OP_POSITIVE] = "positive",
    [OP_IF] = "if",         [OP_TABLE] = "table",       [OP_LIST] = "list",
    [OP_CALL] = "net",      [OP_OUTPUT] = "output"};

/* `places` are those of the nodes in the list. */
static json_t *node_json(const Node *node, const int *places) {
    json_t *operands = json_array();
    for (int k = 0; k < OPERANDS; k++)
        if (node->operands[k] != NO_NODE)
            operands = json_with_item(operands, json_integer(places[node->operands[k]]));
    json_t *json = json_pack("{ss so}", "op", OPERATORS[node->op], "of", operands);
    if (node->op == OP_NUMBER)
        return json_with_key(json, "value",
                             isfinite(node->number) ? json_real(node->number)
                                                    : json_sprintf("%g", node->number));
    bool indexed = node->op == OP_VARIABLE || node->op == OP_TABLE || node->op >= OP_CALL;
    return indexed ? json_with_key(json, "index", json_integer(node->index)) : json;
}

static json_t *network_json(const Network *network, const double *theta) {
    json_t *layers = json_array(), *units = json_array();
    for (const Layer *layer = network->layers; layer != network->layers + network->layer_count;
         layer++) {
        const double *weights = theta + layer->weights;
        int size = layer->inputs * layer->outputs;
        json_t *joined = json_array();
        for (int i = 0; i < layer->joined_count; i++)
            joined = json_with_item(joined, json_integer(layer->joined[i]));
        layers = json_with_item(layers, json_pack("{so so so}", "joined", joined, "weights",
                                                  json_numbers(weights, size), "biases",
                                                  json_numbers(weights + size, layer->outputs)));
    }
    for (int i = 0; i < network->features + network->outputs; i++) {
        Affine unit = network->units ? network->units[i] : (Affine){0, 1};
        units = json_with_item(units, json_pack("[ff]", unit.shift, unit.scale));
    }
    return json_pack("{ss so so}", "activation",
                     word_at(ACTIVATION_NAMES, network->activation).text, "units", units, "layers",
                     layers);
}

/* The variables are [states | t | inputs], and each param is its typical value. */
static Expansion plain_expansion(Graph *graph, const Fitted *fitted) {
    const System *system = &fitted->model->system;
    Expansion expansion = expansion_new(graph, system, fitted->model->params_at);
    int *params = NEW(graph->arena, int, system->param_count);
    if (graph->arena->failed) return expansion;
    for (int p = 0; p < system->param_count; p++)
        params[p] = graph_number(graph, member_param(fitted->model, fitted->member, p, nullptr));
    for (int i = 0; i <= system->input_count; i++)
        expansion.point[latent_count(system) + i] =
            graph_leaf(graph, OP_VARIABLE, system->state_count + i);
    expansion.params = params;
    return expansion;
}

typedef struct {
    Expansion expansion;
    Traversal traversal;
    int *places; /* per node */
    json_t *nodes;
} Listing;

/* Lists what a written node needs, and returns its place. */
static int list_node(Listing *self, int written) {
    const Graph *graph = self->expansion.graph;
    int node = expand(&self->expansion, written);
    self->places = arena_reserve(graph->arena, self->places, (size_t)graph->count, sizeof(int));
    Nodes fresh = traverse(&self->traversal, graph, node);
    if (graph->arena->failed) return 0;
    for (int i = 0; i < fresh.count; i++) {
        self->places[fresh.at[i]] = (int)json_array_size(self->nodes);
        self->nodes =
            json_with_item(self->nodes, node_json(node_at(graph, fresh.at[i]), self->places));
    }
    return self->places[node];
}

static json_t *equations_json(Listing *self) {
    const System *system = self->expansion.system;
    json_t *states = json_array(), *inputs = json_array(), *outputs = json_array();
    for (const State *own = system->states; own != system->states + system->state_count; own++)
        states = json_with_item(states, json_pack("{ss si so so}", "name", own->name, "rate",
                                                  list_node(self, own->rate), "low",
                                                  json_number(own->bounds.low), "high",
                                                  json_number(own->bounds.high)));
    for (int i = 0; i < system->input_count; i++)
        inputs = json_with_item(inputs, json_string(system->inputs[i].name));
    for (const Output *own = system->outputs; own != system->outputs + system->output_count; own++)
        outputs = json_with_item(
            outputs, json_pack("{ss si}", "name", own->name, "value", list_node(self, own->value)));
    return json_pack("{ss si so so so so}", "format", "odefit graph", "version", 1, "states",
                     states, "inputs", inputs, "outputs", outputs, "nodes", self->nodes);
}

static json_t *graph_json(Arena *arena, const Fitted *fitted) {
    const System *system = &fitted->model->system;
    Graph graph = graph_new(arena);
    Expansion expansion = plain_expansion(&graph, fitted);
    if (arena->failed) return nullptr;
    json_t *root = equations_json(&(Listing){expansion, {.arena = arena}, .nodes = json_array()}),
           *nets = json_array(), *tables = json_array();
    for (int n = 0; n < system->net_count; n++)
        nets =
            json_with_item(nets, network_json(fitted->model->networks + n, fitted->member->theta));
    for (const Lookup *own = system->tables; own != system->tables + system->table_count; own++)
        tables = json_with_item(tables, json_pack("{so so}", "x", json_numbers(own->x, own->count),
                                                  "y", json_numbers(own->y, own->count)));
    return json_with_key(json_with_key(root, "nets", nets), "tables", tables);
}

[[nodiscard]] static bool write_graph(FILE *stream, const void *subject, Error *err) {
    Arena arena = {};
    bool ok =
        json_print(graph_json(&arena, subject), JSON_COMPACT, stream, err) && arena_ok(&arena, err);
    arena_free(&arena);
    return ok;
}

bool save_json(Arena *arena, Bundle bundle, const char *path, Error *err) {
    Fitted fitted = *bundle.members;
    if (bundle.count > 1) return fail(err, ODEFIT_BAD_USAGE, "--to json takes one member, not all");
    return replace_delays(arena, &fitted, 1, USUAL_PADE, err) &&
           file_write(path, write_graph, &fitted, err);
}
