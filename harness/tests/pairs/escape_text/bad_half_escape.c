/* Make text safe for the modem line. */
#include <stddef.h>

size_t escape_text(const char *text, char *out, unsigned short room)
{
    size_t length = 0;

    for (; *text; text++) {
        unsigned char c = (unsigned char)*text;
        size_t needed = c < ' ' ? 2 : 1;
        if (length >= room)
            break;
        if (needed == 2) {
            out[length++] = '^';
            c += '@';
        }
        out[length++] = (char)c;
    }
    return length;
}
