#include "plan/line_marker.h"

bool line_marker_parse(Span text, LineMarker *marker) {
    const char *at = text.data, *end = text.data + text.size;
    if (text.size < 3 || at[0] != '#' || at[1] != ' ' || !g_ascii_isdigit(at[2]))
        return false;
    *marker = (LineMarker){0};
    for (at += 2; at < end && g_ascii_isdigit(*at); at++)
        marker->line = marker->line * 10 + (*at - '0');
    if (end - at < 2 || at[0] != ' ' || at[1] != '"')
        return true;
    const char *name = at += 2;
    while (at < end && *at != '"')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    if (at == end)
        return false;
    marker->file = (Span){name, at - name};
    for (; at < end; at++) {
        marker->enters |= *at == '1';
        marker->returns |= *at == '2';
        marker->system |= *at == '3';
        marker->in_c |= *at == '4';
    }
    return true;
}
