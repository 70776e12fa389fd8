#include "data/run_labels.h"

constexpr int SHARED = -1;

/* Every ending of the trained labels that starts at a folder or a file: "b/c.csv:1", "c.csv:1". */
typedef struct {
    Names names;
    NameIndex index;
    int *owners; /* the label that ends so, or SHARED */
} Endings;

static const char *shorter_ending(const char *ending) {
    const char *slash = strchr(ending, '/');
    return slash ? slash + 1 : nullptr;
}

static Endings endings_of(Arena *arena, Names trained) {
    Endings endings = {};
    int count = 0;
    for (int label = 0; label < trained.count; label++)
        for (const char *at = trained.at[label]; at; at = shorter_ending(at)) {
            int index = names_intern(arena, &endings.names, &endings.index, at);
            if (index < 0 || (index == count && !PUSH(arena, endings.owners, count, label)))
                return (Endings){};
            if (endings.owners[index] != label) endings.owners[index] = SHARED;
        }
    return endings;
}

/* The longest ending decides, and it includes the file's own name. */
static int owner_of(const Endings *endings, const char *label, size_t path_length) {
    for (const char *at = label; at && at < label + path_length; at = shorter_ending(at)) {
        int index = names_look_up(endings->names, endings->index, at);
        if (index >= 0 && endings->owners) return endings->owners[index];
    }
    return SHARED;
}

bool runs_take_trained_labels(const Layout *layout, Names trained, Monitor *monitor, Run *runs,
                              Error *err) {
    if (!trained.count) return true;
    Arena arena = {};
    Endings endings = endings_of(&arena, trained);
    NameIndex exact = names_index(&arena, trained);
    Text full = {.arena = &arena};
    bool told = false;
    for (Run *run = runs; run != runs + layout->run_count; run++) {
        const char *path = layout->tables.at[layout->origins[run->begin].table].path;
        const char *own = run->label + (layout->tables.count > 1 ? strlen(path) : 0);
        own += own != run->label && *own;
        text_clear(&full);
        text_add(&full, "%s%s%s", path, *own ? ":" : "", own);
        int known = names_look_up(trained, exact, text_string(&full));
        if (known < 0 && (known = owner_of(&endings, text_string(&full), strlen(path))) >= 0 &&
            !told) {
            notice(monitor, "Took '%s' for the training run '%s'.", text_string(&full),
                   trained.at[known]);
            told = true;
        }
        if (known < 0 && *own) known = names_look_up(trained, exact, own);
        if (known >= 0) run->label = trained.at[known];
    }
    bool ok = arena_ok(&arena, err);
    arena_free(&arena);
    return ok;
}
