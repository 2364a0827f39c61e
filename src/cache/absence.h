// Most of a compile's facts are paths that it looked for in vain, many in each folder. A folder
// whose stamp is as it was has gained none of them, so one look at it stands for them all.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Whether every FACT_MISSING among stored facts surely holds. If not, check them one by one.
bool absences_hold(GBytes *stored);
