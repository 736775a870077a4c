/* Bit operations on 64 and 128 bits, for floating point and packed decimal. */
#ifndef VAXWIDE_H
#define VAXWIDE_H

#include "vaxresult.h"

typedef vax_octa vax_wide;

/* The value must not be zero. */
VAX_FOLDED int vax_leading_zeros(uint64_t value)
{
    return __builtin_clzll(value);
}

/* Tells the compiler what it cannot work out, which saves it a later test. */
VAX_FOLDED uint64_t vax_nonzero(uint64_t value)
{
    if (!value)
        __builtin_unreachable();
    return value;
}

VAX_FOLDED uint32_t vax_swap_words(uint32_t value)
{
    return value << 16 | value >> 16;
}

VAX_FOLDED uint64_t vax_reverse_words(uint64_t value)
{
    const uint64_t even = 0x0000FFFF0000FFFF;
    return ((value << 16 | value >> 48) & even) | ((value >> 16 | value << 48) & ~even);
}

VAX_FOLDED uint64_t vax_reverse_bytes(uint64_t value)
{
    return __builtin_bswap64(value);
}

VAX_FOLDED bool vax_wide_is_zero(vax_wide value)
{
    return !(value.low | value.high);
}

VAX_FOLDED bool vax_wide_below(vax_wide a, vax_wide b)
{
    return a.high != b.high ? a.high < b.high : a.low < b.low;
}

VAX_FOLDED vax_wide vax_wide_plus(vax_wide a, vax_wide b)
{
    return (vax_wide){ a.low + b.low, a.high + b.high + (a.low + b.low < a.low) };
}

VAX_FOLDED vax_wide vax_wide_minus(vax_wide a, vax_wide b)
{
    return (vax_wide){ a.low - b.low, a.high - b.high - (a.low < b.low) };
}

/* Shifts take any count from zero up. */
VAX_FOLDED vax_wide vax_wide_left(vax_wide value, int count)
{
    if (count >= 64)
        return (vax_wide){ 0, count < 128 ? value.low << (count - 64) : 0 };
    return (vax_wide){ value.low << count, value.high << count | value.low >> 1 >> (63 - count) };
}

VAX_FOLDED vax_wide vax_wide_right(vax_wide value, int count)
{
    if (count >= 64)
        return (vax_wide){ count < 128 ? value.high >> (count - 64) : 0, 0 };
    return (vax_wide){ value.low >> count | value.high << 1 << (63 - count), value.high >> count };
}

/* The lowest `count` bits, from 0 to 127. */
VAX_FOLDED vax_wide vax_wide_keep(vax_wide value, int count)
{
    if (count >= 64)
        return (vax_wide){ value.low, value.high & (((uint64_t)1 << (count - 64)) - 1) };
    return (vax_wide){ value.low & (((uint64_t)1 << count) - 1), 0 };
}

/* The whole of a product, and a quotient that fits in 64 bits. */
#ifdef __SIZEOF_INT128__

__extension__ typedef unsigned __int128 vax_uint128;

VAX_FOLDED vax_wide vax_wide_product(uint64_t a, uint64_t b)
{
    vax_uint128 product = (vax_uint128)a * b;
    return (vax_wide){ (uint64_t)product, (uint64_t)(product >> 64) };
}

VAX_FOLDED uint64_t vax_wide_quotient(vax_wide dividend, uint64_t divisor)
{
    return (uint64_t)(((vax_uint128)dividend.high << 64 | dividend.low) / divisor);
}

#else

VAX_FOLDED vax_wide vax_wide_product(uint64_t a, uint64_t b)
{
    uint64_t low = (a & UINT32_MAX) * (b & UINT32_MAX);
    uint64_t cross = (a >> 32) * (b & UINT32_MAX) + (low >> 32);
    uint64_t middle = (a & UINT32_MAX) * (b >> 32) + (cross & UINT32_MAX);
    return (vax_wide){ a * b, (a >> 32) * (b >> 32) + (cross >> 32) + (middle >> 32) };
}

/* The divisor and the quotient are below 2^57. A double gets near enough that the rest fits. */
VAX_FOLDED uint64_t vax_wide_quotient(vax_wide dividend, uint64_t divisor)
{
    double whole = (double)dividend.high * 0x1p64 + (double)dividend.low;
    uint64_t estimate = (uint64_t)(whole / (double)divisor);
    int64_t rest = (int64_t)(dividend.low - estimate * divisor), by = (int64_t)divisor;
    return estimate + (uint64_t)(rest / by - (rest % by < 0));
}

#endif

#endif
