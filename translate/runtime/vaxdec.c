/* Packed decimal arithmetic on operands too long to be done inline. */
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

/* A digit at a time, by repeated subtraction. The first 16 digits are less than the divisor. */
vax_wide vax_bcd_long_divide(vax_wide dividend, vax_wide divisor)
{
    vax_wide quotient = { 0, 0 }, rest = vax_wide_right(dividend, 4 * 15);
    for (int place = 14; place >= 0; place--) {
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
