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
    unsigned was_empty = entry == predecessor ? VAX_V : 0;
    if (!was_empty || entry == successor) {
        VAX_LONG(predecessor + FORWARD) = successor;
        VAX_LONG(successor + BACKWARD) = predecessor;
    }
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

static uint32_t follow(uint32_t entry, enum link link)
{
    return aligned(entry + VAX_LONG(entry + link));
}

/* Makes `second` follow `first`. The order of two joins shows when an entry is queued twice. */
static void join(uint32_t first, uint32_t second)
{
    VAX_LONG(first + FORWARD) = second - first;
    VAX_LONG(second + BACKWARD) = first - second;
}

unsigned vax_insqhi(uint32_t entry, uint32_t header)
{
    if (aligned(entry) == header)
        vax_fault(VAX_RESERVED_OPERAND);
    if (is_locked(header))
        return VAX_C;
    uint32_t first = follow(header, FORWARD);
    join(entry, first);
    join(header, entry);
    return first == header ? VAX_Z : 0;
}

/* A change at the tail leaves the first entry first, even if the backward links pass it by. */
unsigned vax_insqti(uint32_t entry, uint32_t header)
{
    if (aligned(entry) == header || is_locked(header) || follow(header, FORWARD) == header)
        return vax_insqhi(entry, header);
    uint32_t to_first = VAX_LONG(header + FORWARD);
    join(follow(header, BACKWARD), entry);
    join(entry, header);
    VAX_LONG(header + FORWARD) = to_first;
    return 0;
}

struct vax_result vax_remqhi(uint32_t header)
{
    if (is_locked(header))
        return (struct vax_result){ .cc = VAX_V | VAX_C };
    uint32_t entry = follow(header, FORWARD);
    if (entry == header)
        return (struct vax_result){ .r0 = header, .cc = VAX_V | VAX_Z };
    uint32_t next = follow(entry, FORWARD);
    join(header, next);
    return (struct vax_result){ .r0 = entry, .cc = next == header ? VAX_Z : 0 };
}

struct vax_result vax_remqti(uint32_t header)
{
    if (is_locked(header))
        return vax_remqhi(header);
    uint32_t first = follow(header, FORWARD);
    if (first == header || first == follow(header, BACKWARD))
        return vax_remqhi(header);
    uint32_t entry = follow(header, BACKWARD);
    join(follow(entry, BACKWARD), header);
    VAX_LONG(header + FORWARD) = first - header;
    return (struct vax_result){ .r0 = entry };
}
