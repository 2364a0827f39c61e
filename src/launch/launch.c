#include "launch/launch.h"

#include <linux/mman.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/settings.h"
#include "cache/stats.h"
#include "exec/foreground.h"
#include "launch/accelerate.h"
#include "plan/hip.h"
#include "plan/nvcc.h"
#include "run/question.h"
#include "run/report.h"

static const struct {
    const char *const *names; // patterns
    Planner *planner;
} compilers[] = {
    {VECTOR("nvcc", "nvcc[-_.]*"), nvcc_plan},
    {VECTOR("hipcc", "hipcc[-_.]*"), hipcc_plan},
    {VECTOR("*clang", "*clang++", "*clang-[0-9]*", "*clang++-[0-9]*"), clang_plan},
};

static Planner *planner_for(const char *program) {
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++)
        if (fits_any(compilers[i].names, path_name(program)))
            return compilers[i].planner;
    return NULL;
}

bool launch_knows(const char *program) {
    return planner_for(program) != NULL;
}

// A link to gpumake under the compiler's name stands for the next such program on PATH.
static char *find_compiler(const char *program) {
    const char *self = own_program_path();
    g_autofree char *name = g_path_get_basename(program);
    return program_on_path(strchr(program, '/') && !path_is_same_file(program, self) ? program
                                                                                     : name,
                           g_getenv("PATH"), self);
}

static int run_plainly(const char *const *argv, Signals *signals) {
    // Any gpumake that the compiler reaches through a link must not wait for a slot in its turn.
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "GPUMAKE_DISABLE", "1", TRUE);
    return foreground_run(argv, env, signals);
}

static json_t *report_new(const char *const *argv) {
    g_autofree char *cwd = g_get_current_dir();
    json_t *command = json_array();
    for (; *argv; argv++)
        json_array_append_new(command, json_text(*argv));
    return json_pack("{s:o,s:o,s:I}", "command", command, "folder", json_text(cwd), "started",
                     (json_int_t)g_get_real_time());
}

static void report_end(json_t *report) {
    json_int_t started = json_integer_value(json_object_get(report, "started"));
    json_object_set_new(report, "seconds", json_real((double)(g_get_real_time() - started) / 1e6));
    report_save(report);
    timeline_add(report);
}

// Where no plan says what the output is, the command's last -o is the best name for its record.
static const char *named_output(const char *const *argv) {
    const char *output = NULL;
    for (; *argv; argv++)
        output = strcmp(*argv, "-o") == 0 ? argv[1] : output;
    return output;
}

static int fall_back(Launch *launch, const char *const *argv, const char *reason) {
    stats_add_fallback(reason);
    if (!json_object_get(launch->report, "output"))
        json_object_set_new(launch->report, "output", json_text(named_output(argv)));
    json_object_set_new(launch->report, "outcome", json_string("fallback"));
    json_object_set_new(launch->report, "reason", json_text(reason));
    return slots_wait(launch->slots, launch->signals) ? run_plainly(argv, launch->signals) : 1;
}

// One call for the pages that a hit needs costs less than a fault for each.
static void prepare_heap(void) {
    enum { HIT_BYTES = 512 << 10 };
    mallopt(M_MMAP_THRESHOLD, 2 * HIT_BYTES);
    mallopt(M_TRIM_THRESHOLD, 4 * HIT_BYTES);
    g_autofree char *heap = valloc(HIT_BYTES);
    madvise(heap, HIT_BYTES, MADV_POPULATE_WRITE);
}

static int launch_compiler(Planner *planner, const char *const *argv, Signals *signals,
                           Slots *slots) {
    prepare_heap();
    json_auto_t *report = report_new(argv);
    Launch launch = {signals, slots, report};
    g_autoptr(GError) error = NULL;
    jobs_begin();
    g_autoptr(Plan) plan = planner(argv, ask_compiler, &error);
    if (!plan && error->domain == PLAN_NOT_A_COMPILE) {
        stats_add(STAT_NOT_COMPILES, 1);
        return run_plainly(argv, signals);
    }
    if (plan)
        plan->compiler = argv[0];
    int status = 1;
    bool done = plan && accelerate(&launch, plan, &status, &error);
    if (signals_interrupted(signals))
        return status;
    if (!done)
        status = fall_back(&launch, argv, error->message);
    report_end(report);
    return status;
}

int launch(const char *const *argv) {
    g_autoptr(Slots) slots = slots_new(true);
    g_autofree char *compiler = find_compiler(argv[0]);
    Signals signals;
    if (!compiler || !signals_hold(&signals)) {
        complain(compiler ? "cannot start %s: out of resources" : "%s is not on PATH", argv[0]);
        return 127;
    }
    g_autoptr(Strings) command = strings_from(VECTOR(compiler));
    strings_add_all(command, argv + 1);
    Planner *planner = planner_for(compiler);
    int status;
    if (planner && !setting_is_on("GPUMAKE_DISABLE")) {
        status = launch_compiler(planner, strings_vector(command), &signals, slots);
        slots_keep(slots, 0);
        stats_flush();
    } else {
        status = foreground_run(strings_vector(command), environ, &signals);
    }
    signals_release(&signals);
    return status;
}
