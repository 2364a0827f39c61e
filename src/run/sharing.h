// Whole results and single steps in the shared cache. What is fetched goes into the local store.
#pragma once

#include "cache/entry.h"
#include "run/task.h"

// If there is none, `why` may receive the reason, unless it holds one.
bool sharing_fetch_result(const Plan *plan, const Digest *key, const FactContext *context,
                          char **why);
void sharing_publish_result(const Run *run, const EntryHead *head, const EntryFile *files);

bool sharing_fetch_step(Task *task);
void sharing_publish_step(const Task *task, const EntryHead *head, const EntryFile *files);
