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
    bool negative;
};

#define VAX_TOP_BIT ((uint64_t)1 << 63)
#define VAX_REAL_ZERO ((struct vax_real){ 0, 0, false })

/* Faults, or returns so that an underflow can become zero. */
void vax_float_out_of_range(int biased_exponent);

VAX_FOLDED int vax_bias(struct vax_format format)
{
    return 1 << (format.exponent_bits - 1);
}

/* Any value with an exponent of zero is zero, unless its sign makes it a reserved operand. */
VAX_FOLDED bool vax_float_is_zero(uint64_t bits, struct vax_format format)
{
    if (!VAX_RARELY((bits & 0x7FFF) >> (15 - format.exponent_bits) == 0))
        return false;
    if (bits & 0x8000)
        vax_fault(VAX_RESERVED_OPERAND);
    return true;
}

VAX_FOLDED struct vax_real vax_unpack(uint64_t bits, struct vax_format format)
{
    if (vax_float_is_zero(bits, format))
        return VAX_REAL_ZERO;
    int biased = (int)(bits & 0x7FFF) >> (15 - format.exponent_bits);
    return (struct vax_real){ vax_reverse_words(bits) << format.exponent_bits | VAX_TOP_BIT,
                              biased - vax_bias(format), bits >> 15 & 1 };
}

VAX_FOLDED uint64_t vax_pack(struct vax_real value, struct vax_format format)
{
    if (VAX_RARELY(!value.fraction))
        return 0;
    uint64_t rounded = ((value.fraction >> (63 - format.precision)) + 1) >> 1;
    int biased = value.exponent + vax_bias(format);
    int carried = biased + (int)(rounded >> format.precision);
    if (VAX_RARELY(carried < 1 || carried >= 2 * vax_bias(format))) {
        vax_float_out_of_range(carried);
        return 0;
    }
    /* The hidden bit, and any carry from rounding, add themselves to the exponent. */
    uint64_t magnitude = ((uint64_t)(biased - 1) << (format.precision - 1)) + rounded;
    return vax_reverse_words(magnitude << (64 - format.exponent_bits - format.precision)) |
           (uint64_t)value.negative << 15;
}

/* An integer that orders as the value does. */
VAX_FOLDED int64_t vax_float_rank(uint64_t bits, struct vax_format format)
{
    if (vax_float_is_zero(bits, format))
        return 0;
    int64_t magnitude = (int64_t)(vax_reverse_words(bits) & ~VAX_TOP_BIT);
    return bits & 0x8000 ? -magnitude : magnitude;
}

VAX_FOLDED struct vax_real vax_real_normal(uint64_t fraction, int exponent, bool negative)
{
    if (VAX_RARELY(!fraction))
        return VAX_REAL_ZERO;
    int shift = vax_leading_zeros(fraction);
    return (struct vax_real){ fraction << shift, exponent - shift, negative };
}

VAX_FOLDED struct vax_real vax_real_negated(struct vax_real value)
{
    value.negative = !value.negative;
    return value;
}

VAX_FOLDED struct vax_real vax_real_add(struct vax_real a, struct vax_real b)
{
    if (VAX_RARELY(!a.fraction || !b.fraction))
        return a.fraction ? a : b;
    bool swap = a.exponent != b.exponent ? a.exponent < b.exponent : a.fraction < b.fraction;
    struct vax_real large = swap ? b : a, small = swap ? a : b;
    int distance = large.exponent - small.exponent + 1;
    if (distance > 63)
        return large;
    /* What is taken away is rounded up, so that the difference is cut short and never too big. */
    uint64_t sum = a.negative == b.negative
                       ? (large.fraction >> 1) + (small.fraction >> distance)
                       : (large.fraction >> 1) - ((small.fraction - 1) >> distance) - 1;
    return vax_real_normal(sum, large.exponent + 1, large.negative);
}

VAX_FOLDED struct vax_real vax_real_multiply(struct vax_real a, struct vax_real b)
{
    uint64_t product = vax_wide_product(a.fraction, b.fraction).high;
    int shift = !(product >> 63);
    return (struct vax_real){ product << shift, a.exponent + b.exponent - shift, a.negative != b.negative };
}

VAX_FOLDED struct vax_real vax_real_divide(struct vax_real a, struct vax_real b)
{
    if (VAX_RARELY(!b.fraction))
        vax_fault(VAX_FLOATING_DIVIDE_BY_ZERO);
    int shift = a.fraction < b.fraction;
    int64_t dividend = (int64_t)(a.fraction >> 8 << shift), divisor = (int64_t)(b.fraction >> 8);
    /* A double gets within 100 of the 57-bit quotient, so the remainder fits in 64 bits. */
    int64_t quotient = (int64_t)((double)dividend / (double)divisor * 0x1p56);
    int64_t remainder = (int64_t)(((uint64_t)dividend << 56) - (uint64_t)quotient * (uint64_t)divisor);
    quotient += remainder / divisor - (remainder % divisor < 0);
    return (struct vax_real){ (uint64_t)quotient << 7, a.exponent - b.exponent + 1 - shift,
                              a.negative != b.negative };
}

VAX_FOLDED struct vax_real vax_real_from_long(int32_t value)
{
    return vax_real_normal((uint64_t)(value < 0 ? -(int64_t)value : value), 64, value < 0);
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
    return vax_integer_part((vax_wide){ 0, value.fraction }, value.exponent, value.negative, round);
}

/* IEEE 754 has 1.fraction where the VAX has 0.1fraction. */
#define VAX_DOUBLE_BIAS 1022

VAX_FOLDED struct vax_real vax_real_from_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int biased = (int)(bits >> 52 & 0x7FF);
    if (!biased)
        return vax_real_normal(bits << 12, -VAX_DOUBLE_BIAS, bits >> 63);
    return (struct vax_real){ bits << 11 | VAX_TOP_BIT, biased - VAX_DOUBLE_BIAS, bits >> 63 };
}

/*
 * F arithmetic is done in doubles. They have more than twice its precision, so their own rounding
 * never changes the outcome of the VAX's.
 */
#define VAX_F_TO_DOUBLE_EXPONENT ((uint64_t)(VAX_DOUBLE_BIAS - 128) << 52)

VAX_FOLDED double vax_f_to_double(uint32_t value)
{
    if (vax_float_is_zero(value, VAX_F_FORMAT))
        return 0;
    uint64_t ordered = (uint32_t)(value << 16 | value >> 16);
    uint64_t bits = ((ordered & 0x7FFFFFFF) << 29) + (ordered >> 31 << 63 | VAX_F_TO_DOUBLE_EXPONENT);
    double result;
    memcpy(&result, &bits, sizeof result);
    return result;
}

VAX_FOLDED uint32_t vax_f_from_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t rounded = bits + (((uint64_t)1 << 28) - VAX_F_TO_DOUBLE_EXPONENT);
    if (VAX_RARELY((rounded >> 52 & 0x7FF) - 1 >= 255)) {
        if (bits << 1)
            vax_float_out_of_range((int)(bits >> 52 & 0x7FF) - VAX_DOUBLE_BIAS);
        return 0;
    }
    uint32_t ordered = (uint32_t)(rounded >> 29) | (uint32_t)(bits >> 63 << 31);
    return ordered << 16 | ordered >> 16;
}

#endif
