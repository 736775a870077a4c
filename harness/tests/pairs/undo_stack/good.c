/* Remember the last few edits. */
#include <string.h>

enum { DEPTH = 6 };

static unsigned edits[DEPTH];
static int used, redoable;

int undo_record(unsigned edit)
{
    if (used == DEPTH) {
        used--;
        memmove(edits, edits + 1, used * sizeof *edits);
    }
    edits[used++] = edit;
    redoable = 0;
    return used;
}

unsigned undo_back(void)
{
    if (used == 0)
        return 0;
    redoable++;
    return edits[--used];
}

unsigned undo_forward(void)
{
    if (redoable == 0)
        return 0;
    redoable--;
    return edits[used++];
}
