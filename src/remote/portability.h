// Which of a compile's folders can be elsewhere without changing more than its module id.
#pragma once

#include "cache/entry.h"
#include "cache/places.h"
#include "plan/plan.h"

Places plan_places(const Plan *plan);

// Whether objects with one module id would clash in a link.
bool plan_links_device_code(const Plan *plan);

// The places that the result may depend on, given its facts and the path of each artifact.
PlaceSet places_shown(const Places *places, const Plan *plan, const char *const *files,
                      const EntryHead *head);
