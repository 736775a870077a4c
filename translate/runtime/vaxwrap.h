/* What the wrappers for host code are written in. */
#ifndef VAXWRAP_H
#define VAXWRAP_H

#include "vaxcall.h"
#include "vaxdata.h"
#include "vaxieee.h"

/* This runs once the modules have given their data its first values. */
#define VAX_AFTER_STARTUP __attribute__((constructor(VAX_STARTUP_ORDER + 1)))

/* A COMMON block that holds floating point. An array of these ends with one that has no start. */
struct vax_block {
    char *start;
    size_t size;
    const struct vax_floats *floats;
    const struct vax_floats *initial; /* those that MACRO gives a value */
    bool *is_ieee;                    /* whether those have been converted */
};

void vax_start_blocks(const struct vax_block *blocks);

struct vax_routine {
    const char *name;
    vax_code *entry;
    enum vax_linkage linkage;
    const struct vax_block *blocks;
};

enum vax_passing { VAX_BY_VALUE, VAX_BY_REFERENCE, VAX_BY_DESCRIPTOR, VAX_RESIDENT };

#define VAX_REGISTER(number) (-(number))

struct vax_argument {
    int place; /* from 1 in the argument list, or a VAX_REGISTER */
    enum vax_passing passing;
    uint32_t value;
    const void *pointer;
    int64_t start, end; /* the offsets from `pointer` that the routine may reach */
    const struct vax_floats *floats;
};

/* Gives R1:R0. `argc` is what the routine finds at (AP). */
uint64_t vax_invoke(const struct vax_routine *routine, int32_t argc, struct vax_argument *arguments,
                    size_t count);

static inline float _Complex vax_complex(uint64_t registers)
{
    union { float parts[2]; float _Complex whole; } number = {
        {(float)vax_to_ieee(VAX_F_FLOATING, registers), (float)vax_to_ieee(VAX_F_FLOATING, registers >> 32)}};
    return number.whole;
}

/* ---- Lengths. A pointer this low is null, or a flag, and has nothing behind it. ---- */

#define VAX_LOWEST_POINTER 4096

static inline int64_t vax_number(const void *pointer) { return (int64_t)(uintptr_t)pointer; }

static inline uint32_t vax_peek(int64_t address, size_t size)
{
    uint32_t value = 0;
    if ((uintptr_t)address >= VAX_LOWEST_POINTER)
        memcpy(&value, (const void *)(uintptr_t)address, size);
    return value;
}

static inline int64_t vax_strlen(int64_t address)
{
    return (uintptr_t)address < VAX_LOWEST_POINTER ? 0 : (int64_t)strlen((const char *)(uintptr_t)address);
}

static inline size_t vax_length(const struct vax_descriptor *text) { return text ? text->length : 0; }
static inline int64_t vax_least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t vax_most(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t vax_over(int64_t a, int64_t b) { return b ? a / b : 0; }

#endif
