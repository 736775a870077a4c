/*
 * The packed decimal instructions. Operands come in the instruction's order. Overflow sets VAX_V,
 * and the caller raises the trap if it is enabled.
 */
#ifndef VAXDEC_H
#define VAXDEC_H

#include "vaxbcd.h"

struct vax_result vax_editpc(uint16_t length, uint32_t source, uint32_t pattern, uint32_t destination);

/* Each instruction leaves its strings' addresses in R1, R3 and R5, and zero in between. */
VAX_FOLDED struct vax_result vax_decimal_result(uint32_t r1, uint32_t r3, uint32_t r5, unsigned cc)
{
    return (struct vax_result){ .r1 = r1, .r3 = r3, .r5 = r5, .cc = cc };
}

/* MOVP leaves C as it was; `cc` has it clear. */
VAX_FOLDED struct vax_result vax_movp(uint16_t length, uint32_t source, uint32_t destination)
{
    unsigned cc = vax_store_packed(vax_load_packed(length, source), length, destination);
    return vax_decimal_result(source, destination, 0, cc);
}

VAX_FOLDED struct vax_result vax_cmpp4(uint16_t length1, uint32_t string1, uint16_t length2,
                                       uint32_t string2)
{
    struct vax_decimal a = vax_load_packed(length1, string1), b = vax_load_packed(length2, string2);
    int order;
    if (a.negative != b.negative)
        order = !vax_wide_is_zero(a.digits) || !vax_wide_is_zero(b.digits);
    else
        order = vax_wide_below(a.digits, b.digits) ? -1 : vax_wide_below(b.digits, a.digits);
    return vax_decimal_result(string1, string2, 0, vax_sign_cc(a.negative ? -order : order));
}

VAX_FOLDED struct vax_result vax_cmpp3(uint16_t length, uint32_t string1, uint32_t string2)
{
    return vax_cmpp4(length, string1, length, string2);
}

VAX_FOLDED struct vax_result vax_addp6(uint16_t length1, uint32_t addend1, uint16_t length2,
                                       uint32_t addend2, uint16_t length, uint32_t sum)
{
    struct vax_decimal a = vax_load_packed(length1, addend1), b = vax_load_packed(length2, addend2);
    return vax_decimal_result(addend1, addend2, sum, vax_store_packed(vax_decimal_add(a, b), length, sum));
}

VAX_FOLDED struct vax_result vax_addp4(uint16_t addend_length, uint32_t addend, uint16_t length,
                                       uint32_t sum)
{
    return vax_addp6(addend_length, addend, length, sum, length, sum);
}

VAX_FOLDED struct vax_result vax_subp6(uint16_t subtrahend_length, uint32_t subtrahend,
                                       uint16_t minuend_length, uint32_t minuend, uint16_t length,
                                       uint32_t difference)
{
    struct vax_decimal a = vax_load_packed(subtrahend_length, subtrahend);
    struct vax_decimal b = vax_load_packed(minuend_length, minuend);
    a.negative = !a.negative;
    unsigned cc = vax_store_packed(vax_decimal_add(a, b), length, difference);
    return vax_decimal_result(subtrahend, minuend, difference, cc);
}

VAX_FOLDED struct vax_result vax_subp4(uint16_t subtrahend_length, uint32_t subtrahend,
                                       uint16_t length, uint32_t difference)
{
    return vax_subp6(subtrahend_length, subtrahend, length, difference, length, difference);
}

VAX_FOLDED struct vax_result vax_mulp(uint16_t multiplier_length, uint32_t multiplier,
                                      uint16_t multiplicand_length, uint32_t multiplicand,
                                      uint16_t length, uint32_t product)
{
    struct vax_decimal a = vax_load_packed(multiplier_length, multiplier);
    struct vax_decimal b = vax_load_packed(multiplicand_length, multiplicand);
    struct vax_decimal value = { vax_bcd_multiply(a.digits, b.digits), a.negative != b.negative };
    return vax_decimal_result(multiplier, multiplicand, product, vax_store_packed(value, length, product));
}

VAX_FOLDED struct vax_result vax_ashp(uint8_t count, uint16_t source_length, uint32_t source,
                                      uint8_t round, uint16_t length, uint32_t destination)
{
    struct vax_decimal value = vax_load_packed(source_length, source);
    value.digits = vax_bcd_scale(value.digits, (int8_t)count, round & 15);
    return vax_decimal_result(source, destination, 0, vax_store_packed(value, length, destination));
}

VAX_FOLDED struct vax_result vax_cvtlp(uint32_t source, uint16_t length, uint32_t destination)
{
    bool negative = source >> 31;
    struct vax_decimal value = { { vax_sixteen_digits(negative ? 0 - source : source), 0 }, negative };
    return vax_decimal_result(0, destination, 0, vax_store_packed(value, length, destination));
}

/* The longword is in r4, to be stored after R0 to R3. VAX_V is an integer overflow. */
VAX_FOLDED struct vax_result vax_cvtpl(uint16_t length, uint32_t source)
{
    struct vax_decimal value = vax_load_packed(length, source);
    uint64_t magnitude = vax_bcd_to_binary(value.digits.low) + vax_bcd_to_binary(value.digits.high) * VAX_TEN_TO_16;
    uint32_t longword = (uint32_t)(value.negative ? 0 - magnitude : magnitude);
    unsigned overflow = value.digits.high || magnitude > (uint64_t)INT32_MAX + value.negative ? VAX_V : 0;
    return (struct vax_result){ .r1 = source, .r4 = longword, .cc = vax_sign_cc((int32_t)longword) | overflow };
}

VAX_FOLDED struct vax_result vax_cvtps(uint16_t source_length, uint32_t source, uint16_t length,
                                       uint32_t destination)
{
    struct vax_decimal value = vax_load_packed(source_length, source);
    unsigned cc = vax_decimal_cc(value);
    vax_check_digits(length);
    VAX_BYTE(destination) = cc & VAX_N ? '-' : '+';
    vax_store_text(value.digits, length, destination + 1);
    return vax_decimal_result(source, destination, 0, cc | vax_decimal_overflow(value, length));
}

VAX_FOLDED struct vax_result vax_divp(uint16_t divisor_length, uint32_t divisor, uint16_t dividend_length,
                                      uint32_t dividend, uint16_t length, uint32_t quotient)
{
    vax_check_digits(length);
    struct vax_decimal a = vax_load_packed(dividend_length, dividend);
    struct vax_decimal b = vax_load_packed(divisor_length, divisor);
    struct vax_decimal value = { vax_bcd_divide(a.digits, b.digits), a.negative != b.negative };
    return vax_decimal_result(divisor, dividend, quotient, vax_store_packed(value, length, quotient));
}

VAX_FOLDED struct vax_result vax_cvtsp(uint16_t source_length, uint32_t source, uint16_t length,
                                       uint32_t destination)
{
    vax_check_digits(source_length);
    vax_check_digits(length);
    const uint8_t *text = vax_ptr(source);
    if (text[0] != '+' && text[0] != '-' && text[0] != ' ')
        vax_fault(VAX_RESERVED_OPERAND);
    struct vax_decimal value = { vax_load_text(source_length, source + 1), text[0] == '-' };
    return vax_decimal_result(source, destination, 0, vax_store_packed(value, length, destination));
}

VAX_FOLDED struct vax_result vax_cvttp(uint16_t source_length, uint32_t source, uint32_t table,
                                       uint16_t length, uint32_t destination)
{
    vax_check_digits(source_length);
    vax_check_digits(length);
    const uint8_t *text = vax_ptr(source), *translation = vax_ptr(table);
    struct vax_decimal value = { { 0, 0 }, false };
    if (source_length) {
        vax_wide digits = vax_wide_left(vax_load_text(source_length - 1u, source), 4);
        unsigned last = translation[text[source_length - 1]];
        if ((last & 15) < 0xA || last >> 4 > 9)
            vax_fault(VAX_RESERVED_OPERAND);
        digits.low |= last >> 4;
        value = (struct vax_decimal){ digits, vax_is_minus(last & 15) };
    }
    return vax_decimal_result(source, destination, 0, vax_store_packed(value, length, destination));
}

VAX_FOLDED struct vax_result vax_cvtpt(uint16_t source_length, uint32_t source, uint32_t table,
                                       uint16_t length, uint32_t destination)
{
    vax_check_digits(length);
    struct vax_decimal value = vax_load_packed(source_length, source);
    if (length) {
        const uint8_t *packed = vax_ptr(source), *translation = vax_ptr(table);
        uint8_t *text = vax_ptr(destination);
        text[length - 1] = translation[packed[source_length / 2]];
        vax_store_text(vax_wide_right(value.digits, 4), length - 1u, destination);
    }
    return vax_decimal_result(source, destination, 0, vax_decimal_cc(value) | vax_decimal_overflow(value, length));
}

#endif
