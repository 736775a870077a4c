/*
 * The queue instructions. Insertions return the condition codes; removals also give, in r0, the
 * value for the address operand. Nothing here is atomic: translated code has one thread.
 */
#ifndef VAXQUEUE_H
#define VAXQUEUE_H

#include "vaxresult.h"

/* Absolute queues: an entry starts with the addresses of its successor and predecessor. */
unsigned vax_insque(uint32_t entry, uint32_t predecessor);
struct vax_result vax_remque(uint32_t entry);

/*
 * Self-relative queues: the links are displacements, and entries are quadword aligned. VAX_C means
 * that the queue was locked: nothing was done, and the address operand keeps its value.
 */
unsigned vax_insqhi(uint32_t entry, uint32_t header);
unsigned vax_insqti(uint32_t entry, uint32_t header);
struct vax_result vax_remqhi(uint32_t header);
struct vax_result vax_remqti(uint32_t header);

#endif
