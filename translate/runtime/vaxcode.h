/* What translated code is written in: registers, condition codes, integer and bit-field helpers. */
#ifndef VAXCODE_H
#define VAXCODE_H

#include "vaxresult.h"

/* ---- Registers ---- */

/* In capitals they are the machine's, which all routines share. In lower case they are locals. */
#define R0 (vax.r[0])
#define R1 (vax.r[1])
#define R2 (vax.r[2])
#define R3 (vax.r[3])
#define R4 (vax.r[4])
#define R5 (vax.r[5])
#define R6 (vax.r[6])
#define R7 (vax.r[7])
#define R8 (vax.r[8])
#define R9 (vax.r[9])
#define R10 (vax.r[10])
#define R11 (vax.r[11])
#define AP (vax.r[VAX_AP])
#define FP (vax.r[VAX_FP])
#define SP (vax.r[VAX_SP])
#define PC (vax.r[VAX_PC])

/* The low part of a register, to assign while the rest stays. */
#define VAX_LOW_BYTE(reg) (*(uint8_t *)&(reg))
#define VAX_LOW_WORD(reg) (((struct vax_word *)&(reg))->value)

/* (Rn)+: the register's value, after which it has moved on. */
#define VAX_NEXT(reg, size) (((reg) += (size)) - (size))

/* A read that is there only for the access violation that it may cause. */
static inline void vax_touch(uint32_t address) { (void)*(volatile uint8_t *)vax_ptr(address); }

VAX_FOLDED uint64_t vax_pair(uint32_t low, uint32_t high) { return (uint64_t)high << 32 | low; }

VAX_FOLDED void vax_split(uint32_t *low, uint32_t *high, uint64_t value)
{
    *low = (uint32_t)value;
    *high = (uint32_t)(value >> 32);
}

VAX_FOLDED vax_octa vax_octa_of(uint64_t low, uint64_t high) { return (vax_octa){low, high}; }

/* A procedure's R0, with its R1 left where a caller would look. */
VAX_FOLDED uint32_t vax_return(uint32_t r0, uint32_t r1)
{
    R1 = r1;
    return r0;
}

/* Puts the first `count` registers of a result in the machine. */
VAX_FOLDED struct vax_result vax_keep(struct vax_result result, unsigned count)
{
    const uint32_t values[] = {result.r0, result.r1, result.r2, result.r3, result.r4, result.r5};
    memcpy(vax.r, values, count * sizeof values[0]);
    return result;
}

/* ---- The stack ---- */

static inline void vax_push_quad(uint64_t value)
{
    SP -= 8;
    VAX_QUAD(SP) = value;
}

static inline void vax_pushr(uint16_t mask)
{
    for (int number = VAX_SP; number >= 0; number--)
        if (mask >> number & 1)
            vax_push(vax.r[number]);
}

static inline void vax_popr(uint16_t mask)
{
    for (int number = 0; number <= VAX_SP; number++) {
        if (mask >> number & 1) {
            uint32_t value = vax_pop();
            vax.r[number] = value;
        }
    }
}

/* ---- Leaving a routine in the general form: each is followed by a return ---- */

static inline void vax_jump_to(uint32_t address)
{
    vax.linkage = VAX_BY_JUMP;
    PC = address;
}

static inline void vax_jump(vax_code *entry) { vax_jump_to(vax_addr(entry)); }

static inline void vax_jsb_from(uint32_t return_address, uint32_t address)
{
    vax_push(return_address);
    vax.linkage = VAX_BY_JSB;
    PC = address;
}

static inline void vax_callg_from(uint32_t return_address, uint32_t address, uint32_t list)
{
    vax.linkage = VAX_BY_CALLG;
    vax.arguments = list;
    vax.return_address = return_address;
    PC = address;
}

static inline void vax_calls_from(uint32_t return_address, uint32_t address, uint32_t count)
{
    vax_push(count);
    vax_callg_from(return_address, address, SP);
    vax.linkage = VAX_BY_CALLS;
}

/* The upper half of the PSL in user mode. */
#define VAX_USER_MODE 0x03C00000u

static inline void vax_rei(void)
{
    const uint32_t trace_pending_and_part_done = 0x48000000u;
    uint32_t psl = VAX_LONG(SP + 4);
    if ((psl & ~(trace_pending_and_part_done | 0xFF)) != VAX_USER_MODE)
        vax_fault(VAX_RESERVED_OPERAND);
    vax_jump_to(VAX_LONG(SP));
    SP += 8;
    vax.psw = psl & 0xFF;
}

/* ---- Condition codes, for where a comparison cannot stand in for them ---- */

VAX_FOLDED void vax_set_nzvc(unsigned cc) { vax.psw = (vax.psw & ~15u) | cc; }
VAX_FOLDED void vax_set_nzv(unsigned cc) { vax.psw = (vax.psw & ~14u) | (cc & 14); }
VAX_FOLDED void vax_set_flag(unsigned flag, bool on) { vax.psw = (vax.psw & ~flag) | (on ? flag : 0); }
VAX_FOLDED uint32_t vax_carry(void) { return vax.psw & VAX_C; }
VAX_FOLDED uint32_t vax_movpsl(void) { return VAX_USER_MODE | vax.psw; }

static inline uint32_t vax_psw_bits(uint16_t mask)
{
    if (mask > 0xFF)
        vax_fault(VAX_RESERVED_OPERAND);
    return mask;
}

static inline void vax_bispsw(uint16_t mask) { vax.psw |= vax_psw_bits(mask); }
static inline void vax_bicpsw(uint16_t mask) { vax.psw &= ~vax_psw_bits(mask); }

VAX_FOLDED void vax_check_integer(unsigned cc)
{
    if (VAX_RARELY(vax.psw & VAX_IV) && (cc & VAX_V))
        vax_trap(VAX_INTEGER_OVERFLOW);
}

VAX_FOLDED void vax_check_decimal(unsigned cc)
{
    if ((vax.psw & VAX_DV) && (cc & VAX_V))
        vax_trap(VAX_DECIMAL_OVERFLOW);
}

VAX_FOLDED unsigned vax_zero_cc(uint32_t value) { return value == 0 ? VAX_Z : 0; }
VAX_FOLDED unsigned vax_overflow_cc(int64_t exact) { return exact != (int32_t)exact ? VAX_V : 0; }
VAX_FOLDED unsigned vax_quad_cc(uint64_t value)
{
    return value == 0 ? VAX_Z : value >> 63 ? VAX_N : 0;
}

/* ---- Integer arithmetic ---- */

/* Signed division, which traps on 0 and gives the dividend when it has no answer. */
VAX_FOLDED uint32_t vax_divide(int32_t dividend, int32_t divisor)
{
    if (VAX_RARELY(divisor == 0)) {
        vax_trap(VAX_INTEGER_DIVIDE_BY_ZERO);
        return (uint32_t)dividend;
    }
    return divisor == -1 ? -(uint32_t)dividend : (uint32_t)(dividend / divisor);
}

/* Left for a positive count, and right with the sign for a negative one. */
VAX_FOLDED uint64_t vax_shift_quad(uint64_t value, int8_t count)
{
    if (count >= 0)
        return count < 64 ? value << count : 0;
    return (uint64_t)((int64_t)value >> (count > -64 ? -count : 63));
}

VAX_FOLDED uint32_t vax_shift(uint32_t value, int8_t count)
{
    return (uint32_t)vax_shift_quad((uint64_t)(int64_t)(int32_t)value, count);
}

VAX_FOLDED uint32_t vax_rotate(uint32_t value, uint32_t count)
{
    return value << (count & 31) | value >> (-count & 31);
}

/*
 * These give an instruction's result, set its condition codes, and trap if it overflows while IV
 * is set. Each has a b, w and l form:
 *   vax_nz     a move or a logical result     vax_fit    an exact result, narrowed
 *   vax_add    vax_sub    vax_mul    vax_div  vax_cmp    vax_step   a loop's sum, which leaves C
 */
#define VAX_DEFINE_INTEGER(x, bits)                                                                \
    VAX_FOLDED uint32_t vax_nz##x(uint32_t value)                                                  \
    {                                                                                              \
        vax_set_nzv(vax_sign_cc((int##bits##_t)value));                                            \
        return value;                                                                              \
    }                                                                                              \
    VAX_FOLDED uint32_t vax_finish##x(int64_t exact, uint32_t carry)                               \
    {                                                                                              \
        unsigned overflow = exact != (int##bits##_t)exact ? VAX_V : 0;                             \
        vax_set_nzvc(vax_sign_cc((int##bits##_t)exact) | overflow | carry);                        \
        vax_check_integer(overflow);                                                               \
        return (uint32_t)exact;                                                                    \
    }                                                                                              \
    VAX_FOLDED uint32_t vax_fit##x(int64_t exact) { return vax_finish##x(exact, 0); }              \
    VAX_FOLDED uint32_t vax_add##x(uint32_t a, uint32_t b)                                         \
    {                                                                                              \
        bool carry = (uint##bits##_t)(a + b) < (uint##bits##_t)a;                                  \
        return vax_finish##x((int64_t)(int##bits##_t)a + (int##bits##_t)b, carry);                 \
    }                                                                                              \
    VAX_FOLDED uint32_t vax_sub##x(uint32_t a, uint32_t b)                                         \
    {                                                                                              \
        bool borrow = (uint##bits##_t)a < (uint##bits##_t)b;                                       \
        return vax_finish##x((int64_t)(int##bits##_t)a - (int##bits##_t)b, borrow);                \
    }                                                                                              \
    VAX_FOLDED uint32_t vax_step##x(uint32_t a, uint32_t b)                                        \
    {                                                                                              \
        return vax_finish##x((int64_t)(int##bits##_t)a + (int##bits##_t)b, vax_carry());           \
    }                                                                                              \
    VAX_FOLDED uint32_t vax_mul##x(uint32_t a, uint32_t b)                                         \
    {                                                                                              \
        return vax_fit##x((int64_t)(int##bits##_t)a * (int##bits##_t)b);                           \
    }                                                                                              \
    VAX_FOLDED uint32_t vax_div##x(uint32_t a, uint32_t b)                                         \
    {                                                                                              \
        int##bits##_t dividend = (int##bits##_t)a, divisor = (int##bits##_t)b;                     \
        if (divisor == 0) {                                                                        \
            vax_set_nzvc(vax_sign_cc(dividend) | VAX_V);                                           \
            return vax_divide(dividend, 0);                                                        \
        }                                                                                          \
        return vax_fit##x(divisor == -1 ? -(int64_t)dividend : dividend / divisor);                \
    }                                                                                              \
    VAX_FOLDED void vax_cmp##x(uint32_t a, uint32_t b)                                             \
    {                                                                                              \
        vax_set_nzvc(vax_order_cc((int##bits##_t)a, (int##bits##_t)b));                            \
    }

VAX_DEFINE_INTEGER(b, 8)
VAX_DEFINE_INTEGER(w, 16)
VAX_DEFINE_INTEGER(l, 32)

VAX_FOLDED uint64_t vax_nzq(uint64_t value)
{
    vax_set_nzv(vax_quad_cc(value));
    return value;
}

VAX_FOLDED uint64_t vax_fitq(uint64_t value)
{
    vax_set_nzvc(vax_quad_cc(value));
    return value;
}

VAX_FOLDED int vax_octa_sign(vax_octa value)
{
    return value.high >> 63 ? -1 : (value.high | value.low) != 0;
}

VAX_FOLDED uint32_t vax_adwc(uint32_t a, uint32_t b)
{
    uint32_t carry = (uint32_t)(((uint64_t)a + b + vax_carry()) >> 32);
    return vax_finishl((int64_t)(int32_t)a + (int32_t)b + vax_carry(), carry);
}

VAX_FOLDED uint32_t vax_sbwc(uint32_t a, uint32_t b)
{
    bool borrow = a < (uint64_t)b + vax_carry();
    return vax_finishl((int64_t)(int32_t)a - (int32_t)b - vax_carry(), borrow);
}

VAX_FOLDED uint32_t vax_ashl(uint32_t value, int8_t count)
{
    return vax_fitl((int64_t)vax_shift_quad((uint64_t)(int64_t)(int32_t)value, count < 32 ? count : 32));
}

static inline uint64_t vax_ashq(uint64_t value, int8_t count)
{
    uint64_t result = vax_shift_quad(value, count);
    bool lost_bits = count > 0 && vax_shift_quad(result, (int8_t)-count) != value;
    vax_set_nzvc(vax_quad_cc(result) | (lost_bits ? VAX_V : 0));
    vax_check_integer(vax.psw);
    return result;
}

/* The quotient is in r0 and the remainder in r1. */
VAX_FOLDED struct vax_result vax_ediv(int32_t divisor, int64_t dividend)
{
    struct vax_result out = {.r0 = (uint32_t)dividend, .cc = VAX_V};
    if (VAX_RARELY(divisor == 0)) {
        vax_trap(VAX_INTEGER_DIVIDE_BY_ZERO);
    } else if (dividend != INT64_MIN && !vax_overflow_cc(dividend / divisor)) {
        out.r0 = (uint32_t)(dividend / divisor);
        out.r1 = (uint32_t)(dividend % divisor);
        out.cc = 0;
    } else {
        vax_check_integer(VAX_V);
    }
    out.cc |= vax_sign_cc((int32_t)out.r0);
    return out;
}

VAX_FOLDED uint32_t vax_index(int32_t subscript, int32_t low, int32_t high, uint32_t size,
                              uint32_t index)
{
    if (subscript < low || subscript > high)
        vax_trap(VAX_SUBSCRIPT_RANGE);
    return (index + (uint32_t)subscript) * size;
}

/* ADAWI's operand. */
VAX_FOLDED uint32_t vax_word_aligned(uint32_t address)
{
    if (address & 1)
        vax_fault(VAX_RESERVED_OPERAND);
    return address;
}

/* Whether an ACB goes round again. */
VAX_FOLDED bool vax_within(int32_t index, int32_t step, int32_t limit)
{
    return step >= 0 ? index <= limit : index >= limit;
}

/* The choice of a CASE whose limit varies. Anything else would run what is no table entry. */
static inline uint32_t vax_case(uint32_t offset, uint32_t limit, uint32_t entries)
{
    if (offset <= limit ? offset >= entries : limit + 1 != entries)
        vax_fault(VAX_PRIVILEGED_INSTRUCTION);
    return offset;
}

/* ---- Bit fields: in one or two registers, or (_at) counted from an address ---- */

VAX_FOLDED uint32_t vax_field_mask(uint8_t size)
{
    if (VAX_RARELY(size > 32))
        vax_fault(VAX_RESERVED_OPERAND);
    return (uint32_t)(((uint64_t)1 << size) - 1);
}

VAX_FOLDED unsigned vax_register_position(uint32_t position, uint8_t size)
{
    if (VAX_RARELY(position > 31 && size != 0))
        vax_fault(VAX_RESERVED_OPERAND);
    return position & 31;
}

VAX_FOLDED uint32_t vax_field(uint64_t base, uint32_t position, uint8_t size)
{
    return (uint32_t)(base >> vax_register_position(position, size)) & vax_field_mask(size);
}

VAX_FOLDED uint64_t vax_with_field(uint64_t base, uint32_t position, uint8_t size, uint32_t value)
{
    unsigned shift = vax_register_position(position, size);
    uint64_t mask = (uint64_t)vax_field_mask(size) << shift;
    return (base & ~mask) | ((uint64_t)value << shift & mask);
}

/* The mask for one bit of a register. */
VAX_FOLDED uint32_t vax_bit(uint32_t position) { return 1u << vax_register_position(position, 1); }

VAX_FOLDED int32_t vax_signed(uint32_t field, uint8_t size)
{
    uint32_t sign = size == 0 ? 0 : 1u << ((size - 1) & 31);
    return (int32_t)((field ^ sign) - sign);
}

/* The byte that holds a bit. Positions are signed. */
VAX_FOLDED uint32_t vax_bit_address(uint32_t address, uint32_t position)
{
    return address + (uint32_t)((int32_t)position >> 3);
}

/*
 * Only the bytes that a field lies in are touched: as many as its size fills, and its last one,
 * which may be among those. So a field of constant size needs no branch.
 */
VAX_FOLDED unsigned vax_last_byte(uint32_t position, uint8_t size)
{
    return ((position & 7) + size - 1) / 8;
}

VAX_FOLDED uint64_t vax_field_window(uint32_t address, uint32_t position, uint8_t size)
{
    if (vax_field_mask(size) == 0)
        return 0;
    uint32_t first = vax_bit_address(address, position), last = vax_last_byte(position, size);
    uint64_t low = size > 24 ? VAX_LONG(first) : size > 8 ? VAX_WORD(first) : VAX_BYTE(first);
    if (size > 16 && size <= 24)
        low |= (uint64_t)VAX_BYTE(first + 2) << 16;
    return low | (uint64_t)VAX_BYTE(first + last) << 8 * last;
}

VAX_FOLDED uint32_t vax_field_at(uint32_t address, uint32_t position, uint8_t size)
{
    return vax_field(vax_field_window(address, position, size), position & 7, size);
}

VAX_FOLDED void vax_set_field_at(uint32_t address, uint32_t position, uint8_t size, uint32_t value)
{
    if (size == 0)
        return;
    uint32_t first = vax_bit_address(address, position), last = vax_last_byte(position, size);
    uint64_t window = vax_field_window(address, position, size);
    window = vax_with_field(window, position & 7, size, value);
    for (unsigned i = 0; 8 * i < size; i++)
        VAX_BYTE(first + i) = (uint8_t)(window >> 8 * i);
    VAX_BYTE(first + last) = (uint8_t)(window >> 8 * last);
}

VAX_FOLDED bool vax_bit_at(uint32_t address, uint32_t position)
{
    return VAX_BYTE(vax_bit_address(address, position)) >> (position & 7) & 1;
}

/* These set or clear a bit, and give what it was. */
VAX_FOLDED bool vax_change_bit(uint32_t *reg, uint32_t position, bool value)
{
    bool was = *reg & vax_bit(position);
    *reg = (uint32_t)vax_with_field(*reg, position, 1, value);
    return was;
}

VAX_FOLDED bool vax_change_bit_at(uint32_t address, uint32_t position, bool value)
{
    uint8_t *byte = vax_ptr(vax_bit_address(address, position)), bit = 1 << (position & 7);
    bool was = *byte & bit;
    *byte = value ? *byte | bit : *byte & ~bit;
    return was;
}

/* FFS and FFC: where the lowest set bit of a field is, or else the field's end. */
VAX_FOLDED uint32_t vax_first_set(uint32_t field, uint32_t position, uint8_t size)
{
    return position + (field ? (uint32_t)__builtin_ctz(field) : size);
}

#endif
