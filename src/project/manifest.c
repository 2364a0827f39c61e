#include "project/manifest.h"

#include <string.h>

#include "base/strings.h"

typedef enum { IN_PROJECT, IN_TARGET, IN_CONDITION, IN_PRIVATE, IN_CYTHON, SCOPE_COUNT } Scope;

static const char *const scope_names[] = {"project", "target", "condition", "private", "cython"};

enum {
    PROJECT = 1 << IN_PROJECT,
    TARGET = 1 << IN_TARGET,
    PART = TARGET | 1 << IN_CONDITION,
    USAGE = PART | 1 << IN_PRIVATE,
    CYTHON = 1 << IN_CYTHON,
    REQUIRED = 1 << SCOPE_COUNT,
};

typedef enum {
    TEXT,
    LIST,  // of texts; one text, or lists within the list, will do
    PAIRS, // names of the user's own, to texts
    LIST_OR_PAIRS,
    BLOCK,       // the keys of another scope
    NAMED_BLOCKS // names of the user's own, to such blocks
} Shape;

typedef struct {
    const char *pattern; // for a text, or for the names in a mapping
    const char *meaning;
} Form;

static const Form name_form = {"^[A-Za-z_][A-Za-z0-9_.+-]{0,99}$",
                               "a name of letters, digits and _ . + -"};
static const Form version_form = {"^[0-9]{1,9}(\\.[0-9]{1,9}){0,3}$", "a version such as 1.2.0"};
static const Form type_form = {"^(shared|static|executable|test|python)$",
                               "shared, static, executable, test or python"};
static const Form switch_form = {"^(true|false|True|False)$", "true or false"};
static const Form seconds_form = {"^[0-9]{1,6}$", "a whole number of seconds"};
static const Form macro_form = {"^[A-Za-z_][A-Za-z0-9_.]*$", "an identifier"};

static const char *const type_names[] = {"shared", "static", "executable", "test", "python", NULL};

typedef struct {
    const char *name;
    int scopes;
    Shape shape;
    const char *description;
    const Form *form;
    Scope inner;
    const char *only_for; // a type of target
} Key;

static const Key keys[] = {
    {"project", PROJECT | REQUIRED, TEXT, "The name of the project and of its installed package",
     &name_form},
    {"version", PROJECT, TEXT, "Its version; the first number is that of its shared libraries",
     &version_form},
    {"requires", PROJECT, LIST, "Components that must be there, such as cuda>=11.8"},
    {"optional", PROJECT, LIST, "Components or pkg-config names to use if they are there"},
    {"variables", PROJECT, PAIRS, "More variables for configured files", &macro_form},
    {"targets", PROJECT | REQUIRED, NAMED_BLOCKS, "What to build, by name", &name_form, IN_TARGET},

    {"type", TARGET | REQUIRED, TEXT, "What kind of target this is", &type_form},
    {"when", TARGET, LIST, "Build it only if all of these hold: cuda, hip, or an optional name"},
    {"rdc", TARGET, TEXT, "Compile device code separately", &switch_form},
    {"args", TARGET, LIST, "The test's arguments", .only_for = "test"},
    {"timeout", TARGET, TEXT, "The test's limit in seconds; 0 is none", &seconds_form,
     .only_for = "test"},
    {"cython", TARGET, BLOCK, "How Cython is run", NULL, IN_CYTHON, "python"},
    {"cuda", TARGET, BLOCK, "Added when building for NVIDIA", NULL, IN_CONDITION},
    {"hip", TARGET, BLOCK, "Added when building for AMD", NULL, IN_CONDITION},
    {"stub", TARGET, BLOCK, "Added when building with no toolkit", NULL, IN_CONDITION},
    {"with", TARGET, NAMED_BLOCKS, "Added when the optional name is found", NULL, IN_CONDITION},

    {"sources", PART, LIST, "Globs of C, C++, CUDA, HIP and Cython sources"},
    {"exclude", PART, LIST, "Globs of sources and headers to leave out"},
    {"headers", PART, LIST, "Globs of headers to install, by their path below an include folder"},
    {"flags", PART, LIST, "Options for gpumake cc when it compiles"},
    {"link_flags", PART, LIST, "Options for gpumake cc when it links"},
    {"private", PART, BLOCK, "What targets that link this one do not get", NULL, IN_PRIVATE},
    {"include", USAGE, LIST, "Include folders"},
    {"defines", USAGE, LIST_OR_PAIRS, "Macros, as NAME or NAME=VALUE", &macro_form},
    {"configure", USAGE, PAIRS, "Templates, each with the include path of its result"},
    {"link", USAGE, LIST,
     "Targets, components, pkg-config names, paths of libraries or linker options"},

    {"directives", CYTHON, PAIRS, "Compiler directives, such as linetrace: true", &macro_form},
    {"annotate", CYTHON, TEXT, "Write Cython's HTML report", &switch_form},
    {NULL},
};

static guint edit_distance(const char *a, const char *b) {
    size_t length = strlen(b);
    g_autofree guint *row = g_new(guint, length + 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        guint diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            guint changed = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

char *suggest_name(const char *word, const char *const *names) {
    g_autofree char *start = g_strndup(word, 100);
    const char *best = NULL;
    guint least = MAX(3, strlen(start) / 2 + 1);
    for (; *names; names++) {
        guint distance = edit_distance(start, *names);
        if (distance < least) {
            best = *names;
            least = distance;
        }
    }
    return best ? g_strdup_printf("; did you mean '%s'?", best) : g_strdup("");
}

static bool check_form(const Node *node, const Form *form, GError **error) {
    if (!form || g_regex_match_simple(form->pattern, node->text, G_REGEX_RAW, 0))
        return true;
    g_autofree char *hint =
        form == &type_form ? suggest_name(node->text, type_names) : g_strdup("");
    return node_fail(node, error, "'%s' is not %s%s", node->text, form->meaning, hint);
}

static bool check_list(const Node *node, const Key *key, GError **error) {
    if (node->kind == NODE_MAP)
        return node_fail(node, error, "'%s' takes a list, such as [a, b]", key->name);
    for (guint i = 0; i < node->items->len; i++)
        if (!check_list(node->items->pdata[i], key, error))
            return false;
    return true;
}

static bool check_text(const Node *node, const char *name, GError **error) {
    return node->kind == NODE_TEXT || node_fail(node, error, "'%s' takes one value", name);
}

static bool check_block(const Node *block, const Node *name, Scope scope, GError **error);

static bool check_value(const Node *name, const Node *node, const Key *key, GError **error) {
    if (key->shape == TEXT)
        return check_text(node, key->name, error) && check_form(node, key->form, error);
    if (key->shape == LIST || (key->shape == LIST_OR_PAIRS && node->kind != NODE_MAP))
        return check_list(node, key, error);
    if (key->shape == BLOCK)
        return check_block(node, name, key->inner, error);
    if (node->kind != NODE_MAP && !(node->is_null && !(key->scopes & REQUIRED)))
        return node_fail(node, error, "'%s' takes a mapping, such as {name: ...}", key->name);
    for (guint i = 0; i < node_pairs(node); i++) {
        const Node *own = node_key(node, i), *value = node_value(node, i);
        if (!check_form(own, key->form, error) ||
            !(key->shape == NAMED_BLOCKS ? check_block(value, own, key->inner, error)
                                         : check_text(value, own->text, error)))
            return false;
    }
    return true;
}

static const Key *find_key(const Node *name, Scope scope, GError **error) {
    g_autoptr(Strings) names = strings_new();
    for (const Key *key = keys; key->name; key++) {
        if (key->scopes & 1 << scope && strcmp(key->name, name->text) == 0)
            return key;
        if (key->scopes & 1 << scope)
            strings_add(names, key->name);
    }
    g_autofree char *hint = suggest_name(name->text, strings_vector(names));
    g_autofree char *all = g_strjoinv(", ", (char **)strings_vector(names));
    node_fail(name, error, "unknown key '%s'%s%s", name->text,
              *hint ? hint : "; the keys here are ", *hint ? "" : all);
    return NULL;
}

static bool check_block(const Node *block, const Node *name, Scope scope, GError **error) {
    const char *what = scope == IN_PROJECT ? "the manifest" : name->text;
    if (block->kind != NODE_MAP && !block->is_null)
        return node_fail(block, error, "%s must be a mapping of keys to values", what);
    const Node *type = node_get(block, "type");
    for (guint i = 0; i < node_pairs(block); i++) {
        // Keys that start with x- are the user's, as a place for anchors.
        if (scope == IN_PROJECT && g_str_has_prefix(node_key(block, i)->text, "x-"))
            continue;
        const Key *key = find_key(node_key(block, i), scope, error);
        if (!key || !check_value(node_key(block, i), node_value(block, i), key, error))
            return false;
        if (key->only_for && type && g_strv_contains(type_names, type->text) &&
            strcmp(type->text, key->only_for) != 0)
            return node_fail(node_key(block, i), error, "'%s' is only for a %s target", key->name,
                             key->only_for);
    }
    for (const Key *key = keys; key->name; key++)
        if (key->scopes & 1 << scope && key->scopes & REQUIRED && !node_get(block, key->name))
            return node_fail(name, error, "%s needs the key '%s'", what, key->name);
    return true;
}

bool manifest_check(const Node *root, GError **error) {
    return check_block(root, root, IN_PROJECT, error);
}

TargetType manifest_target_type(const Node *target) {
    TargetType type = TARGET_SHARED;
    while (type < TARGET_PYTHON && strcmp(type_names[type], node_get(target, "type")->text) != 0)
        type++;
    return type;
}

bool manifest_is_on(const Node *map, const char *key) {
    const Node *node = node_get(map, key);
    return node && g_ascii_strcasecmp(node->text, "true") == 0;
}

static json_t *reference(const char *name) {
    return json_pack("{ss+}", "$ref", "#/$defs/", name);
}

static json_t *text_schema(const Form *form) {
    if (form == &type_form)
        return json_pack("{s[sssss]}", "enum", type_names[0], type_names[1], type_names[2],
                         type_names[3], type_names[4]);
    if (form == &switch_form || form == &seconds_form)
        return json_pack("{ss}", "type", form == &switch_form ? "boolean" : "integer");
    return json_pack("{s[ss]ss}", "type", "string", "number", "pattern", form->pattern);
}

static json_t *mapping_schema(const Key *key, json_t *values) {
    json_t *names = key->form ? json_pack("{ss}", "pattern", key->form->pattern) : NULL;
    return json_pack("{s[ss]so*so}", "type", "object", "null", "propertyNames", names,
                     "additionalProperties", values);
}

static json_t *key_schema(const Key *key) {
    switch (key->shape) {
    case TEXT:
        return text_schema(key->form);
    case LIST:
        return reference("list");
    case PAIRS:
        return mapping_schema(key, reference("value"));
    case LIST_OR_PAIRS:
        return json_pack("{s[oo]}", "anyOf", reference("list"),
                         mapping_schema(key, reference("value")));
    case BLOCK:
        return reference(scope_names[key->inner]);
    default:
        return mapping_schema(key, reference(scope_names[key->inner]));
    }
}

static json_t *scope_schema(Scope scope) {
    json_t *properties = json_object(), *required = json_array();
    for (const Key *key = keys; key->name; key++) {
        if (!(key->scopes & 1 << scope))
            continue;
        json_t *schema = key_schema(key);
        json_object_set_new(schema, "description", json_string(key->description));
        json_object_set_new(properties, key->name, schema);
        if (key->scopes & REQUIRED)
            json_array_append_new(required, json_string(key->name));
    }
    json_t *type =
        json_array_size(required) ? json_string("object") : json_pack("[ss]", "object", "null");
    return json_pack("{sososbso}", "type", type, "required", required, "additionalProperties",
                     false, "properties", properties);
}

json_t *manifest_schema(void) {
    json_t *definitions = json_pack(
        "{s{s[ssss]}s{s[o{ssso}]}}", "value", "type", "string", "number", "boolean", "null", "list",
        "anyOf", reference("value"), "type", "array", "items", reference("list"));
    for (Scope scope = IN_TARGET; scope < SCOPE_COUNT; scope++)
        json_object_set_new(definitions, scope_names[scope], scope_schema(scope));
    json_t *schema =
        json_pack("{sssss{sb}}", "$schema", "https://json-schema.org/draft/2020-12/schema", "title",
                  MANIFEST_NAME, "patternProperties", "^x-", true);
    json_object_update_new(schema, scope_schema(IN_PROJECT));
    json_object_set_new(schema, "$defs", definitions);
    return schema;
}
