/* What the string, decimal, queue and POLY instructions leave behind. */
#ifndef VAXRESULT_H
#define VAXRESULT_H

#include "vaxrt.h"

/* Only the registers that the instruction writes have a meaning. */
struct vax_result {
    uint32_t r0, r1, r2, r3, r4, r5;
    unsigned cc; /* VAX_N, VAX_Z, VAX_V and VAX_C */
};

/* For helpers that shrink to a few instructions once their lengths or formats are constants. */
#ifdef __OPTIMIZE__
#define VAX_FOLDED static inline __attribute__((always_inline))
#else
#define VAX_FOLDED static inline
#endif

#define VAX_RARELY(condition) __builtin_expect(!!(condition), 0)

/* N and Z for a value, or for an order, that is below, at or above zero. */
VAX_FOLDED unsigned vax_sign_cc(int32_t value)
{
    return value < 0 ? VAX_N : value == 0 ? VAX_Z : 0;
}

/* N, Z and C for a comparison of two sign-extended operands. */
VAX_FOLDED unsigned vax_order_cc(int32_t first, int32_t second)
{
    return (first < second ? VAX_N : 0) | (first == second ? VAX_Z : 0) |
           ((uint32_t)first < (uint32_t)second ? VAX_C : 0);
}

#endif
