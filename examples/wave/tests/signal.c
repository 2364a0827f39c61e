#include <math.h>
#include <stdio.h>
#include <wave/wave.h>

enum { COUNT = 4096, CYCLES = 37, SKIPPED = 77 };

int main(void) {
    static float samples[COUNT];
    if (wave_gpu_count() == 0) {
        puts("there is no GPU");
        return SKIPPED;
    }
    int wrong = wave_sine(samples, COUNT, CYCLES) != 0;
    for (int i = 0; i < COUNT; i++)
        wrong += fabs(samples[i] - sin(2 * M_PI * CYCLES * i / COUNT)) > 1e-4;
#ifdef WAVE_HAVE_CUFFT
    wrong += wave_peak(samples, COUNT) != CYCLES;
#endif
    printf("%d wrong\n", wrong);
    return wrong != 0;
}
