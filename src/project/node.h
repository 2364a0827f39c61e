// A YAML file as a tree whose nodes know their place in it.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum { NODE_TEXT, NODE_LIST, NODE_MAP } NodeKind;

typedef struct Node Node;
struct Node {
    NodeKind kind;
    const char *path;
    guint line, column;
    char *text;       // "" for a list or a map
    bool is_null;     // nothing, ~ or null
    GPtrArray *items; // of a map: key, value, key, value...
    gsize weight;     // with aliases expanded
    guint height;
};

// The root. `nodes` gets every node, to be freed with node_free(). Merge keys are applied.
Node *node_read(const char *path, GPtrArray *nodes, GError **error);
void node_free(void *node);

// The value of a key, or NULL, as also when `map` is.
const Node *node_get(const Node *map, const char *key);

// The texts in a list and in the lists within it; one text counts as a list. `node` may be NULL.
GPtrArray *node_texts(const Node *node);

// Fails with "FILE:LINE:COLUMN: MESSAGE".
bool node_fail(const Node *node, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

// Puts the node's place before an error that is set. Returns false.
bool node_blame(const Node *node, GError **error);

static inline guint node_pairs(const Node *map) {
    return map && map->kind == NODE_MAP ? map->items->len / 2 : 0;
}

static inline const Node *node_key(const Node *map, guint pair) {
    return map->items->pdata[2 * pair];
}

static inline const Node *node_value(const Node *map, guint pair) {
    return map->items->pdata[2 * pair + 1];
}
