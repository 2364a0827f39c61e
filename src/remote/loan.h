// The part of a client's file system that a step is lent on a worker: for each path that the tool
// is expected to look at, what is there. Any other path is looked up on the worker itself.
#pragma once

#include "cache/facts.h"

#define LOAN_TYPE "a(ayyuay)"

// What the facts say of files. NULL if a file has changed since, or the facts cannot be imitated.
GVariant *loan_of(GBytes *facts, GError **error);

// Puts it where the preloaded library looks for it, in a step's folder.
bool loan_lay_out(GVariant *loan, const char *folder, GError **error);
