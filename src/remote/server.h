// The shared cache's server or folder, as a table of files. A failure begins a rest.
#pragma once

#include "base/digest.h"

// All that gpumake keeps there is below this one name.
#define SHARED_FOLDER "gpumake-shared"

// Whether there is one, and it is worth asking now.
bool server_can_read(void);
bool server_can_write(void);

// Copies a key's file to an empty `fd`, which stays empty if there is none.
bool server_get(const Digest *key, int fd);
bool server_put(const Digest *key, int fd);
