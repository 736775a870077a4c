/* The queue instructions. */
#include "vaxqueue.h"

/* Where each link lies in an entry. */
enum link { FORWARD = 0, BACKWARD = 4 };

enum { INTERLOCK = 1 };

unsigned vax_insque(uint32_t entry, uint32_t predecessor)
{
    uint32_t successor = VAX_LONG(predecessor + FORWARD);
    VAX_LONG(entry + FORWARD) = successor;
    VAX_LONG(entry + BACKWARD) = predecessor;
    VAX_LONG(successor + BACKWARD) = entry;
    VAX_LONG(predecessor + FORWARD) = entry;
    return vax_order_cc((int32_t)successor, (int32_t)predecessor);
}

struct vax_result vax_remque(uint32_t entry)
{
    uint32_t successor = VAX_LONG(entry + FORWARD);
    uint32_t predecessor = VAX_LONG(entry + BACKWARD);
    VAX_LONG(predecessor + FORWARD) = successor;
    VAX_LONG(successor + BACKWARD) = predecessor;
    unsigned was_empty = entry == predecessor ? VAX_V : 0;
    return (struct vax_result){ .r0 = entry,
                                .cc = vax_order_cc((int32_t)successor, (int32_t)predecessor) | was_empty };
}

static uint32_t aligned(uint32_t address)
{
    if (address & 7)
        vax_fault(VAX_RESERVED_OPERAND);
    return address;
}

static int is_locked(uint32_t header)
{
    uint32_t link = VAX_LONG(aligned(header) + FORWARD);
    aligned(link & ~(uint32_t)INTERLOCK);
    return link & INTERLOCK;
}

static enum link opposite(enum link link)
{
    return link == FORWARD ? BACKWARD : FORWARD;
}

static uint32_t follow(uint32_t entry, enum link link)
{
    return aligned(entry + VAX_LONG(entry + link));
}

/* Makes `to` the neighbour of `from` along `link`, and the reverse. */
static void join(uint32_t from, enum link link, uint32_t to)
{
    VAX_LONG(to + opposite(link)) = from - to;
    VAX_LONG(from + link) = to - from;
}

static unsigned insert_beside(uint32_t header, enum link link, uint32_t entry)
{
    if (aligned(entry) == header)
        vax_fault(VAX_RESERVED_OPERAND);
    if (is_locked(header))
        return VAX_C;
    int was_empty = follow(header, FORWARD) == header;
    uint32_t neighbour = was_empty ? header : follow(header, link);
    /* The order shows when the entry is already in the queue. */
    join(entry, FORWARD, link == FORWARD ? neighbour : header);
    join(link == FORWARD ? header : neighbour, FORWARD, entry);
    return was_empty ? VAX_Z : 0;
}

static struct vax_result remove_beside(uint32_t header, enum link link)
{
    if (is_locked(header))
        return (struct vax_result){ .cc = VAX_V | VAX_C };
    if (follow(header, FORWARD) == header)
        return (struct vax_result){ .r0 = header, .cc = VAX_V | VAX_Z };
    uint32_t entry = follow(header, link);
    uint32_t next = follow(entry, link);
    join(header, link, next);
    return (struct vax_result){ .r0 = entry, .cc = next == header ? VAX_Z : 0 };
}

unsigned vax_insqhi(uint32_t entry, uint32_t header)
{
    return insert_beside(header, FORWARD, entry);
}

unsigned vax_insqti(uint32_t entry, uint32_t header)
{
    return insert_beside(header, BACKWARD, entry);
}

struct vax_result vax_remqhi(uint32_t header)
{
    return remove_beside(header, FORWARD);
}

struct vax_result vax_remqti(uint32_t header)
{
    return remove_beside(header, BACKWARD);
}
