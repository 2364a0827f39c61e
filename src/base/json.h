// Text in and out of Jansson's values.
#pragma once

#include <jansson.h>

// A JSON string, or null for NULL. Bytes that are not UTF-8 become U+FFFD.
json_t *json_text(const char *text);

// The string under a key, or NULL.
const char *json_string_at(const json_t *object, const char *key);
