/* The floating point that is not inline: H, which needs 128 bits of fraction, and rare cases of F. */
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

vax_f vax_f_by_integers(enum vax_operation operation, vax_f a, vax_f b)
{
    struct vax_real x = vax_unpack(a, VAX_F_FORMAT), y = vax_unpack(b, VAX_F_FORMAT);
    if (operation == VAX_SUBTRACT)
        y = vax_real_negated(y);
    struct vax_real result = operation == VAX_MULTIPLY ? vax_real_multiply(x, y, 64)
                             : operation == VAX_DIVIDE ? vax_real_divide(x, y)
                                                       : vax_real_add(x, y);
    return (vax_f)vax_pack(result, VAX_F_FORMAT);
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

VAX_FOLDED struct number unpack(vax_h bits)
{
    struct vax_real head = vax_unpack(bits.low, VAX_H_FORMAT);
    if (!head.fraction)
        return ZERO;
    vax_wide fraction = vax_wide_left(reversed_words(bits), VAX_H_FORMAT.exponent_bits);
    fraction.high |= VAX_TOP_BIT;
    return (struct number){ fraction, head.exponent, head.sign };
}

/* The nearest value that H can hold. */
VAX_FOLDED struct number rounded(struct number value)
{
    value = normal(value);
    if (VAX_RARELY(vax_wide_is_zero(value.fraction)))
        return ZERO;
    value.fraction = vax_wide_plus(value.fraction, vax_wide_left(ONE, 127 - VAX_H_FORMAT.precision));
    if (!(value.fraction.high & VAX_TOP_BIT)) {
        value.fraction.high = VAX_TOP_BIT;
        value.exponent++;
    }
    int biased = value.exponent + vax_bias(VAX_H_FORMAT);
    if (VAX_RARELY(!vax_is_in_range(biased, VAX_H_FORMAT))) {
        vax_float_out_of_range(biased);
        return ZERO;
    }
    return chopped(value, VAX_H_FORMAT.precision);
}

VAX_FOLDED vax_h pack(struct number value)
{
    value = rounded(value);
    if (!value.fraction.high)
        return ZERO.fraction;
    value.fraction.high &= ~VAX_TOP_BIT;
    vax_wide bits = reversed_words(vax_wide_right(value.fraction, VAX_H_FORMAT.exponent_bits));
    uint64_t biased = (uint64_t)(value.exponent + vax_bias(VAX_H_FORMAT));
    bits.low |= (uint64_t)value.negative << 15 | biased << (15 - VAX_H_FORMAT.exponent_bits);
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
    vax_wide taken = vax_wide_plus(vax_wide_right(vax_wide_minus(small.fraction, ONE), distance), ONE);
    vax_wide sum = a.negative == b.negative ? vax_wide_plus(half, vax_wide_right(small.fraction, distance))
                                            : vax_wide_minus(half, taken);
    return (struct number){ sum, large.exponent + 1, large.negative };
}

VAX_FOLDED struct number multiply(struct number a, struct number b)
{
    vax_wide x = a.fraction, y = b.fraction;
    vax_wide low = vax_wide_product(x.low, y.low);
    vax_wide cross = vax_wide_plus(vax_wide_product(x.high, y.low), widened(low.high));
    vax_wide middle = vax_wide_plus(vax_wide_product(x.low, y.high), widened(cross.low));
    vax_wide carries = vax_wide_plus(widened(cross.high), widened(middle.high));
    vax_wide top = vax_wide_plus(vax_wide_product(x.high, y.high), carries);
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
        rest = vax_wide_minus(vax_wide_left(rest, DIGIT_BITS), taken);
        for (; rest.high & VAX_TOP_BIT; digit--)
            rest = vax_wide_plus(rest, divisor);
        for (; !vax_wide_below(rest, divisor); digit++)
            rest = vax_wide_minus(rest, divisor);
        quotient = vax_wide_plus(vax_wide_left(quotient, DIGIT_BITS), widened(digit));
    }
    return (struct number){ quotient, a.exponent - b.exponent + 128 - DIGITS * DIGIT_BITS,
                            a.negative != b.negative };
}

VAX_FOLDED int64_t integer_part(struct number value, bool round)
{
    return vax_integer_part(value.fraction, value.exponent, value.negative, round);
}

vax_h vax_addh(vax_h a, vax_h b)
{
    return pack(add(unpack(a), unpack(b)));
}

vax_h vax_subh(vax_h a, vax_h b)
{
    return vax_addh(a, vax_mnegh(b));
}

vax_h vax_mulh(vax_h a, vax_h b)
{
    return pack(multiply(unpack(a), unpack(b)));
}

vax_h vax_divh(vax_h a, vax_h b)
{
    return pack(divide(unpack(a), unpack(b)));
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
    return integer_part(unpack(a), false);
}

int64_t vax_cvtrhl(vax_h a)
{
    return integer_part(unpack(a), true);
}

vax_h vax_h_from_real(struct vax_real value)
{
    return pack((struct number){ { 0, value.fraction }, value.exponent, value.sign });
}

struct vax_real vax_h_to_real(vax_h a)
{
    struct number value = unpack(a);
    return (struct vax_real){ value.fraction.high, value.exponent, (uint64_t)value.negative << 63 };
}

struct vax_emodh vax_emodh(vax_h multiplier, uint16_t extension, vax_h multiplicand)
{
    struct number extended = unpack(multiplier);
    if (!vax_wide_is_zero(extended.fraction))
        extended.fraction.low |= extension >> 1;
    struct number product = normal(multiply(extended, unpack(multiplicand)));
    struct number fraction = product;
    if (product.exponent > 0)
        fraction = (struct number){ vax_wide_left(product.fraction, product.exponent), 0, product.negative };
    return (struct vax_emodh){ integer_part(product, false), pack(fraction) };
}

struct vax_result vax_polyh(vax_h argument, uint16_t degree, uint32_t table)
{
    vax_check_degree(degree);
    struct number x = unpack(argument), value = unpack(VAX_OCTA(table));
    for (table += 16; degree > 0; degree--, table += 16) {
        struct number product = normal(chopped(multiply(value, x), 127));
        value = rounded(add(product, unpack(VAX_OCTA(table))));
    }
    vax_h sum = pack(value);
    return (struct vax_result){ .r0 = (uint32_t)sum.low, .r1 = (uint32_t)(sum.low >> 32),
                                .r2 = (uint32_t)sum.high, .r3 = (uint32_t)(sum.high >> 32),
                                .r5 = table, .cc = vax_sign_cc((int16_t)sum.low) };
}
