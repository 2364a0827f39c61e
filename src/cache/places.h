// The folders that differ between two machines that do the same work, and text with marks in
// their place. Wherever `places` is a parameter, NULL leaves the text as it is.
#pragma once

#include "base/binary.h"
#include "base/digest.h"

typedef enum { PLACE_WORKING, PLACE_CHECKOUT, PLACE_TOOLKIT, PLACE_COUNT } Place;
enum { PLACE_SPELLINGS = 2 * PLACE_COUNT, PLACE_MARK = 1 };

// A bit for each place.
typedef guint PlaceSet;
enum { ALL_PLACES = (1 << PLACE_COUNT) - 1 };

typedef struct {
    char *paths[PLACE_SPELLINGS]; // for each place: as spelled, and with its links resolved
} Places;

// A system folder, or one whose name tools would escape, is left out: it must then be the same on
// both machines.
void places_set(Places *places, Place place, const char *folder);
void places_unset(Places *places, Place place);
void places_clear(Places *places);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Places, places_clear)

// The text with a mark wherever a path starts with one of the places.
char *places_hide(const Places *places, const char *text);
// The reverse; NULL if a mark stands for a place that is not set.
char *places_fill(const Places *places, const char *text);

// As hasher_strings(), of the strings with their places hidden.
void places_hash(const Places *places, Hasher *hasher, const char *const *list);

// The places that occur anywhere in the bytes.
PlaceSet places_in(const Places *places, Span bytes);
