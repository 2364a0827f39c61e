#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Returns NULL, or what went wrong.
const char *sum_of_squares(const float *values, size_t count, float *sum);

#ifdef __cplusplus
}
#endif
