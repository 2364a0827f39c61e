// After a compile that ran alone, an edit of its source is likely to come next. Its checkpoints
// each keep a fork ready for that, which has copied their memory while a core was idle.
#include <sys/socket.h>
#include <unistd.h>

#include "base/machine.h"
#include "warm/method.h"

enum { WORTHWHILE_BYTES = 64 << 20 };

typedef struct {
    CheckpointName name;
    int connection;
    gint64 bytes;
} Candidate;

static bool find_deepest(const Warm *warm, Candidate *found) {
    for (guint i = warm->boundaries->len; i-- > 0;) {
        found->name = checkpoint_name(&g_array_index(warm->boundaries, Boundary, i).key);
        if ((found->connection = checkpoint_connect(found->name.text)) >= 0) {
            found->bytes = machine_process_memory(checkpoint_process(found->connection));
            return true;
        }
    }
    return false;
}

// A spare that has copied only a part saves that part of the faults.
static void ask_for_spares(const GArray *candidates, gint64 room) {
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *each = &g_array_index(candidates, Candidate, i);
        gint64 bytes = MIN(each->bytes, room);
        g_autofree char *request = g_strdup_printf("%c%" G_GINT64_FORMAT, SPARE_MARK, bytes);
        if (bytes >= WORTHWHILE_BYTES &&
            send(each->connection, request, strlen(request), MSG_NOSIGNAL) > 0)
            room -= bytes;
        close(each->connection);
    }
}

void warm_expect_edit(const GPtrArray *warms) {
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    gint64 uncounted = 0; // what they shared with the steps that have just ended
    for (guint i = 0; i < warms->len; i++) {
        const Warm *warm = warms->pdata[i];
        Candidate found;
        if ((warm->method == &front_end_method || warm->method == &clang_method) &&
            find_deepest(warm, &found)) {
            uncounted += MAX(0, found.bytes - (gint64)checkpoint_held(found.name.text));
            g_array_append_val(candidates, found);
        }
    }
    if (!candidates->len)
        return;
    spares_end();
    ask_for_spares(candidates, checkpoints_make_room(0) - uncounted);
}
