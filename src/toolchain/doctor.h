// What is wrong with a toolchain and its machine, and the commands that mend it.
#pragma once

#include <jansson.h>

#include "toolchain/gpu.h"

typedef struct {
    Toolchain *toolchain;
    const Gpus *gpus;
    json_t *problems; // objects with "id", "severity", "message" and "fix"
} Examination;

typedef enum { SEVERITY_WARNING, SEVERITY_ERROR } Severity;

// Takes ownership of `fix`.
void doctor_note(Examination *exam, Severity severity, const char *id, char *fix,
                 const char *format, ...) G_GNUC_PRINTF(5, 6);

// `toolchain` may be NULL; `wanted` is then the platform that was asked for, if any.
void doctor_examine(Examination *exam, Platform wanted);
void doctor_examine_cuda(Examination *exam);
void doctor_examine_rocm(Examination *exam);

// Compiles and links a kernel, and runs it if there is a GPU. Returns an object with "arch",
// "built" and "ran", each null if it was not tried.
json_t *doctor_try_kernel(Examination *exam);
