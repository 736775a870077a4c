/* The string instructions that gain nothing from being inline. */
#include "vaxstr.h"

struct vax_result vax_movtc(uint16_t source_length, uint32_t source, uint8_t fill, uint32_t table,
                            uint16_t length, uint32_t destination)
{
    const uint8_t *from = vax_ptr(source), *translation = vax_ptr(table);
    uint8_t *to = vax_ptr(destination);
    uint32_t moved = source_length < length ? source_length : length;

    /* Overlap must not affect the result. */
    if (destination > source) {
        for (uint32_t at = moved; at-- > 0;)
            to[at] = translation[from[at]];
    } else {
        for (uint32_t at = 0; at < moved; at++)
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

/* The instruction's table takes four bits at a time. This gives one for eight, kept from the last call. */
static const uint32_t *byte_table(uint32_t table)
{
    static uint32_t by_nibble[16], by_byte[256];
    if (memcmp(by_nibble, vax_ptr(table), sizeof by_nibble) != 0) {
        memcpy(by_nibble, vax_ptr(table), sizeof by_nibble);
        for (uint32_t byte = 0; byte < 256; byte++) {
            uint32_t halfway = byte >> 4 ^ by_nibble[byte & 15];
            by_byte[byte] = halfway >> 4 ^ by_nibble[halfway & 15];
        }
    }
    return by_byte;
}

struct vax_result vax_crc(uint32_t table, uint32_t crc, uint16_t length, uint32_t stream)
{
    const uint8_t *bytes = vax_ptr(stream);
    const uint32_t *by_byte = length ? byte_table(table) : NULL;
    for (uint32_t at = 0; at < length; at++)
        crc = crc >> 8 ^ by_byte[(crc ^ bytes[at]) & 255];
    return (struct vax_result){ .r0 = crc, .r3 = stream + length, .cc = vax_sign_cc((int32_t)crc) };
}
