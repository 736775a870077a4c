/* Turns the host's floating point into the VAX's, in place, for the length of a call. */
#ifndef VAXIEEE_H
#define VAXIEEE_H

#include "vaxcall.h"

/* Numbers at regular offsets. An array of these ends with one that has no type. */
struct vax_floats {
    enum vax_floating type;
    int64_t offset, stride, count;
};

/* As a count: all that there are, on both sides of the offset if the memory starts below zero. */
#define VAX_ALL 0
#define VAX_FLOATS(...) ((const struct vax_floats[]){__VA_ARGS__})

/* The bytes at offsets from `start` up to `end`, in two or three versions. Each address is that of
   offset `start`. No step writes what it reads, so views may overlap if all take each step in turn. */
struct vax_view {
    const struct vax_floats *floats;
    size_t runs; /* how many of those at most */
    int64_t start, end;
    char *live;       /* what the routine works on */
    const char *host; /* as the host had it */
    char *result;     /* what the host is to have */
};

/* Gives `live` the VAX's form of the numbers in `host`. */
void vax_floats_in(const struct vax_view *view);

/* Gives `result` each number as the host had it, or in the host's form if `live` has changed. */
void vax_floats_out(const struct vax_view *view);

/* Gives `live` the numbers in `result`. */
void vax_floats_back(const struct vax_view *view);

/* The offset that follows the last number of a run that has a count. */
int64_t vax_floats_end(const struct vax_floats *run);

#endif
