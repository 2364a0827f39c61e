// Requirements such as "cudnn", "cuda>=11.8" or "nccl>=2.18,<3".
#pragma once

#include "toolchain/component.h"

// The catalog's entry for the component that a requirement names, which gives its name and its
// platform. NULL, with an error, if the text is malformed or the name unknown.
const CatalogEntry *requirement_parse(const char *text, GError **error);

// Fails with what was found and where it was looked for.
bool requirement_check(Toolchain *toolchain, const char *text, GError **error);
