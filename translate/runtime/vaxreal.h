/*
 * F, D and G floating taken apart, and the arithmetic on them. vaxfloat.h is the interface.
 *
 * A VAX rounds by adding one to the first bit that it drops. So each operation need only give the
 * true magnitude cut short, and packing does the rest.
 */
#ifndef VAXREAL_H
#define VAXREAL_H

#include "vaxwide.h"

/* With its words reversed, a value is a sign, an exponent and a fraction without its first bit. */
struct vax_format {
    int exponent_bits;
    int precision; /* bits of fraction, with the hidden one */
};

#define VAX_F_FORMAT ((struct vax_format){ 8, 24 })
#define VAX_D_FORMAT ((struct vax_format){ 8, 56 })
#define VAX_G_FORMAT ((struct vax_format){ 11, 53 })
#define VAX_H_FORMAT ((struct vax_format){ 15, 113 })

/* 0.fraction times 2 to the exponent. The fraction is zero or has its top bit set. */
struct vax_real {
    uint64_t fraction;
    int exponent;
    uint64_t sign; /* VAX_TOP_BIT or zero */
};

#define VAX_TOP_BIT ((uint64_t)1 << 63)
#define VAX_REAL_ZERO ((struct vax_real){ 0, 0, 0 })

/* Faults, or returns so that an underflow can become zero. */
__attribute__((cold)) void vax_float_out_of_range(int biased_exponent);

VAX_FOLDED int vax_bias(struct vax_format format)
{
    return 1 << (format.exponent_bits - 1);
}

VAX_FOLDED bool vax_is_in_range(int biased_exponent, struct vax_format format)
{
    return biased_exponent >= 1 && biased_exponent < 2 * vax_bias(format);
}

VAX_FOLDED int vax_bits_in(struct vax_format format)
{
    return format.exponent_bits + format.precision;
}

/* From the order of words in memory to their order of significance, with the sign at the top. */
VAX_FOLDED uint64_t vax_ordered(uint64_t bits, struct vax_format format)
{
    return vax_bits_in(format) == 32 ? (uint64_t)vax_swap_words((uint32_t)bits) << 32 : vax_reverse_words(bits);
}

VAX_FOLDED uint64_t vax_as_stored(uint64_t ordered, struct vax_format format)
{
    return vax_bits_in(format) == 32 ? vax_swap_words((uint32_t)(ordered >> 32)) : vax_reverse_words(ordered);
}

/* Any value with an exponent of zero is zero, unless its sign makes it a reserved operand. */
VAX_FOLDED bool vax_float_is_zero(uint64_t bits, struct vax_format format)
{
    if (!VAX_RARELY((bits & (0x8000u - (0x8000u >> format.exponent_bits))) == 0))
        return false;
    if (bits & 0x8000)
        vax_fault(VAX_RESERVED_OPERAND);
    return true;
}

VAX_FOLDED struct vax_real vax_unpack(uint64_t bits, struct vax_format format)
{
    uint64_t ordered = vax_ordered(bits, format), sign = ordered & VAX_TOP_BIT;
    int biased = (int)(ordered << 1 >> (64 - format.exponent_bits));
    if (VAX_RARELY(!biased)) {
        if (sign)
            vax_fault(VAX_RESERVED_OPERAND);
        return VAX_REAL_ZERO;
    }
    return (struct vax_real){ ordered << format.exponent_bits | VAX_TOP_BIT, biased - vax_bias(format), sign };
}

VAX_FOLDED uint64_t vax_pack_ordered(struct vax_real value, struct vax_format format)
{
    if (VAX_RARELY(!value.fraction))
        return 0;
    uint64_t rounded = ((value.fraction >> (63 - format.precision)) + 1) >> 1;
    int biased = value.exponent + vax_bias(format);
    if (VAX_RARELY((unsigned)biased - 1 >= 2u * (unsigned)vax_bias(format) - 2)) {
        int carried = biased + (int)(rounded >> format.precision);
        if (!vax_is_in_range(carried, format)) {
            vax_float_out_of_range(carried);
            return 0;
        }
    }
    /* The hidden bit, and any carry from rounding, add themselves to the exponent. */
    uint64_t head = ((uint64_t)(biased - 1) << (63 - format.exponent_bits)) + value.sign;
    return head + (rounded << (64 - vax_bits_in(format)));
}

/* All paths meet before the words are reversed, so a compiler can cancel that with an unpacking. */
VAX_FOLDED uint64_t vax_pack(struct vax_real value, struct vax_format format)
{
    return vax_as_stored(vax_pack_ordered(value, format), format);
}

/* An integer that orders as the value does. */
VAX_FOLDED int64_t vax_float_rank(uint64_t bits, struct vax_format format)
{
    if (!vax_unpack(bits, format).fraction)
        return 0;
    uint64_t ordered = vax_ordered(bits, format), minus = -(ordered >> 63);
    return (int64_t)(ordered ^ minus >> 1);
}

VAX_FOLDED struct vax_real vax_real_normal(uint64_t fraction, int exponent, uint64_t sign)
{
    if (VAX_RARELY(!fraction))
        return VAX_REAL_ZERO;
    int shift = vax_leading_zeros(fraction);
    return (struct vax_real){ vax_nonzero(fraction << shift), exponent - shift, sign };
}

VAX_FOLDED struct vax_real vax_real_negated(struct vax_real value)
{
    value.sign ^= VAX_TOP_BIT;
    return value;
}

VAX_FOLDED struct vax_real vax_real_add_smaller(struct vax_real large, struct vax_real small)
{
    int gap = large.exponent - small.exponent;
    if (VAX_RARELY(gap > 63))
        gap = 63;
    if (large.sign == small.sign) {
        uint64_t half = vax_nonzero((large.fraction >> 1) + (small.fraction >> 1 >> gap));
        return vax_real_normal(half, large.exponent + 1, large.sign);
    }
    /* What is taken away is rounded up, so that the difference is cut short and never too big. */
    return vax_real_normal(large.fraction + ~((small.fraction - 1) >> gap), large.exponent, large.sign);
}

/* Both fractions leave their lowest bit clear. */
VAX_FOLDED struct vax_real vax_real_add(struct vax_real a, struct vax_real b)
{
    if (VAX_RARELY(!a.fraction || !b.fraction))
        return a.fraction ? a : b;
    if (a.exponent > b.exponent || (a.exponent == b.exponent && a.fraction >= b.fraction))
        return vax_real_add_smaller(a, b);
    return vax_real_add_smaller(b, a);
}

/* The product of the fractions is cut to `bits` before it is made normal. */
VAX_FOLDED struct vax_real vax_real_multiply(struct vax_real a, struct vax_real b, int bits)
{
    if (VAX_RARELY(!a.fraction || !b.fraction))
        return VAX_REAL_ZERO;
    uint64_t product = vax_wide_product(a.fraction, b.fraction).high & UINT64_MAX << (64 - bits);
    int is_normal = (int)(product >> 63);
    return (struct vax_real){ vax_nonzero(is_normal ? product : product << 1),
                              a.exponent + b.exponent - 1 + is_normal, a.sign ^ b.sign };
}

VAX_FOLDED struct vax_real vax_real_divide(struct vax_real a, struct vax_real b)
{
    if (VAX_RARELY(!b.fraction))
        vax_fault(VAX_FLOATING_DIVIDE_BY_ZERO);
    int shift = a.fraction < b.fraction;
    vax_wide dividend = vax_wide_left((vax_wide){ a.fraction >> 8 << shift, 0 }, 56);
    return (struct vax_real){ vax_wide_quotient(dividend, b.fraction >> 8) << 7,
                              a.exponent - b.exponent + 1 - shift, a.sign ^ b.sign };
}

VAX_FOLDED struct vax_real vax_real_from_long(int32_t value)
{
    return vax_real_normal((uint64_t)(value < 0 ? -(int64_t)value : value), 64, (uint64_t)value & VAX_TOP_BIT);
}

/* The low 32 bits of an integer part, in a value that is outside int32_t if the whole part is. */
VAX_FOLDED int64_t vax_integer_part(vax_wide fraction, int exponent, bool negative, bool round)
{
    int64_t magnitude = 0;
    if (exponent > 32) {
        uint64_t whole = exponent < 128 ? vax_wide_right(fraction, 128 - exponent).low
                                        : vax_wide_left(fraction, exponent - 128).low;
        bool half = round && exponent < 128 && vax_wide_left(fraction, exponent).high >> 63;
        magnitude = (int64_t)((whole + half) & UINT32_MAX) + ((int64_t)1 << 32);
    } else if (exponent >= 0) {
        magnitude = (int64_t)(((fraction.high >> (63 - exponent)) + round) >> 1);
    }
    return negative ? -magnitude : magnitude;
}

VAX_FOLDED int64_t vax_real_to_long(struct vax_real value, bool round)
{
    return vax_integer_part((vax_wide){ 0, value.fraction }, value.exponent, value.sign, round);
}

/* IEEE 754 has 1.fraction where the VAX has 0.1fraction. */
#define VAX_DOUBLE_BIAS 1022

VAX_FOLDED struct vax_real vax_real_from_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int biased = (int)(bits >> 52 & 0x7FF);
    if (!biased)
        return vax_real_normal(bits << 12, -VAX_DOUBLE_BIAS, bits & VAX_TOP_BIT);
    return (struct vax_real){ bits << 11 | VAX_TOP_BIT, biased - VAX_DOUBLE_BIAS, bits & VAX_TOP_BIT };
}

#endif
