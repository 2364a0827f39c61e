// Sine waves, made and analysed on a GPU. The last two functions return -1 if they fail.
#pragma once

#include <wave/config.h>
#include <wave/export.h>

#ifdef __cplusplus
extern "C" {
#endif

WAVE_API const char *wave_version(void);

// Not 0 if there is a GPU to use.
WAVE_API int wave_gpu_count(void);

// Fills the samples with so many cycles of a sine.
WAVE_API int wave_sine(float *samples, int count, int cycles);

#ifdef WAVE_HAVE_CUFFT
// The number of cycles of the strongest sine in the samples.
WAVE_API int wave_peak(const float *samples, int count);
#endif

#ifdef __cplusplus
}
#endif
