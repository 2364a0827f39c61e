#include "base/json.h"

#include <glib.h>

json_t *json_text(const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string_nocheck(valid) : json_null();
}

const char *json_string_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}
