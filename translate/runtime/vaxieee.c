/* Conversions between IEEE and VAX floating point. Neither direction raises an exception. */
#include "vaxieee.h"

#include "vaxwide.h"

#define RESERVED_OPERAND 0x8000u
#define SIGN ((uint64_t)1 << 63)
#define DOUBLE_FRACTION 52
#define NOT_A_NUMBER 0x7FF8000000000000u

/* With its words reversed, a VAX number is laid out as a double is, with another bias. */
static const struct layout {
    int size, fraction_bits, bias_gap, top_exponent;
} layouts[] = {
    [VAX_F_FLOATING] = {4, 55, 894, 255},
    [VAX_D_FLOATING] = {8, 55, 894, 255},
    [VAX_G_FLOATING] = {8, 52, -2, 2047},
};

uint64_t vax_from_ieee(enum vax_floating type, double value)
{
    const struct layout *to = &layouts[type];
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t magnitude = bits & ~SIGN;
    if (type == VAX_F_FLOATING)
        magnitude = (magnitude + (1u << 28)) >> 29 << 29;
    int exponent = (int)(magnitude >> DOUBLE_FRACTION);
    /* G reaches two places into the host's subnormal numbers. */
    if (exponent == 0 && magnitude) {
        int places = vax_leading_zeros(magnitude) - 11;
        magnitude <<= places;
        exponent = 1 - places;
    }
    exponent -= to->bias_gap;
    if (!magnitude || exponent < 1)
        return 0;
    if (exponent > to->top_exponent)
        return RESERVED_OPERAND;
    uint64_t fraction = magnitude << 12 >> (64 - to->fraction_bits);
    return vax_reverse_words((bits & SIGN) | (uint64_t)exponent << to->fraction_bits | fraction);
}

double vax_to_ieee(enum vax_floating type, uint64_t bits)
{
    const struct layout *from = &layouts[type];
    uint64_t ordered = vax_reverse_words(from->size == 4 ? (uint32_t)bits : bits);
    uint64_t hidden = (uint64_t)1 << from->fraction_bits, result = ordered & SIGN ? NOT_A_NUMBER : 0;
    int exponent = (int)((ordered & ~SIGN) >> from->fraction_bits);
    if (exponent != 0) {
        exponent += from->bias_gap;
        int lost = from->fraction_bits - DOUBLE_FRACTION + (exponent < 1 ? 1 - exponent : 0);
        uint64_t rounded = ((((ordered & (hidden - 1)) | hidden) << 1 >> lost) + 1) >> 1;
        /* The hidden bit, and any carry from rounding, add themselves to the exponent. */
        result = (ordered & SIGN) | (((uint64_t)(exponent < 1 ? 0 : exponent - 1) << DOUBLE_FRACTION) + rounded);
    }
    double value;
    memcpy(&value, &result, sizeof value);
    return value;
}

/* Copies one number, with a size that the compiler knows. */
static inline void put(enum vax_floating type, void *to, const void *from)
{
    if (type == VAX_F_FLOATING)
        memcpy(to, from, 4);
    else
        memcpy(to, from, 8);
}

union number {
    float single;
    double wide;
    uint64_t bits;
};

static uint64_t converted(enum vax_floating type, const char *host)
{
    union number number;
    put(type, &number, host);
    return vax_from_ieee(type, type == VAX_F_FLOATING ? number.single : number.wide);
}

static void number_in(enum vax_floating type, const struct vax_view *view, size_t at)
{
    put(type, view->live + at, &(union number){.bits = converted(type, view->host + at)});
}

static void number_out(enum vax_floating type, const struct vax_view *view, size_t at)
{
    union number number = {.bits = 0};
    put(type, &number, view->live + at);
    if (number.bits == converted(type, view->host + at))
        put(type, &number, view->host + at);
    else if (type == VAX_F_FLOATING)
        number.single = (float)vax_to_ieee(type, number.bits);
    else
        number.wide = vax_to_ieee(type, number.bits);
    put(type, view->result + at, &number);
}

static void number_back(enum vax_floating type, const struct vax_view *view, size_t at)
{
    put(type, view->live + at, view->result + at);
}

int64_t vax_floats_end(const struct vax_floats *run)
{
    return run->offset + (run->count - 1) * run->stride + layouts[run->type].size;
}

static inline void each(const struct vax_view *view, void step(enum vax_floating, const struct vax_view *, size_t))
{
    for (size_t i = 0; i < view->runs && view->floats[i].type; i++) {
        const struct vax_floats *run = &view->floats[i];
        int64_t at = run->offset, end = view->end;
        int size = layouts[run->type].size;
        if (run->count != VAX_ALL && vax_floats_end(run) < end)
            end = vax_floats_end(run);
        if (at < view->start || (run->count == VAX_ALL && view->start < 0))
            at = view->start + ((at - view->start) % run->stride + run->stride) % run->stride;
        for (; at + size <= end; at += run->stride)
            step(run->type, view, (size_t)(at - view->start));
    }
}

void vax_floats_in(const struct vax_view *view) { each(view, number_in); }
void vax_floats_out(const struct vax_view *view) { each(view, number_out); }
void vax_floats_back(const struct vax_view *view) { each(view, number_back); }
