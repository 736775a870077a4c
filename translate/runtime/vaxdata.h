/* What translated data are declared with. */
#ifndef VAXDATA_H
#define VAXDATA_H

#include "vaxrt.h"

/* Text fills its array exactly, as it does on the VAX: there is no terminator to lose. */
#if defined(__has_warning)
#if __has_warning("-Wunterminated-string-initialization")
#pragma GCC diagnostic ignored "-Wunterminated-string-initialization"
#endif
#elif __GNUC__ >= 15
#pragma GCC diagnostic ignored "-Wunterminated-string-initialization"
#endif

#define VAX_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define VAX_UNUSED __attribute__((unused))
#define VAX_USED __attribute__((used))
#define VAX_WEAK __attribute__((weak))
/* Modules start before a host program's own constructors, which may call them. */
#define VAX_STARTUP_ORDER 200
#define VAX_STARTUP __attribute__((constructor(VAX_STARTUP_ORDER)))

/* An overlaid psect: every module's object of this name is the same storage. */
#define VAX_COMMON __attribute__((common))

/* A psect that lies as on the VAX: the modules' parts end to end, and sections in the order named. */
#if __has_attribute(no_reorder)
#define VAX_SECTION(name) __attribute__((section(name), used, no_reorder))
#else
#define VAX_SECTION(name) __attribute__((section(name), used))
#endif
#define VAX_NEXT_SECTION(name) __asm__(".pushsection " name ",\"aw\"\n.popsection")

/* A global label that lies inside an object, for other modules to link to. */
#define VAX_ALIAS(name, object, offset) VAX_SYMBOL(".globl", name, object, offset)
#define VAX_WEAK_ALIAS(name, object, offset) VAX_SYMBOL(".weak", name, object, offset)
#define VAX_SYMBOL(binding, name, object, offset) \
    __asm__(binding " " #name "\n.set " #name ", " #object " + " #offset)

/* .ASCIC: a count, and that many characters. */
#define VAX_ASCIC(size) struct VAX_PACKED { uint8_t count; char text[size]; }
#define VAX_ASCIC_OF(string) { (uint8_t)(sizeof(string) - 1), string }

/* .ASCID: a descriptor of static text, and the text. The address table sets the pointer. */
#define VAX_ASCID(size) \
    struct VAX_PACKED { uint16_t length; uint8_t dtype, dclass; uint32_t pointer; char text[size]; }
#define VAX_ASCID_OF(string) { sizeof(string) - 1, 14, 1, 0, string }

/* array[index] as the VAX computes it: the index may be negative, or lead into a neighbour. */
#define VAX_ELEMENT(array, index)                                       \
    (((struct VAX_PACKED { __typeof__((array)[0]) element; } *)vax_ptr( \
          vax_addr(array) + (uint32_t)(index) * (uint32_t)sizeof((array)[0])))->element)

/* The address of a weak external, which is 0 when no module defines it. */
#define vax_weak_addr(symbol) vax_offset_or_zero((uintptr_t)(symbol))

static inline uint32_t vax_offset_or_zero(uintptr_t host) { return host ? vax_offset(host) : 0; }

/* MACRO's / and @ on values that are known only when the program starts. */
static inline uint32_t vax_link_divide(uint32_t left, uint32_t right)
{
    return right ? (uint32_t)((int64_t)(int32_t)left / (int32_t)right) : 0;
}

static inline uint32_t vax_link_shift(uint32_t value, uint32_t count)
{
    if ((int32_t)count >= 0)
        return count > 31 ? 0 : value << count;
    return (uint32_t)((int32_t)value >> (-count > 31 ? 31 : -count));
}

/* A call that a rule adds: the count of arguments, then each. It gives R0 as its value, and
   leaves the machine's registers and flags as they were. */
#define vax_call_aside(entry, ...) vax_call_list_aside(entry, (const uint32_t[]){__VA_ARGS__})

static inline uint32_t vax_call_list_aside(vax_code *entry, const uint32_t *list)
{
    uint32_t r0 = vax.r[0], r1 = vax.r[1], psw = vax.psw;
    uint32_t result = vax_call_list(entry, list + 1, list[0]);
    vax.r[0] = r0, vax.r[1] = r1, vax.psw = psw;
    return result;
}

/* A VAX address is not a constant in C, so each module lists the longwords that hold one. */
struct vax_slot {
    void *slot;         /* starts as the distance from the target */
    const void *target;
};

#define vax_fill_slots(table) vax_fill_slot_list(table, sizeof(table) / sizeof((table)[0]))

static inline void vax_fill_slot_list(const struct vax_slot *slots, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((struct vax_long *)slots[i].slot)->value += vax_weak_addr(slots[i].target);
}

#endif
