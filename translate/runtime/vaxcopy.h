/* Gives the host's memory VAX addresses for the length of a call. */
#ifndef VAXCOPY_H
#define VAXCOPY_H

#include "vaxwrap.h"

/* One argument's memory. */
struct vax_piece {
    const struct vax_argument *argument;
    uintptr_t pointer;
    struct vax_view view; /* at offsets from `pointer` */
    bool is_copied;
    uint32_t address; /* of `pointer`, on the VAX */
    uint8_t *guards[2];
};

/* The memory of one call. */
struct vax_memory {
    const struct vax_routine *routine;
    struct vax_piece *pieces;
    size_t count, all; /* the arguments come first, and then the floating point in COMMON blocks */
    size_t used_before;
    char *saved;
};

/* Gives each piece its address, and copies those that need it. */
void vax_copy_in(struct vax_memory *memory);

/* Stores in the host's memory each byte that the routine has changed, and no other. */
void vax_copy_out(struct vax_memory *memory);

/* malloc that cannot fail. */
char *vax_scratch(size_t size);

/* Whether memory has a VAX address where it is. */
bool vax_is_resident(uintptr_t pointer);

/* Ends the process, with a message about one of a routine's arguments. */
_Noreturn void vax_refuse(const struct vax_routine *routine, const struct vax_argument *argument,
                          const char *problem);

#endif
