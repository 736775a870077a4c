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
#define VAX_F(constant) vax_f_from_double(constant)
#define VAX_D(constant) vax_pack(vax_real_from_double(constant), VAX_D_FORMAT)
#define VAX_G(constant) vax_pack(vax_real_from_double(constant), VAX_G_FORMAT)
#define VAX_H(constant) vax_h_from_real(vax_real_from_double(constant))

/* F arithmetic. */

VAX_FOLDED vax_f vax_addf(vax_f a, vax_f b)
{
    return vax_f_from_double(vax_f_to_double(a) + vax_f_to_double(b));
}

VAX_FOLDED vax_f vax_subf(vax_f a, vax_f b)
{
    return vax_f_from_double(vax_f_to_double(a) - vax_f_to_double(b));
}

VAX_FOLDED vax_f vax_mulf(vax_f a, vax_f b)
{
    return vax_f_from_double(vax_f_to_double(a) * vax_f_to_double(b));
}

VAX_FOLDED vax_f vax_divf(vax_f a, vax_f b)
{
    double dividend = vax_f_to_double(a);
    if (vax_float_is_zero(b, VAX_F_FORMAT))
        vax_fault(VAX_FLOATING_DIVIDE_BY_ZERO);
    return vax_f_from_double(dividend / vax_f_to_double(b));
}

/* Defines vax_addd, vax_subd, vax_muld, vax_divd, and vax_addg, vax_subg, vax_mulg, vax_divg. */

#define VAX_DEFINE_ARITHMETIC(x, format)                                                            \
    VAX_FOLDED vax_##x vax_add##x(vax_##x a, vax_##x b)                                             \
    {                                                                                               \
        return vax_pack(vax_real_add(vax_unpack(a, format), vax_unpack(b, format)), format);        \
    }                                                                                               \
    VAX_FOLDED vax_##x vax_sub##x(vax_##x a, vax_##x b)                                             \
    {                                                                                               \
        struct vax_real addend = vax_real_negated(vax_unpack(b, format));                           \
        return vax_pack(vax_real_add(vax_unpack(a, format), addend), format);                       \
    }                                                                                               \
    VAX_FOLDED vax_##x vax_mul##x(vax_##x a, vax_##x b)                                             \
    {                                                                                               \
        return vax_pack(vax_real_multiply(vax_unpack(a, format), vax_unpack(b, format)), format);   \
    }                                                                                               \
    VAX_FOLDED vax_##x vax_div##x(vax_##x a, vax_##x b)                                             \
    {                                                                                               \
        return vax_pack(vax_real_divide(vax_unpack(a, format), vax_unpack(b, format)), format);     \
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

/* EMOD and POLY. Operands come in the instruction's order. */

struct vax_emodf { int64_t integer; vax_f fraction; };
struct vax_emodd { int64_t integer; vax_d fraction; };
struct vax_emodg { int64_t integer; vax_g fraction; };
struct vax_emodh { int64_t integer; vax_h fraction; };

struct vax_emodf vax_emodf(vax_f multiplier, uint8_t extension, vax_f multiplicand);
struct vax_emodd vax_emodd(vax_d multiplier, uint8_t extension, vax_d multiplicand);
struct vax_emodg vax_emodg(vax_g multiplier, uint16_t extension, vax_g multiplicand);
struct vax_emodh vax_emodh(vax_h multiplier, uint16_t extension, vax_h multiplicand);

struct vax_result vax_polyf(vax_f argument, uint16_t degree, uint32_t table);
struct vax_result vax_polyd(vax_d argument, uint16_t degree, uint32_t table);
struct vax_result vax_polyg(vax_g argument, uint16_t degree, uint32_t table);
struct vax_result vax_polyh(vax_h argument, uint16_t degree, uint32_t table);

#endif
