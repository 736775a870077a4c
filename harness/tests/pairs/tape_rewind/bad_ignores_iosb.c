/* Rewind a tape by name. */
#include <stddef.h>

#define IO$_REWIND 36
#define FAILED(status) (((status) & 1) == 0)

struct descriptor {
    unsigned short length;
    unsigned char dtype, class;
    char *pointer;
};

struct iosb {
    unsigned short status, count;
    unsigned detail;
};

int sys$assign(const struct descriptor *name, unsigned short *channel, unsigned mode, void *mailbox, unsigned flags);
int sys$dassgn(unsigned short channel);
int sys$qiow(unsigned efn, unsigned short channel, unsigned function, struct iosb *iosb, void *ast,
             int parameter, void *p1, int p2, int p3, int p4, int p5, int p6);

int tape_rewind(const struct descriptor *device)
{
    unsigned short channel = 0;
    struct iosb iosb = { 0, 0, 0 };
    int status = sys$assign(device, &channel, 0, NULL, 0);

    if (FAILED(status))
        return status;
    status = sys$qiow(0, channel, IO$_REWIND, &iosb, NULL, 0, NULL, 0, 0, 0, 0, 0);
    int released = sys$dassgn(channel);
    return FAILED(status) ? status : released;
}
