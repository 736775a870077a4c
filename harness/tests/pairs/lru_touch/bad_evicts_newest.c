/* Keep the cache's buffers in order of use. */

#define BUFFERS 3

struct buf {
    struct buf *flink, *blink;
    unsigned block;
};

static struct buf head = { &head, &head, 0 };
static struct buf pool[BUFFERS];
static int taken;

static struct buf *unlinked(struct buf *b)
{
    b->blink->flink = b->flink;
    b->flink->blink = b->blink;
    return b;
}

int lru_touch(unsigned block)
{
    struct buf *b = head.flink;

    while (b != &head && b->block != block)
        b = b->flink;
    int hit = b != &head;
    if (hit)
        unlinked(b);
    else
        b = taken < BUFFERS ? &pool[taken++] : unlinked(head.flink);

    b->block = block;
    b->flink = head.flink;
    b->blink = &head;
    head.flink->blink = b;
    head.flink = b;
    return hit;
}
