// The ways to move one file to or from a shared cache.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *location; // the URL or the folder
    const char *name;     // below that
    int fd;               // at its start
    bool put;
    int patience; // seconds without progress
} Transfer;

// Getting a file that is not there succeeds, and writes nothing. No error shows the location,
// which may hold a password.
bool http_transfer(const Transfer *transfer, GError **error);
bool disk_transfer(const Transfer *transfer, GError **error);

// The domain of an error that says nothing against reading.
#define TRANSFER_REFUSED g_quark_from_static_string("gpumake-transfer-refused")
