// What has failed is left alone for a while, by all of this cache's processes.
#pragma once

#include "base/digest.h"

enum { REST_SECONDS = 60 };

void begin_rest(Digest key);
bool is_resting(Digest key);
