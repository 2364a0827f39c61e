// Checking the many facts of one kind together, from stamps that have been seen with them before.
// Each function says whether those facts surely hold. If not, check them one by one.
#pragma once

#include <glib.h>
#include <stdbool.h>

// FACT_MISSING. A folder whose stamp is as it was has gained none of the paths.
bool absences_hold(GBytes *stored);

// FACT_FILE.
bool contents_hold(GBytes *stored);
