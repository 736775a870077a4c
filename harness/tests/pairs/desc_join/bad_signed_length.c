/* Concatenate two strings into a fixed field. */
#include <stdint.h>
#include <string.h>

typedef struct {
    uint16_t length;
    uint8_t dtype, class;
    char *pointer;
} descriptor;

static int append(char **to, size_t *room, const descriptor *from)
{
    size_t wanted = (int16_t)from->length;
    size_t n = wanted < *room ? wanted : *room;

    if (n > 0)
        memmove(*to, from->pointer, n);
    *to += n;
    *room -= n;
    return n == wanted;
}

int str_join(const descriptor *result, const descriptor *first, const descriptor *second)
{
    char *to = result->pointer;
    size_t room = result->length;
    int whole = append(&to, &room, first) && append(&to, &room, second);

    if (room > 0)
        memset(to, ' ', room);
    return whole;
}
