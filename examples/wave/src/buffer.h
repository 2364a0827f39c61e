// Device memory. It is not marked WAVE_API, so the library keeps it to itself.
#pragma once

#include <cuda_runtime.h>

struct Buffer {
    explicit Buffer(size_t bytes);
    Buffer(const Buffer &) = delete;
    ~Buffer();

    void *data = nullptr; // stays null if there is no room
};
