/* How much processor time has this process left? */
#include <stddef.h>

#define JPI$_CPUTIM 1031
#define JPI$_CPULIM 1037

typedef struct {
    unsigned short length, code;
    void *buffer;
    unsigned short *returned;
} item;

extern unsigned sys$getjpiw(unsigned efn, unsigned *pid, void *name, item *items, void *iosb,
                            void (*ast)(void), unsigned parameter);

unsigned cpu_left(unsigned *ticks)
{
    unsigned used = 0, limit = 0;
    item items[] = {
        { sizeof(short), JPI$_CPUTIM, &used, NULL },
        { sizeof limit, JPI$_CPULIM, &limit, NULL },
        { 0, 0, NULL, NULL },
    };
    unsigned status = sys$getjpiw(0, NULL, NULL, items, NULL, NULL, 0);

    if (status & 1)
        *ticks = limit ? limit - used : ~0u;
    return status;
}
