/* The string instructions that gain nothing from being inline. */
#include "vaxstr.h"

/* Eight bytes are read at once where they share a page, though a string may end among them. */
#define READS_AHEAD __attribute__((no_sanitize_address))

static bool has_quad(const uint8_t *bytes, uint32_t at, uint32_t end)
{
    return end - at >= 8 && (uintptr_t)(bytes + at) % 4096 <= 4096 - 8;
}

#define QUAD_AT(bytes) (((const struct vax_quad *)(bytes))->value)

READS_AHEAD uint32_t vax_long_match(const uint8_t *first, const uint8_t *second, uint32_t at, uint32_t end)
{
    while (has_quad(first, at, end) && has_quad(second, at, end) && QUAD_AT(first + at) == QUAD_AT(second + at))
        at += 8;
    while (at < end && first[at] == second[at])
        at++;
    return at;
}

READS_AHEAD uint32_t vax_long_run(const uint8_t *bytes, uint8_t fill, uint32_t at, uint32_t end)
{
    while (has_quad(bytes, at, end) && QUAD_AT(bytes + at) == fill * (UINT64_MAX / 255))
        at += 8;
    while (at < end && bytes[at] == fill)
        at++;
    return at;
}

struct vax_result vax_movtc(uint16_t source_length, uint32_t source, uint8_t fill, uint32_t table,
                            uint16_t length, uint32_t destination)
{
    const uint8_t *from = vax_ptr(source), *translation = vax_ptr(table);
    uint8_t *to = vax_ptr(destination);
    uint32_t moved = source_length < length ? source_length : length;

    /* Overlap must not affect the result. */
    if (destination > source) {
#pragma GCC unroll 4
        for (size_t at = moved; at > 0; at--)
            to[at - 1] = translation[from[at - 1]];
    } else {
#pragma GCC unroll 4
        for (size_t at = 0; at < moved; at++)
            to[at] = translation[from[at]];
    }
    if (moved < length)
        memset(to + moved, fill, length - moved);
    return (struct vax_result){ .r0 = source_length - moved,
                                .r1 = source + moved,
                                .r3 = table,
                                .r5 = destination + length,
                                .cc = vax_order_cc((int16_t)source_length, (int16_t)length) };
}

struct vax_result vax_movtuc(uint16_t source_length, uint32_t source, uint8_t escape,
                             uint32_t table, uint16_t length, uint32_t destination)
{
    const uint8_t *from = vax_ptr(source), *translation = vax_ptr(table);
    uint8_t *to = vax_ptr(destination);
    uint32_t shorter = source_length < length ? source_length : length;
    uint32_t moved = 0;

    for (; moved < shorter && translation[from[moved]] != escape; moved++)
        to[moved] = translation[from[moved]];
    unsigned escaped = moved < shorter ? VAX_V : 0;
    return (struct vax_result){ .r0 = source_length - moved,
                                .r1 = source + moved,
                                .r3 = table,
                                .r4 = length - moved,
                                .r5 = destination + moved,
                                .cc = vax_order_cc((int16_t)source_length, (int16_t)length) | escaped };
}

/* The offset just past the first match, or zero. The object is not empty. */
static uint32_t end_of_match(const uint8_t *object, uint32_t object_length, const uint8_t *source,
                             uint32_t length)
{
    for (uint32_t start = 0; start + object_length <= length; start++) {
        const uint8_t *candidate = memchr(source + start, object[0], length - object_length - start + 1);
        if (!candidate)
            break;
        start = (uint32_t)(candidate - source);
        uint32_t same = 1;
        while (same < object_length && candidate[same] == object[same])
            same++;
        if (same == object_length)
            return start + object_length;
    }
    return 0;
}

struct vax_result vax_matchc(uint16_t object_length, uint32_t object, uint16_t length,
                             uint32_t source)
{
    uint32_t end = 0;
    if (object_length) {
        end = end_of_match(vax_ptr(object), object_length, vax_ptr(source), length);
        if (!end)
            return (struct vax_result){ .r0 = object_length, .r1 = object, .r3 = source + length };
    }
    return (struct vax_result){ .r1 = object + object_length,
                                .r2 = length - end,
                                .r3 = source + end,
                                .cc = VAX_Z };
}

/* The instruction's table takes four bits at a time. These are made from the last one that was used. */
static struct {
    uint32_t by_nibble[16];
    uint32_t by_byte[8][256]; /* the effect of a byte that this many others follow */
    bool is_linear;           /* as a true CRC's is, so that the effects of bytes can be summed */
} tables = { .is_linear = true };

/* Strings this long are worth the tables for eight bytes at a time. */
enum { LONG_STREAM = 16 };

static void make_tables(uint32_t table)
{
    uint32_t *by_nibble = memcpy(tables.by_nibble, vax_ptr(table), sizeof tables.by_nibble);
    tables.is_linear = true;
    for (uint32_t byte = 0; byte < 256; byte++) {
        tables.is_linear &= (by_nibble[byte >> 4] ^ by_nibble[byte & 15]) == by_nibble[(byte >> 4 ^ byte) & 15];
        uint32_t crc = byte;
        for (int nibble = 0; nibble < 16; nibble++) {
            crc = crc >> 4 ^ by_nibble[crc & 15];
            tables.by_byte[nibble / 2][byte] = crc;
        }
    }
}

/* Takes in eight bytes at a time, for as long as that can be done, and gives how many it took. */
static uint32_t crc_by_quads(uint32_t *crc, uint32_t table, uint32_t length, const uint8_t *bytes)
{
    if (memcmp(tables.by_nibble, vax_ptr(table), sizeof tables.by_nibble) != 0)
        make_tables(table);
    uint32_t at = 0, sum = *crc;
    for (; tables.is_linear && at + 8 <= length; at += 8) {
        uint64_t quad = QUAD_AT(bytes + at) ^ sum;
        sum = 0;
#pragma GCC unroll 8
        for (int place = 0; place < 8; place++)
            sum ^= tables.by_byte[7 - place][quad >> 8 * place & 255];
    }
    *crc = sum;
    return at;
}

struct vax_result vax_crc(uint32_t table, uint32_t crc, uint16_t length, uint32_t stream)
{
    const uint8_t *bytes = vax_ptr(stream);
    uint32_t at = length >= LONG_STREAM ? crc_by_quads(&crc, table, length, bytes) : 0;
    for (; at < length; at++) {
        crc ^= bytes[at];
        crc = crc >> 4 ^ VAX_LONG(table + 4 * (crc & 15));
        crc = crc >> 4 ^ VAX_LONG(table + 4 * (crc & 15));
    }
    return (struct vax_result){ .r0 = crc, .r3 = stream + length, .cc = vax_sign_cc((int32_t)crc) };
}
