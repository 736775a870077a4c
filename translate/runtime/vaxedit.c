/* EDITPC: formats a packed decimal number by running a pattern. */
#include "vaxdec.h"

enum pattern_operator {
    EO_END = 0x00,
    EO_END_FLOAT = 0x01,
    EO_CLEAR_SIGNIF = 0x02,
    EO_SET_SIGNIF = 0x03,
    EO_STORE_SIGN = 0x04,
    /* These take the next byte as an operand. */
    EO_LOAD_FILL = 0x40,
    EO_LOAD_SIGN = 0x41,
    EO_LOAD_PLUS = 0x42,
    EO_LOAD_MINUS = 0x43,
    EO_INSERT = 0x44,
    EO_BLANK_ZERO = 0x45,
    EO_REPLACE_SIGN = 0x46,
    EO_ADJUST_INPUT = 0x47,
    /* These have a repeat count in their low four bits. */
    EO_FILL = 0x80,
    EO_MOVE = 0x90,
    EO_FLOAT = 0xA0,
};

struct edit {
    struct vax_decimal number;
    int digits_left;
    uint8_t *output;
    uint8_t fill, sign;
    bool significant, zero, overflow;
};

VAX_FOLDED void put(struct edit *edit, uint8_t character)
{
    *edit->output++ = character;
}

VAX_FOLDED void end_float(struct edit *edit)
{
    if (!edit->significant)
        put(edit, edit->sign);
    edit->significant = true;
}

VAX_FOLDED void move_digit(struct edit *edit, bool floating)
{
    if (edit->digits_left == 0)
        vax_fault(VAX_RESERVED_OPERAND);
    unsigned digit = vax_wide_right(edit->number.digits, 4 * --edit->digits_left).low & 15;
    if (digit && !(floating && edit->significant)) {
        if (floating)
            end_float(edit);
        edit->significant = true;
        edit->zero = false;
    }
    put(edit, edit->significant ? (uint8_t)('0' + digit) : edit->fill);
}

/* Drops leading digits, or supplies leading zeros. */
VAX_FOLDED void adjust_input(struct edit *edit, int length)
{
    if (length < 1 || length > 31)
        vax_fault(VAX_RESERVED_OPERAND);
    edit->number.digits = vax_wide_keep(edit->number.digits, 4 * edit->digits_left);
    if (vax_decimal_overflow(edit->number, (uint16_t)length)) {
        edit->overflow = edit->significant = true;
        edit->zero = false;
    }
    edit->digits_left = length;
}

VAX_FOLDED void run_with_operand(struct edit *edit, uint8_t code, uint8_t operand)
{
    switch (code) {
    case EO_LOAD_FILL:
        edit->fill = operand;
        break;
    case EO_LOAD_SIGN:
        edit->sign = operand;
        break;
    case EO_LOAD_PLUS:
    case EO_LOAD_MINUS:
        if (edit->number.negative == (code == EO_LOAD_MINUS))
            edit->sign = operand;
        break;
    case EO_INSERT:
        put(edit, edit->significant ? operand : edit->fill);
        break;
    case EO_BLANK_ZERO:
        if (edit->zero)
            memset(edit->output - operand, edit->fill, operand);
        break;
    case EO_REPLACE_SIGN:
        if (edit->zero)
            edit->output[-operand] = edit->fill;
        break;
    case EO_ADJUST_INPUT:
        adjust_input(edit, operand);
        break;
    }
}

VAX_FOLDED void run_repeated(struct edit *edit, unsigned code, unsigned count)
{
    if (count == 0 || code < EO_FILL || code > EO_FLOAT)
        vax_fault(VAX_RESERVED_OPERAND);
    for (; count > 0; count--) {
        if (code == EO_FILL)
            put(edit, edit->fill);
        else
            move_digit(edit, code == EO_FLOAT);
    }
}

VAX_FOLDED void run(struct edit *edit, uint8_t code)
{
    switch (code) {
    case EO_END_FLOAT:
        end_float(edit);
        break;
    case EO_CLEAR_SIGNIF:
    case EO_SET_SIGNIF:
        edit->significant = code == EO_SET_SIGNIF;
        break;
    case EO_STORE_SIGN:
        put(edit, edit->sign);
        break;
    default:
        run_repeated(edit, code & 0xF0, code & 0x0F);
    }
}

struct vax_result vax_editpc(uint16_t length, uint32_t source, uint32_t pattern, uint32_t destination)
{
    struct vax_decimal number = vax_load_packed(length, source);
    struct edit edit = { .number = number,
                         .digits_left = length,
                         .output = vax_ptr(destination),
                         .fill = ' ',
                         .sign = number.negative ? '-' : ' ',
                         .zero = true };
    const uint8_t *codes = vax_ptr(pattern);
    uint32_t at = 0;

    while (codes[at] != EO_END) {
        uint8_t code = codes[at++];
        if (code >= EO_LOAD_FILL && code <= EO_ADJUST_INPUT)
            run_with_operand(&edit, code, codes[at++]);
        else
            run(&edit, code);
    }
    if (edit.digits_left)
        vax_fault(VAX_RESERVED_OPERAND);
    unsigned cc = (edit.zero ? VAX_Z : number.negative ? VAX_N : 0) | (edit.overflow ? VAX_V : 0) |
                  (edit.significant ? VAX_C : 0);
    return (struct vax_result){ .r0 = length, .r1 = source, .r3 = pattern + at,
                                .r5 = vax_addr(edit.output), .cc = cc };
}
