/* What host code needs to call translated routines through their wrappers. */
#ifndef VAXCALL_H
#define VAXCALL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
#define VAX_BEGIN_C extern "C" {
#define VAX_END_C }
#else
#define VAX_BEGIN_C
#define VAX_END_C
#endif

#if __has_attribute(unavailable)
#define VAX_NO_WRAPPER(name) \
    void name(void) __attribute__((unavailable("its header says why; describe it in vaxeq.toml")))
#else
#define VAX_NO_WRAPPER(name) extern struct no_wrapper name
#endif

VAX_BEGIN_C

/* A string of at most 65,535 characters. A routine that changes its descriptor changes this one.
   A dynamic one starts as {.is_dynamic = true}, and the VMS library then gives it memory. */
struct vax_descriptor {
    char *pointer;
    size_t length;
    bool is_dynamic;
};

#define VAX_DESCRIPTOR(text, length) (&(struct vax_descriptor){(char *)(text), (length), false})
#define VAX_STRING(text) VAX_DESCRIPTOR(text, strlen(text))

/* What a VAX address points to. One in an argument is good until this thread's next call. */
void *vax_host_pointer(uint32_t address);

/* The VAX address of resident memory: a static object, or what a routine has allocated. */
uint32_t vax_resident(const void *pointer);

/* R0 to R11, and the condition codes N, Z, V and C as bits 3 to 0, after this thread's last call. */
uint32_t vax_register(int number);
unsigned vax_condition_codes(void);

enum vax_floating { VAX_F_FLOATING = 1, VAX_D_FLOATING, VAX_G_FLOATING };

/* A number that is too small becomes zero. NaN, and one that is too large, is a reserved operand. */
uint64_t vax_from_ieee(enum vax_floating type, double value);
double vax_to_ieee(enum vax_floating type, uint64_t bits);

VAX_END_C

#endif
