/*
 * Decimal numbers held as 32 four-bit digits, and worked on 16 digits at a time. vaxdec.h is the
 * interface. An operand has at most 31 digits, so the last is free to record that some were lost.
 */
#ifndef VAXBCD_H
#define VAXBCD_H

#include "vaxwide.h"

struct vax_decimal {
    vax_wide digits;
    bool negative;
};

#define VAX_EACH_DIGIT ((uint64_t)0x1111111111111111)
#define VAX_DIGITS_LOST ((uint64_t)1 << 60)
#define VAX_TEN_TO_8 ((uint64_t)100000000)
#define VAX_TEN_TO_16 (VAX_TEN_TO_8 * VAX_TEN_TO_8)

/* For factors, and a divisor, of more than 16 digits. */
vax_wide vax_bcd_long_multiply(vax_wide a, vax_wide b);
vax_wide vax_bcd_long_divide(vax_wide dividend, vax_wide divisor);

/* Up to 8 bytes, most significant first. Pieces never overlap, so a load can follow a store closely. */
VAX_FOLDED uint64_t vax_load_big_endian(const uint8_t *bytes, unsigned count)
{
    uint64_t all = 0;
    uint32_t four = 0;
    uint16_t two = 0;
    if (count & 8)
        memcpy(&all, bytes, 8);
    if (count & 4)
        memcpy(&four, bytes, 4);
    if (count & 2)
        memcpy(&two, bytes + (count & 4), 2);
    if (count & 1)
        all = (uint64_t)bytes[count & 6] << 8 * (count & 6);
    return count ? vax_reverse_bytes(all | four | (uint64_t)two << 8 * (count & 4)) >> (64 - 8 * count) : 0;
}

VAX_FOLDED void vax_store_big_endian(uint8_t *bytes, unsigned count, uint64_t value)
{
    uint64_t all = count ? vax_reverse_bytes(value << (64 - 8 * count)) : 0;
    uint32_t four = (uint32_t)all;
    uint16_t two = (uint16_t)(all >> 8 * (count & 4));
    if (count & 8)
        memcpy(bytes, &all, 8);
    if (count & 4)
        memcpy(bytes, &four, 4);
    if (count & 2)
        memcpy(bytes + (count & 4), &two, 2);
    if (count & 1)
        bytes[count & 6] = (uint8_t)value;
}

VAX_FOLDED void vax_check_digits(uint16_t length)
{
    if (VAX_RARELY(length > 31))
        vax_fault(VAX_RESERVED_OPERAND);
}

VAX_FOLDED bool vax_is_minus(unsigned sign)
{
    return sign == 0xB || sign == 0xD;
}

VAX_FOLDED struct vax_decimal vax_load_packed(uint16_t length, uint32_t address)
{
    vax_check_digits(length);
    const uint8_t *bytes = vax_ptr(address);
    unsigned size = length / 2u + 1, high_size = size > 8 ? size - 8 : 0;
    vax_wide nibbles = { vax_load_big_endian(bytes + high_size, size - high_size),
                                vax_load_big_endian(bytes, high_size) };
    return (struct vax_decimal){ vax_wide_keep(vax_wide_right(nibbles, 4), 4 * length),
                                 vax_is_minus(nibbles.low & 15) };
}

VAX_FOLDED unsigned vax_decimal_cc(struct vax_decimal value)
{
    return vax_wide_is_zero(value.digits) ? VAX_Z : value.negative ? VAX_N : 0;
}

VAX_FOLDED unsigned vax_decimal_overflow(struct vax_decimal value, uint16_t length)
{
    return vax_wide_is_zero(vax_wide_right(value.digits, 4 * length)) ? 0 : VAX_V;
}

/* Returns the condition codes. A zero keeps a minus sign only when digits were lost. */
VAX_FOLDED unsigned vax_store_packed(struct vax_decimal value, uint16_t length, uint32_t address)
{
    vax_check_digits(length);
    uint8_t *bytes = vax_ptr(address);
    unsigned size = length / 2u + 1, high_size = size > 8 ? size - 8 : 0;
    struct vax_decimal kept = { vax_wide_keep(value.digits, 4 * length), value.negative };
    vax_wide nibbles = vax_wide_left(kept.digits, 4);
    nibbles.low |= value.negative && !vax_wide_is_zero(value.digits) ? 0xD : 0xC;
    vax_store_big_endian(bytes, high_size, nibbles.high);
    vax_store_big_endian(bytes + high_size, size - high_size, nibbles.low);
    return vax_decimal_cc(kept) | vax_decimal_overflow(value, length);
}

/* Digits from text, in which anything else is a reserved operand. */
VAX_FOLDED vax_wide vax_load_text(unsigned count, uint32_t address)
{
    vax_wide digits = { 0, 0 };
    while (count > 0) {
        unsigned piece = count < 8 ? count : 8;
        uint64_t text = vax_load_big_endian(vax_ptr(address), piece) ^ 0x3030303030303030 >> (64 - 8 * piece);
        if (VAX_RARELY((text | (text + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0))
            vax_fault(VAX_RESERVED_OPERAND);
        text = (text | text >> 4) & 0x00FF00FF00FF00FF;
        text = (text | text >> 8) & 0x0000FFFF0000FFFF;
        digits = vax_wide_left(digits, 4 * (int)piece);
        digits.low |= (uint32_t)(text | text >> 16);
        count -= piece;
        address += piece;
    }
    return digits;
}

/* The lowest `count` digits as text. */
VAX_FOLDED void vax_store_text(vax_wide digits, unsigned count, uint32_t address)
{
    while (count > 0) {
        unsigned piece = count < 8 ? count : 8;
        uint64_t text = digits.low & UINT32_MAX;
        text = (text | text << 16) & 0x0000FFFF0000FFFF;
        text = (text | text << 8) & 0x00FF00FF00FF00FF;
        text = (text | text << 4) & 0x0F0F0F0F0F0F0F0F;
        count -= piece;
        vax_store_big_endian(vax_ptr(address + count), piece, text | 0x3030303030303030);
        digits = vax_wide_right(digits, 32);
    }
}

VAX_FOLDED uint64_t vax_bcd_to_binary(uint64_t digits)
{
    digits -= (digits >> 4 & 0x0F0F0F0F0F0F0F0F) * (16 - 10);
    digits -= (digits >> 8 & 0x00FF00FF00FF00FF) * (256 - 100);
    digits -= (digits >> 16 & 0x0000FFFF0000FFFF) * (65536 - 10000);
    return digits - (digits >> 32) * (((uint64_t)1 << 32) - VAX_TEN_TO_8);
}

/* For a value below 10^8. The multiplications divide each lane by 100, and then by 10. */
VAX_FOLDED uint64_t vax_eight_digits(uint32_t value)
{
    uint64_t lanes = value + (uint64_t)(value / 10000) * (((uint64_t)1 << 32) - 10000);
    lanes += (lanes * 10486 >> 20 & 0x0000007F0000007F) * (65536 - 100);
    lanes += (lanes * 103 >> 10 & 0x000F000F000F000F) * (16 - 10);
    lanes = (lanes | lanes >> 8) & 0x0000FFFF0000FFFF;
    return (lanes | lanes >> 16) & UINT32_MAX;
}

/* For a value below 10^16. */
VAX_FOLDED uint64_t vax_sixteen_digits(uint64_t value)
{
    if (value < VAX_TEN_TO_8)
        return vax_eight_digits((uint32_t)value);
    return vax_eight_digits((uint32_t)(value % VAX_TEN_TO_8)) |
           vax_eight_digits((uint32_t)(value / VAX_TEN_TO_8)) << 32;
}

/* Six more in each digit makes it carry at ten; the digits that did not carry give the six back. */
VAX_FOLDED uint64_t vax_add_sixteen_digits(uint64_t a, uint64_t b, bool *carry)
{
    uint64_t biased = a + 6 * VAX_EACH_DIGIT, sum = biased + b + *carry;
    *carry = sum < biased;
    uint64_t carried = (biased ^ b ^ sum) >> 4 | (uint64_t)*carry << 60;
    return sum - 6 * (~carried & VAX_EACH_DIGIT);
}

VAX_FOLDED uint64_t vax_subtract_sixteen_digits(uint64_t a, uint64_t b, bool *borrow)
{
    uint64_t difference = a - b - *borrow;
    *borrow = a < b + *borrow;
    uint64_t borrowed = (a ^ b ^ difference) >> 4 | (uint64_t)*borrow << 60;
    return difference - 6 * (borrowed & VAX_EACH_DIGIT);
}

VAX_FOLDED vax_wide vax_bcd_add(vax_wide a, vax_wide b)
{
    bool carry = false;
    uint64_t low = vax_add_sixteen_digits(a.low, b.low, &carry);
    return (vax_wide){ low, a.high | b.high ? vax_add_sixteen_digits(a.high, b.high, &carry) : carry };
}

/* `a` is not below `b`. */
VAX_FOLDED vax_wide vax_bcd_subtract(vax_wide a, vax_wide b)
{
    bool borrow = false;
    uint64_t low = vax_subtract_sixteen_digits(a.low, b.low, &borrow);
    return (vax_wide){ low, a.high ? vax_subtract_sixteen_digits(a.high, b.high, &borrow) : 0 };
}

VAX_FOLDED struct vax_decimal vax_decimal_add(struct vax_decimal a, struct vax_decimal b)
{
    if (a.negative == b.negative)
        return (struct vax_decimal){ vax_bcd_add(a.digits, b.digits), a.negative };
    bool swap = vax_wide_below(a.digits, b.digits);
    struct vax_decimal large = swap ? b : a, small = swap ? a : b;
    return (struct vax_decimal){ vax_bcd_subtract(large.digits, small.digits), large.negative };
}

VAX_FOLDED vax_wide vax_bcd_multiply(vax_wide a, vax_wide b)
{
    if (a.high | b.high)
        return vax_bcd_long_multiply(a, b);
    vax_wide product = vax_wide_product(vax_bcd_to_binary(a.low), vax_bcd_to_binary(b.low));
    uint64_t above = 0;
    if (product.high || product.low >= VAX_TEN_TO_16)
        above = vax_wide_quotient(product, VAX_TEN_TO_16);
    return (vax_wide){ vax_sixteen_digits(product.low - above * VAX_TEN_TO_16),
                       above ? vax_sixteen_digits(above) : 0 };
}

VAX_FOLDED vax_wide vax_bcd_divide(vax_wide dividend, vax_wide divisor)
{
    if (divisor.high)
        return vax_bcd_long_divide(dividend, divisor);
    uint64_t by = vax_bcd_to_binary(divisor.low), low = vax_bcd_to_binary(dividend.low);
    if (VAX_RARELY(!by))
        vax_fault(VAX_DECIMAL_DIVIDE_BY_ZERO);
    if (!dividend.high)
        return (vax_wide){ vax_sixteen_digits(low / by), 0 };
    uint64_t high = vax_bcd_to_binary(dividend.high);
    vax_wide rest = vax_wide_plus(vax_wide_product(high % by, VAX_TEN_TO_16), (vax_wide){ low, 0 });
    return (vax_wide){ vax_sixteen_digits(vax_wide_quotient(rest, by)),
                       high < by ? 0 : vax_sixteen_digits(high / by) };
}

/* Multiplies by a power of ten. `round` is added to the first digit that a negative power drops. */
VAX_FOLDED vax_wide vax_bcd_scale(vax_wide digits, int power, unsigned round)
{
    if (power >= 0) {
        vax_wide scaled = vax_wide_left(digits, 4 * power);
        if (!vax_wide_is_zero(vax_wide_right(digits, power < 32 ? 128 - 4 * power : 0)))
            scaled.high |= VAX_DIGITS_LOST;
        return scaled;
    }
    vax_wide longer = vax_wide_right(digits, -4 * power - 4);
    vax_wide carry = { (longer.low & 15) + round >= 10, 0 };
    return vax_bcd_add(vax_wide_right(longer, 4), carry);
}

#endif
