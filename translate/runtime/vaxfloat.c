/* The floating point that needs 128 bits of fraction: H, and EMOD and POLY in every format. */
#include "vaxfloat.h"

/* As struct vax_real, with a longer fraction. A product need not have its top bit set. */
struct number {
    vax_wide fraction;
    int exponent;
    bool negative;
};

static const vax_wide ONE = { 1, 0 };
static const struct number ZERO = { { 0, 0 }, 0, false };

void vax_float_out_of_range(int biased_exponent)
{
    if (biased_exponent > 0)
        vax_fault(VAX_FLOATING_OVERFLOW);
    if (vax.psw & VAX_FU)
        vax_fault(VAX_FLOATING_UNDERFLOW);
}

VAX_FOLDED vax_wide plus(vax_wide a, vax_wide b)
{
    return (vax_wide){ a.low + b.low, a.high + b.high + (a.low + b.low < a.low) };
}

VAX_FOLDED vax_wide minus(vax_wide a, vax_wide b)
{
    return (vax_wide){ a.low - b.low, a.high - b.high - (a.low < b.low) };
}

VAX_FOLDED vax_wide widened(uint64_t low)
{
    return (vax_wide){ low, 0 };
}

VAX_FOLDED vax_wide reversed_words(vax_wide bits)
{
    return (vax_wide){ vax_reverse_words(bits.high), vax_reverse_words(bits.low) };
}

VAX_FOLDED struct number normal(struct number value)
{
    vax_wide fraction = value.fraction;
    if (vax_wide_is_zero(fraction))
        return ZERO;
    int shift = VAX_RARELY(!fraction.high) ? 64 + vax_leading_zeros(fraction.low) : vax_leading_zeros(fraction.high);
    return (struct number){ vax_wide_left(fraction, shift), value.exponent - shift, value.negative };
}

VAX_FOLDED struct number chopped(struct number value, int bits)
{
    value.fraction = vax_wide_left(vax_wide_right(value.fraction, 128 - bits), 128 - bits);
    return value;
}

/* Formats shorter than H lie in the low bytes of `bits`. */
VAX_FOLDED struct number unpack(vax_wide bits, struct vax_format format)
{
    struct vax_real head = vax_unpack(bits.low, format);
    if (!head.fraction)
        return ZERO;
    vax_wide fraction = vax_wide_left(reversed_words(bits), format.exponent_bits);
    fraction.high |= VAX_TOP_BIT;
    return (struct number){ fraction, head.exponent, head.negative };
}

/* The nearest value that the format can hold. */
VAX_FOLDED struct number rounded(struct number value, struct vax_format format)
{
    value = normal(value);
    if (VAX_RARELY(vax_wide_is_zero(value.fraction)))
        return ZERO;
    value.fraction = plus(value.fraction, vax_wide_left(ONE, 127 - format.precision));
    if (!(value.fraction.high & VAX_TOP_BIT)) {
        value.fraction.high = VAX_TOP_BIT;
        value.exponent++;
    }
    int biased = value.exponent + vax_bias(format);
    if (VAX_RARELY(biased < 1 || biased >= 2 * vax_bias(format))) {
        vax_float_out_of_range(biased);
        return ZERO;
    }
    return chopped(value, format.precision);
}

/* The value is already rounded. */
VAX_FOLDED vax_wide pack(struct number value, struct vax_format format)
{
    if (!value.fraction.high)
        return ZERO.fraction;
    value.fraction.high &= ~VAX_TOP_BIT;
    vax_wide bits = reversed_words(vax_wide_right(value.fraction, format.exponent_bits));
    uint64_t biased = (uint64_t)(value.exponent + vax_bias(format));
    bits.low |= (uint64_t)value.negative << 15 | biased << (15 - format.exponent_bits);
    return bits;
}

VAX_FOLDED bool is_smaller(struct number a, struct number b)
{
    return a.exponent != b.exponent ? a.exponent < b.exponent : vax_wide_below(a.fraction, b.fraction);
}

/* Both operands are normal, and leave their lowest bit clear. */
VAX_FOLDED struct number add(struct number a, struct number b)
{
    if (vax_wide_is_zero(a.fraction) || vax_wide_is_zero(b.fraction))
        return vax_wide_is_zero(a.fraction) ? b : a;
    struct number large = is_smaller(a, b) ? b : a, small = is_smaller(a, b) ? a : b;
    int distance = large.exponent - small.exponent + 1;
    vax_wide half = vax_wide_right(large.fraction, 1);
    /* What is taken away is rounded up, so that the difference is cut short and never too big. */
    vax_wide sum =
        a.negative == b.negative
            ? plus(half, vax_wide_right(small.fraction, distance))
            : minus(minus(half, vax_wide_right(minus(small.fraction, ONE), distance)), ONE);
    return (struct number){ sum, large.exponent + 1, large.negative };
}

VAX_FOLDED struct number multiply(struct number a, struct number b)
{
    vax_wide x = a.fraction, y = b.fraction;
    vax_wide cross = plus(vax_wide_product(x.high, y.low), widened(vax_wide_product(x.low, y.low).high));
    vax_wide middle = plus(vax_wide_product(x.low, y.high), widened(cross.low));
    vax_wide top = plus(plus(vax_wide_product(x.high, y.high), widened(cross.high)), widened(middle.high));
    return (struct number){ top, a.exponent + b.exponent, a.negative != b.negative };
}

/* Long division in digits of 39 bits, each of which a double finds to within one. */
VAX_FOLDED struct number divide(struct number a, struct number b)
{
    enum { DIGIT_BITS = 39, DIGITS = 3 };
    if (vax_wide_is_zero(b.fraction))
        vax_fault(VAX_FLOATING_DIVIDE_BY_ZERO);
    vax_wide rest = vax_wide_right(a.fraction, 8), divisor = vax_wide_right(b.fraction, 8);
    vax_wide quotient = ZERO.fraction;
    double scale = (double)((uint64_t)1 << DIGIT_BITS) / (double)(int64_t)divisor.high;
    for (int place = 0; place < DIGITS; place++) {
        uint64_t digit = (uint64_t)(int64_t)((double)(int64_t)rest.high * scale);
        vax_wide taken = vax_wide_product(divisor.low, digit);
        taken.high += divisor.high * digit;
        rest = minus(vax_wide_left(rest, DIGIT_BITS), taken);
        for (; rest.high & VAX_TOP_BIT; digit--)
            rest = plus(rest, divisor);
        for (; !vax_wide_below(rest, divisor); digit++)
            rest = minus(rest, divisor);
        quotient = plus(vax_wide_left(quotient, DIGIT_BITS), widened(digit));
    }
    return (struct number){ quotient, a.exponent - b.exponent + 128 - DIGITS * DIGIT_BITS,
                            a.negative != b.negative };
}

VAX_FOLDED int64_t integer_part(struct number value, bool round)
{
    return vax_integer_part(value.fraction, value.exponent, value.negative, round);
}

VAX_FOLDED struct number unpack_h(vax_h bits)
{
    return unpack(bits, VAX_H_FORMAT);
}

VAX_FOLDED vax_h pack_h(struct number value)
{
    return pack(rounded(value, VAX_H_FORMAT), VAX_H_FORMAT);
}

vax_h vax_addh(vax_h a, vax_h b)
{
    return pack_h(add(unpack_h(a), unpack_h(b)));
}

vax_h vax_subh(vax_h a, vax_h b)
{
    return vax_addh(a, vax_mnegh(b));
}

vax_h vax_mulh(vax_h a, vax_h b)
{
    return pack_h(multiply(unpack_h(a), unpack_h(b)));
}

vax_h vax_divh(vax_h a, vax_h b)
{
    return pack_h(divide(unpack_h(a), unpack_h(b)));
}

vax_h vax_movh(vax_h a)
{
    return vax_tsth(a) ? a : ZERO.fraction;
}

vax_h vax_mnegh(vax_h a)
{
    return vax_tsth(a) ? (vax_h){ a.low ^ 0x8000, a.high } : ZERO.fraction;
}

int vax_tsth(vax_h a)
{
    return vax_float_is_zero(a.low, VAX_H_FORMAT) ? 0 : a.low & 0x8000 ? -1 : 1;
}

int vax_cmph(vax_h a, vax_h b)
{
    int sign = vax_tsth(a), other_sign = vax_tsth(b);
    if (sign != other_sign)
        return sign < other_sign ? -1 : 1;
    vax_wide first = reversed_words(a), second = reversed_words(b);
    return vax_wide_below(first, second) ? -sign : vax_wide_below(second, first) ? sign : 0;
}

int64_t vax_cvthl(vax_h a)
{
    return integer_part(unpack_h(a), false);
}

int64_t vax_cvtrhl(vax_h a)
{
    return integer_part(unpack_h(a), true);
}

vax_h vax_h_from_real(struct vax_real value)
{
    return pack_h((struct number){ { 0, value.fraction }, value.exponent, value.negative });
}

struct vax_real vax_h_to_real(vax_h a)
{
    struct number value = unpack_h(a);
    return (struct vax_real){ value.fraction.high, value.exponent, value.negative };
}

VAX_FOLDED int bits_in(struct vax_format format)
{
    return format.exponent_bits + format.precision;
}

/* The extension has as many bits as the exponent, and fills the fraction out to the format's size. */
VAX_FOLDED struct vax_emodh emod(vax_wide multiplier, unsigned extension, vax_wide multiplicand,
                             struct vax_format format)
{
    struct number extended = unpack(multiplier, format);
    if (!vax_wide_is_zero(extended.fraction))
        extended.fraction = plus(extended.fraction, vax_wide_left(widened(extension), 128 - bits_in(format)));
    struct number product = normal(chopped(multiply(extended, unpack(multiplicand, format)), bits_in(format)));
    struct number fraction = product;
    if (product.exponent > 0)
        fraction = (struct number){ vax_wide_left(product.fraction, product.exponent), 0, product.negative };
    return (struct vax_emodh){ integer_part(product, false), pack(rounded(fraction, format), format) };
}

struct vax_emodf vax_emodf(vax_f multiplier, uint8_t extension, vax_f multiplicand)
{
    struct vax_emodh parts = emod(widened(multiplier), extension, widened(multiplicand), VAX_F_FORMAT);
    return (struct vax_emodf){ parts.integer, (vax_f)parts.fraction.low };
}

struct vax_emodd vax_emodd(vax_d multiplier, uint8_t extension, vax_d multiplicand)
{
    struct vax_emodh parts = emod(widened(multiplier), extension, widened(multiplicand), VAX_D_FORMAT);
    return (struct vax_emodd){ parts.integer, parts.fraction.low };
}

struct vax_emodg vax_emodg(vax_g multiplier, uint16_t extension, vax_g multiplicand)
{
    struct vax_emodh parts = emod(widened(multiplier), extension >> 5, widened(multiplicand), VAX_G_FORMAT);
    return (struct vax_emodg){ parts.integer, parts.fraction.low };
}

struct vax_emodh vax_emodh(vax_h multiplier, uint16_t extension, vax_h multiplicand)
{
    return emod(multiplier, extension >> 1, multiplicand, VAX_H_FORMAT);
}

VAX_FOLDED struct number next_coefficient(uint32_t *table, struct vax_format format)
{
    vax_wide bits = ZERO.fraction;
    size_t size = (size_t)bits_in(format) / 8;
    memcpy(&bits, vax_ptr(*table), size);
    *table += (uint32_t)size;
    return unpack(bits, format);
}

/* Horner's rule. Each product keeps one bit less than the format's size, and only the sum is rounded. */
VAX_FOLDED struct vax_result poly(vax_wide argument, uint16_t degree, uint32_t table, struct vax_format format)
{
    if (degree > 31)
        vax_fault(VAX_RESERVED_OPERAND);
    struct number x = unpack(argument, format);
    struct number value = next_coefficient(&table, format);
    for (; degree > 0; degree--) {
        struct number product = normal(chopped(multiply(value, x), bits_in(format) - 1));
        value = rounded(add(product, next_coefficient(&table, format)), format);
    }
    vax_wide sum = pack(value, format);
    struct vax_result result = { .r0 = (uint32_t)sum.low,
                                 .r1 = (uint32_t)(sum.low >> 32),
                                 .r2 = (uint32_t)sum.high,
                                 .r3 = (uint32_t)(sum.high >> 32),
                                 .cc = vax_sign_cc((int16_t)sum.low) };
    if (bits_in(format) == 128)
        result.r5 = table;
    else
        result.r3 = table;
    return result;
}

struct vax_result vax_polyf(vax_f argument, uint16_t degree, uint32_t table)
{
    return poly(widened(argument), degree, table, VAX_F_FORMAT);
}

struct vax_result vax_polyd(vax_d argument, uint16_t degree, uint32_t table)
{
    return poly(widened(argument), degree, table, VAX_D_FORMAT);
}

struct vax_result vax_polyg(vax_g argument, uint16_t degree, uint32_t table)
{
    return poly(widened(argument), degree, table, VAX_G_FORMAT);
}

struct vax_result vax_polyh(vax_h argument, uint16_t degree, uint32_t table)
{
    return poly(argument, degree, table, VAX_H_FORMAT);
}
