// The keys of gpumake.yaml, and checking a file against them.
#pragma once

#include <jansson.h>

#include "project/node.h"

#define MANIFEST_NAME "gpumake.yaml"

typedef enum {
    TARGET_SHARED,
    TARGET_STATIC,
    TARGET_EXECUTABLE,
    TARGET_TEST,
    TARGET_PYTHON
} TargetType;

// After this, each key is known and each value has the shape that its key takes.
bool manifest_check(const Node *root, GError **error);

TargetType manifest_target_type(const Node *target);
bool manifest_is_on(const Node *map, const char *key);

// A JSON Schema that accepts what manifest_check() does.
json_t *manifest_schema(void);

// "; did you mean 'X'?" for the nearest of the names, or "" if none is near.
char *suggest_name(const char *word, const char *const *names);
