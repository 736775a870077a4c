/* The packed decimal instructions that gain nothing from being inline. */
#include "vaxdec.h"

/* Long multiplication works on limbs of eight digits, least significant first. */
enum { LIMBS = 4 };

static void split_into_limbs(vax_wide digits, uint64_t limbs[LIMBS])
{
    for (int limb = 0; limb < LIMBS; limb++)
        limbs[limb] = vax_bcd_to_binary(vax_wide_right(digits, 32 * limb).low & UINT32_MAX);
}

vax_wide vax_bcd_long_multiply(vax_wide a, vax_wide b)
{
    uint64_t x[LIMBS], y[LIMBS], columns[2 * LIMBS] = { 0 };
    split_into_limbs(a, x);
    split_into_limbs(b, y);
    for (int i = 0; i < LIMBS; i++)
        for (int j = 0; j < LIMBS; j++)
            columns[i + j] += x[i] * y[j];

    uint64_t digits[LIMBS], lost = 0;
    for (int limb = 0; limb < LIMBS; limb++) {
        digits[limb] = vax_eight_digits((uint32_t)(columns[limb] % VAX_TEN_TO_8));
        columns[limb + 1] += columns[limb] / VAX_TEN_TO_8;
    }
    for (int limb = LIMBS; limb < 2 * LIMBS; limb++)
        lost |= columns[limb];
    return (vax_wide){ digits[0] | digits[1] << 32,
                              digits[2] | digits[3] << 32 | (lost ? VAX_DIGITS_LOST : 0) };
}

/* A digit at a time, by repeated subtraction. */
static vax_wide long_divide(vax_wide dividend, vax_wide divisor)
{
    vax_wide quotient = { 0, 0 }, rest = { 0, 0 };
    for (int place = 30; place >= 0; place--) {
        rest = vax_wide_left(rest, 4);
        rest.low |= vax_wide_right(dividend, 4 * place).low & 15;
        unsigned digit = 0;
        for (; digit < 9 && !vax_wide_below(rest, divisor); digit++)
            rest = vax_bcd_subtract(rest, divisor);
        quotient = vax_wide_left(quotient, 4);
        quotient.low |= digit;
    }
    return quotient;
}

static vax_wide divide(vax_wide dividend, vax_wide divisor)
{
    if (vax_wide_is_zero(divisor))
        vax_fault(VAX_DECIMAL_DIVIDE_BY_ZERO);
    if (dividend.high | divisor.high)
        return long_divide(dividend, divisor);
    return vax_bcd_from_binary(vax_bcd_to_binary(dividend.low) / vax_bcd_to_binary(divisor.low));
}

struct vax_result vax_divp(uint16_t divisor_length, uint32_t divisor, uint16_t dividend_length,
                           uint32_t dividend, uint16_t length, uint32_t quotient)
{
    vax_check_digits(length);
    struct vax_decimal a = vax_load_packed(dividend_length, dividend);
    struct vax_decimal b = vax_load_packed(divisor_length, divisor);
    struct vax_decimal value = { divide(a.digits, b.digits), a.negative != b.negative };
    return vax_decimal_result(divisor, dividend, quotient, vax_store_packed(value, length, quotient));
}

static vax_wide with_digit(vax_wide digits, unsigned digit)
{
    if (digit > 9)
        vax_fault(VAX_RESERVED_OPERAND);
    digits = vax_wide_left(digits, 4);
    digits.low |= digit;
    return digits;
}

static vax_wide parse_digits(const uint8_t *text, unsigned count)
{
    vax_wide digits = { 0, 0 };
    for (unsigned at = 0; at < count; at++)
        digits = with_digit(digits, (unsigned)(text[at] - '0'));
    return digits;
}

struct vax_result vax_cvtsp(uint16_t source_length, uint32_t source, uint16_t length,
                            uint32_t destination)
{
    vax_check_digits(source_length);
    vax_check_digits(length);
    const uint8_t *text = vax_ptr(source);
    if (text[0] != '+' && text[0] != '-' && text[0] != ' ')
        vax_fault(VAX_RESERVED_OPERAND);
    struct vax_decimal value = { parse_digits(text + 1, source_length), text[0] == '-' };
    return vax_decimal_result(source, destination, 0, vax_store_packed(value, length, destination));
}

struct vax_result vax_cvttp(uint16_t source_length, uint32_t source, uint32_t table, uint16_t length,
                            uint32_t destination)
{
    vax_check_digits(source_length);
    vax_check_digits(length);
    const uint8_t *text = vax_ptr(source), *translation = vax_ptr(table);
    struct vax_decimal value = { { 0, 0 }, false };
    if (source_length) {
        vax_wide leading = parse_digits(text, source_length - 1u);
        unsigned last = translation[text[source_length - 1]];
        if ((last & 15) < 0xA)
            vax_fault(VAX_RESERVED_OPERAND);
        value = (struct vax_decimal){ with_digit(leading, last >> 4), vax_is_minus(last & 15) };
    }
    return vax_decimal_result(source, destination, 0, vax_store_packed(value, length, destination));
}

struct vax_result vax_cvtpt(uint16_t source_length, uint32_t source, uint32_t table, uint16_t length,
                            uint32_t destination)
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
