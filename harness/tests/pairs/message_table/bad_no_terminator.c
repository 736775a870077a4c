/* Text for a rejection code. */
#include <string.h>

static const char *const reasons[] = { "unknown", "no funds", "out of date", "not signed" };

#define COUNT(array) (sizeof(array) / sizeof *(array))

int reason_text(unsigned code, char *buffer)
{
    const char *text = reasons[code < COUNT(reasons) ? code : 0];

    memcpy(buffer, text, strlen(text));
    return (int)strlen(text);
}
