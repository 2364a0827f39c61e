#include "base/error.h"

#include <errno.h>
#include <stdio.h>

static GQuark domain(void) {
    return g_quark_from_static_string("gpumake");
}

bool fail(GError **error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(domain(), 0, format, args));
    va_end(args);
    return false;
}

bool fail_errno(GError **error, const char *format, ...) {
    int reason = errno;
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    g_set_error(error, domain(), reason, "%s: %s", what, g_strerror(reason));
    return false;
}

void complain(const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    fprintf(stderr, "gpumake: %s\n", message);
}
