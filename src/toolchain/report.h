// A toolchain as JSON, and as text for people.
#pragma once

#include <jansson.h>

#include "base/json.h"
#include "toolchain/gpu.h"

// The object that `gpumake find --json` prints. `toolchain` may be NULL. `names` are the components
// to report, or empty for all of the platform's.
json_t *report_json(Toolchain *toolchain, const Strings *names, const Gpus *gpus);

// The fields that say which install this is.
json_t *report_toolchain_json(const Toolchain *toolchain);

// Prints such an object as text. `brief` puts the components on one line.
void report_print(const json_t *report, bool brief);
void report_print_json(const json_t *value);

// An array of those. `list` may be NULL.
json_t *report_texts(const Strings *list);
