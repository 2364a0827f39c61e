// An object cannot be searched for a path, which may be compressed, hashed or folded into code. So
// the ways by which a path gets there are watched instead: flags, __FILE__ and built-in functions.
#include "remote/portability.h"

#include "base/paths.h"
#include "cache/facts.h"
#include "plan/line_marker.h"
#include "plan/nvcc_builder.h"

static const char PREFIX_MAP[] = "-prefix-map=";
static const char *const path_builtins[] = {"__builtin_FILE", "__builtin_source_location", NULL};

// Whether a word of any step holds `part`, with a rest that passes `test` (which may be NULL).
static bool has_word(const Plan *plan, const char *part, const Places *places,
                     bool (*test)(const Places *, const char *rest)) {
    for (guint i = 0; i < plan->steps->len; i++) {
        const Strings *argv = ((Step *)plan->steps->pdata[i])->argv;
        for (guint j = 0; j < argv->len; j++) {
            const char *found = strstr(strings_at(argv, j), part);
            if (found && (!test || test(places, found + strlen(part))))
                return true;
        }
    }
    return false;
}

bool plan_links_device_code(const Plan *plan) {
    return has_word(plan, "--device-c", NULL, NULL) || has_word(plan, "-fgpu-rdc", NULL, NULL);
}

// The outermost repository around the source, or else what the source's folder has in common with
// the working folder. Any choice is safe; a poor one makes misses.
static char *find_checkout(const char *source, const char *cwd) {
    g_autofree char *path = g_canonicalize_filename(source, cwd);
    char *repository = NULL;
    g_autofree char *common = NULL;
    for (char *slash; (slash = strrchr(path, '/')) > path;) {
        *slash = '\0';
        g_autofree char *git = g_strconcat(path, "/.git", NULL);
        if (!common && path_is_within(cwd, path))
            common = g_strdup(path);
        if (g_file_test(git, G_FILE_TEST_EXISTS) && strcmp(path, g_get_home_dir()) != 0) {
            g_free(repository);
            repository = g_strdup(path);
        }
    }
    return repository ? repository : common ? g_steal_pointer(&common) : g_path_get_dirname(source);
}

static bool is_inside_another(const Places *places, Place place) {
    for (int own = 2 * place; own < 2 * (int)place + 2 && places->paths[own]; own++)
        for (int i = 0; i < PLACE_SPELLINGS; i++)
            if (i / 2 != (int)place && places->paths[i] &&
                path_is_within(places->paths[own], places->paths[i]))
                return true;
    return false;
}

Places plan_places(const Plan *plan) {
    Places places = {0};
    g_autofree char *cwd = g_get_current_dir();
    g_autofree char *checkout = find_checkout(((Step *)plan->steps->pdata[0])->source, cwd);
    g_autofree char *programs = g_path_get_dirname(plan->compiler);
    g_autofree char *toolkit = g_path_get_dirname(programs);
    places_set(&places, PLACE_WORKING, cwd);
    places_set(&places, PLACE_CHECKOUT, checkout);
    places_set(&places, PLACE_TOOLKIT, toolkit);
    // A map of the outer folder would leave the inner one's name in __FILE__, unseen.
    bool mapped = has_word(plan, PREFIX_MAP, NULL, NULL);
    for (Place place = 0; mapped && place < PLACE_COUNT; place++)
        if (is_inside_another(&places, place))
            places_unset(&places, place);
    return places;
}

// So would a map of some folder above a place.
static bool maps_no_place(const Places *places, const char *map) {
    g_autofree char *hidden = places_hide(places, map);
    return *hidden != PLACE_MARK;
}

static bool records_paths(const Strings *argv) {
    for (guint i = 0; i < argv->len; i++)
        if (g_str_has_prefix(strings_at(argv, i), "-debug-info-kind"))
            return true;
    return host_traits(argv) != 0; // cicc's flags for line numbers start with -g too
}

static bool is_opaque(const Step *step) {
    if (step->tool->builtin)
        return false;
    return step->literal || records_paths(step->argv) ||
           (step->reads_source && step->tool->resume != RESUME_PREPROCESSOR);
}

static PlaceSet shown_by_text(const Places *places, Span text) {
    for (const char *const *name = path_builtins; *name; name++)
        if (span_holds(text, *name))
            return ALL_PLACES;
    return places_in(places, text);
}

// A line marker reaches a later step's output only through the flags and functions above.
static PlaceSet shown_by_artifact(const Places *places, const Artifact *artifact,
                                  const char *path) {
    if (!path || artifact->unread || artifact->heading)
        return 0;
    g_auto(Scan) scan = {0};
    if (!scan_open(&scan, path, NULL))
        return ALL_PLACES;
    if (artifact_is_result(artifact))
        return places_in(places, (Span){scan.start, scan.end - scan.start});
    PlaceSet shown = 0;
    LineMarker marker;
    for (Span block; scan_block(&scan, &block);)
        if (!line_marker_parse(block, &marker))
            shown |= shown_by_text(places, block);
    return shown;
}

// A source that includes a header by its absolute path reads that one in any checkout.
static PlaceSet named_by_source(const Places *places, const FactCursor *file) {
    g_autofree char *text = NULL;
    size_t size;
    if (program_is_native(file->name))
        return 0;
    if (!g_file_get_contents(file->name, &text, &size, NULL))
        return ALL_PLACES;
    Digest digest = digest_bytes(text, size);
    return digest_equal(&digest, &file->value) ? places_in(places, (Span){text, size}) : ALL_PLACES;
}

PlaceSet places_shown(const Places *places, const Plan *plan, const char *const *files,
                      GBytes *facts) {
    PlaceSet shown = has_word(plan, PREFIX_MAP, places, maps_no_place) ? ALL_PLACES : 0;
    for (guint i = 0; i < plan->steps->len; i++)
        shown |= is_opaque(plan->steps->pdata[i]) ? ALL_PLACES : 0;
    for (guint i = 0; i < plan->artifacts->len && shown != ALL_PLACES; i++)
        shown |= shown_by_artifact(places, plan->artifacts->pdata[i], files[i]);
    for (FactCursor fact = facts_cursor(facts); shown != ALL_PLACES && facts_next(&fact);)
        if (fact.kind == FACT_FILE)
            shown |= named_by_source(places, &fact);
    return shown;
}
