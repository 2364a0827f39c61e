// What is known about each library of either vendor.
#pragma once

#include "toolchain/toolchain.h"

enum {
    IS_ADD_ON = 1 << 0,           // released apart from the toolkit, so also sought outside it
    IS_CORE = 1 << 1,             // the toolkit itself, which no variable of its own can replace
    HAS_NO_PATCH = 1 << 2,        // its version is MAJOR.MINOR
    IS_DRIVER = 1 << 3,           // its library comes with the driver, and may be missing or a stub
    LIBRARY_HAS_VERSION = 1 << 4, // the library's file name repeats the header's version
    MAY_BE_CHECKOUT = 1 << 5,     // with no version macro, git may know the revision
    HEADER_IS_OPTIONAL = 1 << 6,  // its version file is enough
};

// A text with several items separates them with spaces.
// The fields are in the order that reads best in the table.
typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding)
    const char *name;
    Platform platform;
    const char *headers; // any one of these shows that it is there; the first found has the version
    const char *parts;   // the macros of major, minor and patch; '|' separates spellings
    const char *code;    // the macro of the integer code
    int major_unit, minor_unit; // code = major * major_unit + minor * minor_unit + patch
    const char *libraries; // all are linked, and the first must be there; '|' separates old names
    int traits;
    const char *needs;           // components whose flags it needs too
    const char *counterpart;     // the other vendor's
    const char *version_header;  // where the macros are, if not in `headers`
    const char *version_files;   // below the root, failing the macros
    const char *version_library; // a library whose file name has the version, failing those
    const char *companions;      // headers that it includes from other folders of the toolkit
    const char *spack_name;      // if Spack calls it something else
} CatalogEntry;

// Ends with an entry that has no name.
extern const CatalogEntry catalog[];

// NULL if the name is unknown. Case does not matter.
const CatalogEntry *catalog_entry(const char *name);

// The entry that links -lNAME, or NULL.
const CatalogEntry *catalog_entry_for_library(Platform platform, const char *library);
