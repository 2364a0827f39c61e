#include <string.h>
#include <wave/wave.h>

int main(void) {
    return strcmp(wave_version(), WAVE_VERSION) != 0;
}
