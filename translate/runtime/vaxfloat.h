/*
 * F, D, G and H floating, bit for bit as a VAX computes them. Values are kept as they lie in memory.
 *
 * vax_subx(a, b) is a - b and vax_divx(a, b) is a / b. vax_cmpx and vax_tstx give -1, 0 or 1.
 * vax_movx faults on a reserved operand and makes any zero a true one. A conversion to an integer
 * gives the right low 32 bits, in a value that is outside int32_t exactly when the true one is.
 */
#ifndef VAXFLOAT_H
#define VAXFLOAT_H

#include "vaxreal.h"

typedef uint32_t vax_f;
typedef uint64_t vax_d;
typedef uint64_t vax_g;
typedef vax_octa vax_h;

/* The nearest value to a C constant. */
#define VAX_F(constant) ((vax_f)vax_pack(vax_real_from_double(constant), VAX_F_FORMAT))
#define VAX_D(constant) vax_pack(vax_real_from_double(constant), VAX_D_FORMAT)
#define VAX_G(constant) vax_pack(vax_real_from_double(constant), VAX_G_FORMAT)
#define VAX_H(constant) vax_h_from_real(vax_real_from_double(constant))

/*
 * F arithmetic. With its words swapped, an F value is the IEEE single of four times as much, unless
 * its exponent is at an extreme. A double holds a result so nearly that its own rounding never
 * matters, and a little more in its last place sends a tie away from zero, as the VAX does.
 */

enum vax_operation { VAX_ADD, VAX_SUBTRACT, VAX_MULTIPLY, VAX_DIVIDE };

/* For any operands, on any host. */
vax_f vax_f_by_integers(enum vax_operation operation, vax_f a, vax_f b);

union vax_single { uint32_t bits; float value; };

VAX_FOLDED float vax_single(uint32_t bits) { return (union vax_single){ .bits = bits }.value; }
VAX_FOLDED uint32_t vax_single_bits(float value) { return (union vax_single){ .value = value }.bits; }

/* Whether its exponent is not among the two least or the two greatest. */
VAX_FOLDED bool vax_is_ordinary(uint32_t single)
{
    return (single + (2u << 23)) & 0x7E000000;
}

VAX_FOLDED vax_f vax_f_arithmetic(enum vax_operation operation, vax_f a, vax_f b)
{
#if __FLT_EVAL_METHOD__ == 0 && !defined __FAST_MATH__
    uint32_t x = vax_swap_words(a), y = vax_swap_words(b);
    float result = 0;
    if (!VAX_RARELY(!vax_is_ordinary(x) || !vax_is_ordinary(y))) {
        const double first = vax_single(x), second = vax_single(y), away = 1 + 0x1p-52;
        result = (float)(operation == VAX_ADD        ? (first + second) * away
                         : operation == VAX_SUBTRACT ? (first - second) * away
                         : operation == VAX_MULTIPLY ? first * second * (away / 4)
                                                     : first / second * (away * 4));
    }
    if (VAX_RARELY(!vax_is_ordinary(vax_single_bits(result))))
        result = vax_single(vax_swap_words(vax_f_by_integers(operation, a, b)));
    return vax_swap_words(vax_single_bits(result));
#else
    return vax_f_by_integers(operation, a, b);
#endif
}

VAX_FOLDED vax_f vax_addf(vax_f a, vax_f b) { return vax_f_arithmetic(VAX_ADD, a, b); }
VAX_FOLDED vax_f vax_subf(vax_f a, vax_f b) { return vax_f_arithmetic(VAX_SUBTRACT, a, b); }
VAX_FOLDED vax_f vax_mulf(vax_f a, vax_f b) { return vax_f_arithmetic(VAX_MULTIPLY, a, b); }
VAX_FOLDED vax_f vax_divf(vax_f a, vax_f b) { return vax_f_arithmetic(VAX_DIVIDE, a, b); }

/* Defines vax_addd, vax_subd, vax_muld, vax_divd, and vax_addg, vax_subg, vax_mulg, vax_divg. */

#define VAX_DEFINE_ARITHMETIC(x, format)                                                            \
    VAX_FOLDED vax_##x vax_add##x(vax_##x a, vax_##x b)                                             \
    {                                                                                               \
        struct vax_real first = vax_unpack(a, format), second = vax_unpack(b, format);              \
        return (vax_##x)vax_pack(vax_real_add(first, second), format);                              \
    }                                                                                               \
    VAX_FOLDED vax_##x vax_sub##x(vax_##x a, vax_##x b)                                             \
    {                                                                                               \
        struct vax_real first = vax_unpack(a, format), second = vax_unpack(b, format);              \
        return (vax_##x)vax_pack(vax_real_add(first, vax_real_negated(second)), format);            \
    }                                                                                               \
    VAX_FOLDED vax_##x vax_mul##x(vax_##x a, vax_##x b)                                             \
    {                                                                                               \
        struct vax_real first = vax_unpack(a, format), second = vax_unpack(b, format);              \
        return (vax_##x)vax_pack(vax_real_multiply(first, second, vax_bits_in(format)), format);    \
    }                                                                                               \
    VAX_FOLDED vax_##x vax_div##x(vax_##x a, vax_##x b)                                             \
    {                                                                                               \
        struct vax_real first = vax_unpack(a, format), second = vax_unpack(b, format);              \
        return (vax_##x)vax_pack(vax_real_divide(first, second), format);                   \
    }

VAX_DEFINE_ARITHMETIC(d, VAX_D_FORMAT)
VAX_DEFINE_ARITHMETIC(g, VAX_G_FORMAT)

/*
 * Defines vax_movf, vax_mnegf, vax_tstf, vax_cmpf, vax_cvtlf, vax_cvtfl, vax_cvtrfl,
 *         vax_movd, vax_mnegd, vax_tstd, vax_cmpd, vax_cvtld, vax_cvtdl, vax_cvtrdl,
 *         vax_movg, vax_mnegg, vax_tstg, vax_cmpg, vax_cvtlg, vax_cvtgl, vax_cvtrgl.
 */

#define VAX_DEFINE_BASICS(x, format)                                                                \
    VAX_FOLDED vax_##x vax_mov##x(vax_##x a)                                                        \
    {                                                                                               \
        return vax_float_is_zero(a, format) ? 0 : a;                                                \
    }                                                                                               \
    VAX_FOLDED vax_##x vax_mneg##x(vax_##x a)                                                       \
    {                                                                                               \
        return vax_float_is_zero(a, format) ? 0 : a ^ 0x8000;                                       \
    }                                                                                               \
    VAX_FOLDED int vax_tst##x(vax_##x a)                                                            \
    {                                                                                               \
        return vax_float_is_zero(a, format) ? 0 : a & 0x8000 ? -1 : 1;                              \
    }                                                                                               \
    VAX_FOLDED int vax_cmp##x(vax_##x a, vax_##x b)                                                 \
    {                                                                                               \
        int64_t first = vax_float_rank(a, format), second = vax_float_rank(b, format);              \
        return first < second ? -1 : first > second;                                                \
    }                                                                                               \
    VAX_FOLDED vax_##x vax_cvtl##x(int32_t a)                                                       \
    {                                                                                               \
        return (vax_##x)vax_pack(vax_real_from_long(a), format);                                    \
    }                                                                                               \
    VAX_FOLDED int64_t vax_cvt##x##l(vax_##x a)                                                     \
    {                                                                                               \
        return vax_real_to_long(vax_unpack(a, format), false);                                      \
    }                                                                                               \
    VAX_FOLDED int64_t vax_cvtr##x##l(vax_##x a)                                                    \
    {                                                                                               \
        return vax_real_to_long(vax_unpack(a, format), true);                                       \
    }

VAX_DEFINE_BASICS(f, VAX_F_FORMAT)
VAX_DEFINE_BASICS(d, VAX_D_FORMAT)
VAX_DEFINE_BASICS(g, VAX_G_FORMAT)

/* H floating. */

vax_h vax_addh(vax_h a, vax_h b);
vax_h vax_subh(vax_h a, vax_h b);
vax_h vax_mulh(vax_h a, vax_h b);
vax_h vax_divh(vax_h a, vax_h b);
vax_h vax_movh(vax_h a);
vax_h vax_mnegh(vax_h a);
int vax_tsth(vax_h a);
int vax_cmph(vax_h a, vax_h b);
int64_t vax_cvthl(vax_h a);
int64_t vax_cvtrhl(vax_h a);
vax_h vax_h_from_real(struct vax_real value);
struct vax_real vax_h_to_real(vax_h a);

/* Conversions between the formats. D is F with more fraction, so widening only cleans a zero. */

VAX_FOLDED vax_d vax_cvtfd(vax_f a) { return vax_movf(a); }
VAX_FOLDED vax_g vax_cvtfg(vax_f a) { return vax_pack(vax_unpack(a, VAX_F_FORMAT), VAX_G_FORMAT); }
VAX_FOLDED vax_h vax_cvtfh(vax_f a) { return vax_h_from_real(vax_unpack(a, VAX_F_FORMAT)); }
VAX_FOLDED vax_f vax_cvtdf(vax_d a) { return (vax_f)vax_pack(vax_unpack(a, VAX_D_FORMAT), VAX_F_FORMAT); }
VAX_FOLDED vax_h vax_cvtdh(vax_d a) { return vax_h_from_real(vax_unpack(a, VAX_D_FORMAT)); }
VAX_FOLDED vax_f vax_cvtgf(vax_g a) { return (vax_f)vax_pack(vax_unpack(a, VAX_G_FORMAT), VAX_F_FORMAT); }
VAX_FOLDED vax_h vax_cvtgh(vax_g a) { return vax_h_from_real(vax_unpack(a, VAX_G_FORMAT)); }
VAX_FOLDED vax_f vax_cvthf(vax_h a) { return (vax_f)vax_pack(vax_h_to_real(a), VAX_F_FORMAT); }
VAX_FOLDED vax_d vax_cvthd(vax_h a) { return vax_pack(vax_h_to_real(a), VAX_D_FORMAT); }
VAX_FOLDED vax_g vax_cvthg(vax_h a) { return vax_pack(vax_h_to_real(a), VAX_G_FORMAT); }
VAX_FOLDED vax_h vax_cvtlh(int32_t a) { return vax_h_from_real(vax_real_from_long(a)); }

/* EMOD and POLY, with operands in the instruction's order. vaxpoly.h has the other formats. */

struct vax_emodh { int64_t integer; vax_h fraction; };

struct vax_emodh vax_emodh(vax_h multiplier, uint16_t extension, vax_h multiplicand);
struct vax_result vax_polyh(vax_h argument, uint16_t degree, uint32_t table);

VAX_FOLDED void vax_check_degree(uint16_t degree)
{
    if (VAX_RARELY(degree > 31))
        vax_fault(VAX_RESERVED_OPERAND);
}

#endif
