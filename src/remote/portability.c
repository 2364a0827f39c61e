// An object cannot be searched for a path, which may be compressed, hashed or folded into code. So
// the ways by which a path gets there are watched instead: flags, __FILE__ and built-in functions.
#include "remote/portability.h"

#include "base/paths.h"
#include "base/process.h"
#include "cache/facts.h"
#include "exec/workspace.h"
#include "plan/line_marker.h"
#include "plan/nvcc_builder.h"
#include "remote/survey.h"

static const char PREFIX_MAP[] = "-prefix-map=";
enum { SURVEY_MS = 120000 };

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

// By spelling, as GCC maps: /a covers /a-build too.
static bool is_inside_another(const Places *places, Place place) {
    for (int own = 2 * place; own < 2 * (int)place + 2 && places->paths[own]; own++)
        for (int i = 0; i < PLACE_SPELLINGS; i++)
            if (i / 2 != (int)place && places->paths[i] &&
                g_str_has_prefix(places->paths[own], places->paths[i]))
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
    // A map of the outer folder would leave the inner one's name in __FILE__, unseen. And clang's
    // ids must differ between the folders of one checkout.
    bool flat = has_word(plan, PREFIX_MAP, NULL, NULL) || has_word(plan, "-cuid=", NULL, NULL);
    for (Place place = 0; flat && place < PLACE_COUNT; place++)
        if (is_inside_another(&places, place))
            places_unset(&places, place);
    return places;
}

// A map of a folder above a place leaves a part of the place's name in __FILE__.
static bool maps_no_place(const Places *places, const char *map) {
    g_autofree char *hidden = places_hide(places, map);
    return *hidden != PLACE_MARK;
}

// cicc's flags for line numbers start with -g too. A dependency file's paths are converted.
static bool records_paths(const Step *step) {
    g_autoptr(Strings) flags = strings_new();
    for (const char *const *word = strings_vector(step->argv); *word; word++) {
        if (fits_any(VECTOR("-debug-info-kind*", "-funique-*", "-record-command-line"), *word))
            return true;
        if (!can_survey(step) || !g_str_has_prefix(*word, "-M"))
            strings_add(flags, *word);
    }
    return host_traits(flags) != 0;
}

static bool is_opaque(const Step *step) {
    if (step->tool->builtin)
        return false;
    return step->literal || records_paths(step) ||
           (step->reads_source && step->tool->resume != RESUME_PREPROCESSOR && !can_survey(step));
}

// A line marker reaches the object only through the flags above and these functions. clang also
// names a lambda's type by its file.
static PlaceSet shown_by_text(const Places *places, const char *path, bool clang) {
    g_auto(Scan) scan = {0};
    if (!scan_open(&scan, path, NULL))
        return ALL_PLACES;
    PlaceSet shown = 0;
    LineMarker marker;
    for (Span block; scan_block(&scan, &block);) {
        if (span_holds(block, "__builtin_FILE") || span_holds(block, "__builtin_source_location") ||
            (clang && span_holds(block, "__PRETTY_FUNCTION__")))
            return ALL_PLACES;
        if (!line_marker_parse(block, &marker))
            shown |= places_in(places, block);
    }
    return shown;
}

static PlaceSet shown_by_artifact(const Places *places, const Plan *plan, const Artifact *artifact,
                                  const char *path) {
    PlaceSet shown = 0;
    if (artifact->producer->tool->resume == RESUME_PREPROCESSOR)
        shown = shown_by_text(places, path, has_word(plan, "--clang", NULL, NULL));
    if (!artifact_is_result(artifact) || artifact->heading)
        return shown;
    g_autoptr(GBytes) bytes = file_map(path);
    return bytes ? shown | places_in(places, span_of(bytes)) : ALL_PLACES;
}

static PlaceSet shown_by_survey(const Places *places, const Plan *plan, const Step *step) {
    g_autoptr(Workspace) workspace = workspace_new(NULL);
    g_autofree char *folder = workspace ? workspace_folder(workspace, NULL) : NULL;
    if (!folder)
        return ALL_PLACES;
    g_autofree char *text = g_build_filename(folder, "text", NULL);
    g_autoptr(Strings) argv = survey_command(step, "-E", text);
    g_auto(ProcessResult) result;
    bool ran =
        process_capture(strings_vector(argv), (const char **)plan->env, SURVEY_MS, &result, NULL);
    return ran && result.status == 0 ? shown_by_text(places, text, true) : ALL_PLACES;
}

// A source that includes a header by its absolute path reads that one in any checkout.
static PlaceSet named_by_source(const Places *places, const FactCursor *file, bool mapped) {
    g_autofree char *text = NULL;
    size_t size;
    if (program_is_native(file->name))
        return 0;
    // A map of /a would also shorten the name of a file in /a-deps.
    g_autofree char *hidden = places_hide(places, file->name);
    PlaceSet in_name = mapped ? places_in(places, (Span){hidden, strlen(hidden)}) : 0;
    if (!g_file_get_contents(file->name, &text, &size, NULL))
        return ALL_PLACES;
    Digest digest = digest_bytes(text, size);
    return digest_equal(&digest, &file->value) ? in_name | places_in(places, (Span){text, size})
                                               : ALL_PLACES;
}

static bool is_width(G_GNUC_UNUSED const Places *places, const char *number) {
    return strcmp(number, "0") != 0;
}

PlaceSet places_shown(const Places *places, const Plan *plan, const char *const *files,
                      const EntryHead *head) {
    bool mapped = has_word(plan, PREFIX_MAP, NULL, NULL);
    PlaceSet shown = has_word(plan, PREFIX_MAP, places, maps_no_place) ? ALL_PLACES : 0;
    // A wrapped message breaks where the length of its path has it break.
    if (has_word(plan, "-fmessage-length=", places, is_width))
        shown |= places_in(places, span_of(head->err));
    for (guint i = 0; i < plan->steps->len; i++)
        shown |= is_opaque(plan->steps->pdata[i]) ? ALL_PLACES : 0;
    for (guint i = 0; i < plan->artifacts->len && shown != ALL_PLACES; i++)
        shown |= shown_by_artifact(places, plan, plan->artifacts->pdata[i], files[i]);
    for (guint i = 0; i < plan->steps->len && shown != ALL_PLACES; i++)
        if (can_survey(plan->steps->pdata[i]))
            shown |= shown_by_survey(places, plan, plan->steps->pdata[i]);
    // Last, as it also finds a file that was edited before a survey.
    for (FactCursor fact = facts_cursor(head->facts); shown != ALL_PLACES && facts_next(&fact);)
        if (fact.kind == FACT_FILE)
            shown |= named_by_source(places, &fact, mapped);
    return shown;
}
