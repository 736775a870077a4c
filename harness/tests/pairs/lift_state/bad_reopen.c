/* Door control for the goods lift. */

typedef enum { CLOSED = 1, OPENING, OPEN, CLOSING } door_state;
typedef enum { BUTTON = 10, LIMIT, BLOCKED } door_signal;

static door_state state = CLOSED;
static unsigned reopened;

door_state door_event(door_signal event)
{
    switch (event) {
    case BUTTON:
        if (state == CLOSED)
            state = OPENING;
        else if (state == OPEN)
            state = CLOSING;
        break;
    case LIMIT:
        if (state == OPENING)
            state = OPEN;
        else if (state == CLOSING)
            state = CLOSED;
        break;
    case BLOCKED:
        if (state == CLOSING) {
            state = OPEN;
            reopened++;
        }
        break;
    }
    return state;
}
