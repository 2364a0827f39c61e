#include <stdio.h>
#include <wave/wave.h>

int main(void) {
    float samples[4];
    printf("wave %s\n", wave_version());
    if (wave_sine(samples, 4, 1) == 0)
        printf("a quarter of a cycle in, the sine is %g\n", samples[1]);
    return 0;
}
