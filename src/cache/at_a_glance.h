// Checking the many facts of one kind together, from stamps that have been seen with them before.
// Each function says whether those facts surely hold. If not, check them one by one.
#pragma once

#include <sys/stat.h>

#include "cache/facts.h"

// FACT_MISSING. A folder whose stamp is as it was has gained none of the paths.
bool absences_hold(GBytes *stored);

// The kinds for which is_about_files() is true.
bool files_hold(GBytes *stored);
bool is_about_files(FactKind kind);

// The value of a FACT_TYPE.
static inline Digest type_of(const struct stat *info) {
    return (Digest){{(info->st_mode & S_IFMT) >> 12, !!(info->st_mode & 0111)}};
}
