// The last step: a program, a shared library or an archive. The host compiler does the link.
#pragma once

#include "driver/context.h"

// Sources that have no object yet are compiled by the same command. Returns the status.
int link_run(Context *context, GError **error);
