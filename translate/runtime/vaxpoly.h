/* EMOD and POLY in F, D and G floating. Operands come in the instruction's order. */
#ifndef VAXPOLY_H
#define VAXPOLY_H

#include "vaxfloat.h"

struct vax_emodf { int64_t integer; vax_f fraction; };
struct vax_emodd { int64_t integer; vax_d fraction; };
struct vax_emodg { int64_t integer; vax_g fraction; };

/* ---- EMOD: the extension has as many bits as the exponent, and fills out the multiplier ---- */

VAX_FOLDED struct vax_emodd vax_emod(uint64_t multiplier, uint64_t extension, uint64_t multiplicand,
                                     struct vax_format format)
{
    struct vax_real extended = vax_unpack(multiplier, format);
    if (extended.fraction)
        extended.fraction |= extension << (64 - vax_bits_in(format));
    struct vax_real product =
        vax_real_multiply(extended, vax_unpack(multiplicand, format), vax_bits_in(format));
    struct vax_real fraction = product;
    if (VAX_RARELY(product.exponent >= 64))
        fraction = VAX_REAL_ZERO;
    else if (product.exponent > 0)
        fraction = vax_real_normal(product.fraction << product.exponent, 0, product.sign);
    return (struct vax_emodd){ vax_real_to_long(product, false), vax_pack(fraction, format) };
}

VAX_FOLDED struct vax_emodf vax_emodf(vax_f multiplier, uint8_t extension, vax_f multiplicand)
{
    struct vax_emodd parts = vax_emod(multiplier, extension, multiplicand, VAX_F_FORMAT);
    return (struct vax_emodf){ parts.integer, (vax_f)parts.fraction };
}

VAX_FOLDED struct vax_emodd vax_emodd(vax_d multiplier, uint8_t extension, vax_d multiplicand)
{
    return vax_emod(multiplier, extension, multiplicand, VAX_D_FORMAT);
}

VAX_FOLDED struct vax_emodg vax_emodg(vax_g multiplier, uint16_t extension, vax_g multiplicand)
{
    struct vax_emodd parts = vax_emod(multiplier, extension >> 5, multiplicand, VAX_G_FORMAT);
    return (struct vax_emodg){ parts.integer, parts.fraction };
}

/* ---- POLY: each product keeps one bit less than the format's size, and only the sum is rounded ---- */

VAX_FOLDED struct vax_real vax_next_coefficient(uint32_t *table, struct vax_format format)
{
    uint64_t bits = vax_bits_in(format) == 32 ? VAX_LONG(*table) : VAX_QUAD(*table);
    *table += (uint32_t)vax_bits_in(format) / 8;
    return vax_unpack(bits, format);
}

/* As if packed and unpacked again. */
VAX_FOLDED struct vax_real vax_rounded_to(struct vax_real value, struct vax_format format)
{
    uint64_t half = VAX_TOP_BIT >> format.precision, fraction = value.fraction + half;
    if (VAX_RARELY(!(fraction & VAX_TOP_BIT) || !vax_is_in_range(value.exponent + vax_bias(format), format)))
        return vax_unpack(vax_pack(value, format), format);
    value.fraction = vax_nonzero(fraction & -(2 * half));
    return value;
}

VAX_FOLDED struct vax_result vax_poly(uint64_t argument, uint16_t degree, uint32_t table,
                                      struct vax_format format)
{
    vax_check_degree(degree);
    struct vax_real x = vax_unpack(argument, format), value = vax_next_coefficient(&table, format);
    for (; degree > 0; degree--) {
        struct vax_real product = vax_real_multiply(value, x, vax_bits_in(format) - 1);
        value = vax_rounded_to(vax_real_add(product, vax_next_coefficient(&table, format)), format);
    }
    uint64_t sum = vax_pack(value, format);
    return (struct vax_result){ .r0 = (uint32_t)sum, .r1 = (uint32_t)(sum >> 32), .r3 = table,
                                .cc = vax_sign_cc((int16_t)sum) };
}

VAX_FOLDED struct vax_result vax_polyf(vax_f argument, uint16_t degree, uint32_t table)
{
    return vax_poly(argument, degree, table, VAX_F_FORMAT);
}

VAX_FOLDED struct vax_result vax_polyd(vax_d argument, uint16_t degree, uint32_t table)
{
    return vax_poly(argument, degree, table, VAX_D_FORMAT);
}

VAX_FOLDED struct vax_result vax_polyg(vax_g argument, uint16_t degree, uint32_t table)
{
    return vax_poly(argument, degree, table, VAX_G_FORMAT);
}

#endif
