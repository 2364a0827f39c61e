// Sets clang up to use checkpoints, which it leaves among the first #include lines of its source.
#include "warm/method.h"
#include "warm/source_start.h"

// What follows the source in its copy would hide a warning that the last line has no newline.
static bool may_warn_of_ending(const Strings *argv) {
    for (guint i = 0; i < argv->len; i++) {
        const char *word = strings_at(argv, i);
        if (strstr(word, "newline-eof") || strstr(word, "pedantic") || strstr(word, "everything"))
            return true;
    }
    return false;
}

// With these, a run under the stand-in name would be thrown away.
static bool keeps_to_itself(const char *text) {
    return g_regex_match_simple("__(DATE|TIME|TIMESTAMP|BASE_FILE)__", text, G_REGEX_RAW, 0);
}

static bool prepare(Warm *warm) {
    const char *source = warm->step->source;
    size_t size;
    g_autofree char *text = NULL;
    if (!g_file_get_contents(source, &text, &size, NULL) || strlen(text) != size ||
        !has_plain_lines((Span){text, size}) ||
        (!g_str_has_suffix(text, "\n") && may_warn_of_ending(warm->argv)))
        return false;
    if (warm->trust == TRUST_SHARED && (keeps_to_itself(text) || !clang_hide_names(warm)))
        warm->trust = TRUST_OWN;
    strings_add(warm->argv, "-fno-temp-file");
    Digest digest = digest_bytes(text, size);
    if (!clang_write_source(warm, text, &digest))
        return false;
    facts_add(warm->facts, FACT_FILE, source, &digest);
    Resume *resume = &warm->job->channel->resume;
    resume->kind = RESUME_CLANG;
    g_strlcpy(resume->input, source, PATH_MAX);
    g_strlcpy(resume->output, step_option(warm->step, "-o"), PATH_MAX);
    return true;
}

// A message may show the lines of a stop. An error stands, because the plain compiler reports it.
// Without facts, a checkpoint's files and the source's date are unchecked.
static bool complete(Warm *warm, Observation *observation) {
    Span messages = span_of(observation->err);
    if (messages.size &&
        (span_holds(messages, CLANG_MISCOUNTED) || span_holds(messages, "GCC depend") ||
         (warm->dropped_mark && span_holds(messages, ":1:"))))
        return false;
    if (warm->job->status != 0)
        return true;
    if (warm->trust == TRUST_SHARED)
        return observation->facts && clang_restore_names(warm, observation);
    return observation->facts || !warm->job->channel->resume.resumed;
}

const Method clang_method = {prepare, complete, TRUST_OWN};
