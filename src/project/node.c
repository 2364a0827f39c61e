#include "project/node.h"

#include <string.h>
#include <yaml.h>

#include "base/error.h"
#include "base/files.h"

enum { SIZE_LIMIT = 8 << 20, DEPTH_LIMIT = 32, WEIGHT_LIMIT = 64 << 20, NODE_WEIGHT = 32 };

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *path;
    const char *text;
    GPtrArray *nodes;
    GHashTable *anchors;
    GError **error;
} Reader;

void node_free(void *data) {
    Node *node = data;
    g_free(node->text);
    g_ptr_array_unref(node->items);
    g_free(node);
}

bool node_blame(const Node *node, GError **error) {
    g_prefix_error(error, "%s:%u:%u: ", node->path, node->line, node->column);
    return false;
}

bool node_fail(const Node *node, GError **error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    fail(error, "%s", message);
    return node_blame(node, error);
}

static Node *node_at(Reader *reader, yaml_mark_t mark) {
    Node *node = g_new(Node, 1);
    *node = (Node){NODE_TEXT,
                   reader->path,
                   mark.line + 1,
                   mark.column + 1,
                   g_strdup(""),
                   .items = g_ptr_array_new(),
                   .weight = NODE_WEIGHT};
    g_ptr_array_add(reader->nodes, node);
    return node;
}

// libyaml's words for the commonest slips do not name them.
static const char *advice(const Reader *reader) {
    const yaml_parser_t *parser = &reader->parser;
    size_t at = MIN(parser->problem_mark.index, (size_t)g_utf8_strlen(reader->text, -1));
    if (*g_utf8_offset_to_pointer(reader->text, (glong)at) == '\t')
        return "; indent with spaces, not tabs";
    if (parser->context && strstr(parser->context, "alias"))
        return "; put a glob that starts with * in quotes";
    return strstr(reader->text, "\xC2\xA0") ? "; the file has a no-break space" : "";
}

static bool advance(Reader *reader) {
    const yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    if (parser->error == YAML_READER_ERROR)
        return fail(reader->error, "%s: %s at byte %zu", reader->path, parser->problem,
                    parser->problem_offset);
    return node_fail(node_at(reader, parser->problem_mark), reader->error, "%s%s%s%s",
                     parser->problem, parser->context ? " " : "",
                     parser->context ? parser->context : "", advice(reader));
}

static bool read_text(Reader *reader, Node *node) {
    const char *text = (const char *)reader->event.data.scalar.value;
    size_t length = reader->event.data.scalar.length;
    node->is_null = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                    g_strv_contains((const char *[]){"", "~", "null", NULL}, text);
    g_free(node->text);
    node->text = g_strdup(node->is_null ? "" : text);
    node->weight += length;
    if (strstr(text, "\xEF\xBF\xBD"))
        return node_fail(node, reader->error, "this value is not UTF-8");
    return strcspn(text, "\r\n") == length ||
           node_fail(node, reader->error, "a value cannot hold a line break or a NUL");
}

static bool add_item(Reader *reader, Node *node, Node *item) {
    g_ptr_array_add(node->items, item);
    node->weight += item->weight;
    node->height = MAX(node->height, item->height + 1);
    return (node->weight <= WEIGHT_LIMIT && node->height <= DEPTH_LIMIT) ||
           node_fail(node, reader->error,
                     "with its aliases expanded, this is over the limit of %d MB or %d levels",
                     WEIGHT_LIMIT >> 20, DEPTH_LIMIT);
}

static void merge_pairs(GPtrArray *items, GHashTable *keys, const Node *from) {
    for (guint i = 0; from->kind == NODE_LIST && i < from->items->len; i++)
        merge_pairs(items, keys, from->items->pdata[i]);
    for (guint i = 0; i < node_pairs(from); i++) {
        if (g_hash_table_add(keys, node_key(from, i)->text)) {
            g_ptr_array_add(items, (Node *)node_key(from, i));
            g_ptr_array_add(items, (Node *)node_value(from, i));
        }
    }
}

static bool finish_map(Reader *reader, Node *map) {
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    int merge = -1;
    for (guint i = 0; i < node_pairs(map); i++) {
        const Node *key = node_key(map, i);
        if (!*key->text)
            return node_fail(key, reader->error, "a key must be a name");
        if (!g_hash_table_add(keys, key->text))
            return node_fail(key, reader->error, "'%s' is given twice", key->text);
        merge = strcmp(key->text, "<<") == 0 ? (int)i : merge;
    }
    if (merge < 0)
        return true;
    const Node *from = node_value(map, merge);
    g_ptr_array_remove_range(map->items, 2 * merge, 2);
    merge_pairs(map->items, keys, from);
    return from->kind != NODE_TEXT ||
           node_fail(from, reader->error, "<< takes an alias of a mapping");
}

static Node *read_node(Reader *reader, int depth);

static bool read_items(Reader *reader, Node *node, int depth) {
    if (depth >= DEPTH_LIMIT)
        return node_fail(node, reader->error, "this is nested more than %d levels deep",
                         DEPTH_LIMIT);
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT ||
            reader->event.type == YAML_MAPPING_END_EVENT)
            return node->kind == NODE_LIST || finish_map(reader, node);
        Node *item = read_node(reader, depth + 1);
        if (!item || !add_item(reader, node, item))
            break;
    }
    return false;
}

// An anchor counts only once its node is whole, so no node can hold itself.
static Node *read_node(Reader *reader, int depth) {
    const yaml_event_t *event = &reader->event;
    Node *node = node_at(reader, event->start_mark);
    if (event->type == YAML_ALIAS_EVENT) {
        Node *target = g_hash_table_lookup(reader->anchors, event->data.alias.anchor);
        if (!target)
            node_fail(node, reader->error, "the alias *%s has no anchor before it",
                      event->data.alias.anchor);
        return target;
    }
    node->kind = event->type == YAML_SCALAR_EVENT           ? NODE_TEXT
                 : event->type == YAML_SEQUENCE_START_EVENT ? NODE_LIST
                                                            : NODE_MAP;
    // The anchor is the first member of all three kinds of event.
    g_autofree char *anchor = g_strdup((const char *)event->data.scalar.anchor);
    if (!(node->kind == NODE_TEXT ? read_text(reader, node) : read_items(reader, node, depth)))
        return NULL;
    if (anchor)
        g_hash_table_insert(reader->anchors, g_steal_pointer(&anchor), node);
    return node;
}

// Goes on to the next event that is not of the two types.
static bool advance_past(Reader *reader, yaml_event_type_t first, yaml_event_type_t second) {
    while (advance(reader))
        if (reader->event.type != first && reader->event.type != second)
            return true;
    return false;
}

static Node *read_document(Reader *reader) {
    if (!advance_past(reader, YAML_STREAM_START_EVENT, YAML_DOCUMENT_START_EVENT))
        return NULL;
    if (reader->event.type == YAML_STREAM_END_EVENT) {
        Node *nothing = node_at(reader, (yaml_mark_t){0});
        nothing->is_null = true;
        return nothing;
    }
    Node *root = read_node(reader, 0);
    if (!root || !advance_past(reader, YAML_DOCUMENT_END_EVENT, YAML_DOCUMENT_END_EVENT))
        return NULL;
    if (reader->event.type == YAML_STREAM_END_EVENT)
        return root;
    node_fail(node_at(reader, reader->event.start_mark), reader->error,
              "a second YAML document starts here");
    return NULL;
}

Node *node_read(const char *path, GPtrArray *nodes, GError **error) {
    size_t length;
    g_autofree char *bytes = file_read_text(path, SIZE_LIMIT, &length, error);
    if (!bytes)
        return NULL;
    // libyaml refuses what is not UTF-8 even in a comment. In a value, read_text() refuses it.
    g_autofree char *text = g_utf8_make_valid(bytes, (gssize)length);
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reader reader = {
        .path = path, .text = text, .nodes = nodes, .anchors = anchors, .error = error};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const guchar *)text, strlen(text));
    Node *root = read_document(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return root;
}

const Node *node_get(const Node *map, const char *key) {
    for (guint i = 0; i < node_pairs(map); i++)
        if (strcmp(node_key(map, i)->text, key) == 0)
            return node_value(map, i);
    return NULL;
}

static void add_texts(GPtrArray *texts, const Node *node) {
    if (node->kind == NODE_TEXT && !node->is_null)
        g_ptr_array_add(texts, (Node *)node);
    for (guint i = 0; node->kind == NODE_LIST && i < node->items->len; i++)
        add_texts(texts, node->items->pdata[i]);
}

GPtrArray *node_texts(const Node *node) {
    GPtrArray *texts = g_ptr_array_new();
    if (node)
        add_texts(texts, node);
    return texts;
}
