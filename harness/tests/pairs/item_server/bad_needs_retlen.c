/* Answer an item list about the pump. */
#include <string.h>

#define PMP$_SPEED 1
#define PMP$_MODEL 2
#define SS$_NORMAL 1
#define SS$_BADPARAM 20

struct itm {
    unsigned short bufsiz;
    unsigned short itmcod;
    void *bufadr;
    unsigned short *retlen;
};

static int speed = 1450;
static char model[6] = { 'K', 'S', 'B', '-', '4', '0' };

static void answer(const struct itm *item, const void *value, size_t size)
{
    if (size > item->bufsiz)
        size = item->bufsiz;
    *item->retlen = (unsigned short)size;
    if (size)
        memcpy(item->bufadr, value, size);
}

int pmp_get(const struct itm *item)
{
    for (; item->itmcod != 0; item++) {
        if (item->itmcod == PMP$_SPEED)
            answer(item, &speed, sizeof speed);
        else if (item->itmcod == PMP$_MODEL)
            answer(item, model, sizeof model);
        else
            return SS$_BADPARAM;
    }
    return SS$_NORMAL;
}
