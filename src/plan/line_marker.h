// The lines by which preprocessed text says where it came from: # 12 "file" 1 3
#pragma once

#include "base/scan.h"

typedef struct {
    guint64 line;
    Span file; // as spelled between the quotes; `data` is NULL if the marker names none
    bool enters, returns, system, in_c;
} LineMarker;

bool line_marker_parse(Span text, LineMarker *marker);
