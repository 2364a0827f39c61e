// What a set of finished jobs translated, and what is left to port.
#pragma once

#include <stdio.h>

#include "hipify/jobs.h"

// One `file:line: warning: ...` line for each.
void porting_print_warnings(const GPtrArray *jobs, int hip_release, FILE *to);
void porting_print_table(const GPtrArray *jobs, int hip_release, FILE *to);
void porting_print_json(const GPtrArray *jobs, int hip_release, FILE *to);
