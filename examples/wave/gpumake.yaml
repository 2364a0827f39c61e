# yaml-language-server: $schema=../../docs/gpumake.schema.json
project: wave
version: 1.2.0
requires: ["cuda>=11.8", "hip>=5.2"]
optional: [cufft] # hipFFT on AMD
targets:
  wave:
    type: shared
    sources: [src/wave.cu]
    include: [include]
    headers: ["include/**/*.h"]
    configure: {config.h.in: wave/config.h}
    with:
      cufft:
        sources: [src/peak.cu]
        private: {link: [cufft]}
  version:
    type: test
    sources: [tests/version.c]
    link: [wave]
  signal:
    type: test
    sources: [tests/signal.c]
    link: [wave, m]
