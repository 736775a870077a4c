/*
 * The character string instructions and CRC. Operands come in the instruction's order.
 *
 * A search never reads past the page of the byte that ends it: MACRO code often gives a length of
 * 65535 and relies on finding its terminator.
 */
#ifndef VAXSTR_H
#define VAXSTR_H

#include "vaxresult.h"

struct vax_result vax_movtc(uint16_t source_length, uint32_t source, uint8_t fill, uint32_t table,
                            uint16_t length, uint32_t destination);
struct vax_result vax_movtuc(uint16_t source_length, uint32_t source, uint8_t escape,
                             uint32_t table, uint16_t length, uint32_t destination);
struct vax_result vax_matchc(uint16_t object_length, uint32_t object, uint16_t length,
                             uint32_t source);
struct vax_result vax_crc(uint32_t table, uint32_t crc, uint16_t length, uint32_t stream);

/* The first offset from `at` up to `end` where the bytes differ, or where one is not `fill`. */
uint32_t vax_long_match(const uint8_t *first, const uint8_t *second, uint32_t at, uint32_t end);
uint32_t vax_long_run(const uint8_t *bytes, uint8_t fill, uint32_t at, uint32_t end);

/* The same. Most end within a few bytes, which need no call. */
enum { VAX_FEW_BYTES = 8 };

VAX_FOLDED uint32_t vax_end_of_match(const uint8_t *first, const uint8_t *second, uint32_t end)
{
    uint32_t at = 0, near = end < VAX_FEW_BYTES ? end : VAX_FEW_BYTES;
    for (; at < near; at++)
        if (first[at] != second[at])
            return at;
    return at < end ? vax_long_match(first, second, at, end) : at;
}

VAX_FOLDED uint32_t vax_end_of_run(const uint8_t *bytes, uint8_t fill, uint32_t at, uint32_t end)
{
    uint32_t near = end - at < 2 * VAX_FEW_BYTES ? end : at + VAX_FEW_BYTES;
    for (; at < near; at++)
        if (bytes[at] != fill)
            return at;
    return at < end ? vax_long_run(bytes, fill, at, end) : at;
}

/* The result of a search that passed over `passed` bytes. */
VAX_FOLDED struct vax_result vax_search_result(uint32_t length, uint32_t address, uint32_t passed)
{
    return (struct vax_result){ .r0 = length - passed,
                                .r1 = address + passed,
                                .cc = passed == length ? VAX_Z : 0 };
}

VAX_FOLDED struct vax_result vax_movc5(uint16_t source_length, uint32_t source, uint8_t fill,
                                       uint16_t length, uint32_t destination)
{
    uint32_t moved = source_length < length ? source_length : length;
    if (moved)
        memmove(vax_ptr(destination), vax_ptr(source), moved);
    if (moved < length)
        memset(vax_ptr(destination + moved), fill, length - moved);
    return (struct vax_result){ .r0 = source_length - moved,
                                .r1 = source + moved,
                                .r3 = destination + length,
                                .cc = vax_order_cc((int16_t)source_length, (int16_t)length) };
}

VAX_FOLDED struct vax_result vax_movc3(uint16_t length, uint32_t source, uint32_t destination)
{
    return vax_movc5(length, source, 0, length, destination);
}

VAX_FOLDED struct vax_result vax_cmpc5(uint16_t length1, uint32_t string1, uint8_t fill,
                                       uint16_t length2, uint32_t string2)
{
    const uint8_t *first = vax_ptr(string1), *second = vax_ptr(string2);
    uint32_t shorter = length1 < length2 ? length1 : length2;
    uint32_t at = vax_end_of_match(first, second, shorter);
    if (at == shorter)
        at = length1 < length2 ? vax_end_of_run(second, fill, at, length2)
                               : vax_end_of_run(first, fill, at, length1);
    uint32_t passed1 = at < length1 ? at : length1, passed2 = at < length2 ? at : length2;
    uint8_t byte1 = at < length1 ? first[at] : fill, byte2 = at < length2 ? second[at] : fill;
    return (struct vax_result){ .r0 = length1 - passed1,
                                .r1 = string1 + passed1,
                                .r2 = length2 - passed2,
                                .r3 = string2 + passed2,
                                .cc = vax_order_cc((int8_t)byte1, (int8_t)byte2) };
}

VAX_FOLDED struct vax_result vax_cmpc3(uint16_t length, uint32_t string1, uint32_t string2)
{
    return vax_cmpc5(length, string1, 0, length, string2);
}

VAX_FOLDED struct vax_result vax_locc(uint8_t character, uint16_t length, uint32_t string)
{
    const uint8_t *bytes = vax_ptr(string);
    const uint8_t *found = length ? memchr(bytes, character, length) : NULL;
    return vax_search_result(length, string, found ? (uint32_t)(found - bytes) : length);
}

VAX_FOLDED struct vax_result vax_skpc(uint8_t character, uint16_t length, uint32_t string)
{
    return vax_search_result(length, string, vax_end_of_run(vax_ptr(string), character, 0, length));
}

/* Passes over bytes for as long as "its table entry has a bit of the mask" equals `in_class`. */
VAX_FOLDED struct vax_result vax_pass_class(uint16_t length, uint32_t string, uint32_t table,
                                            uint8_t mask, int in_class)
{
    const uint8_t *bytes = vax_ptr(string), *classes = vax_ptr(table);
    uint32_t passed = 0;
    while (passed < length && ((classes[bytes[passed]] & mask) != 0) == in_class)
        passed++;
    struct vax_result result = vax_search_result(length, string, passed);
    result.r3 = table;
    return result;
}

VAX_FOLDED struct vax_result vax_scanc(uint16_t length, uint32_t string, uint32_t table, uint8_t mask)
{
    return vax_pass_class(length, string, table, mask, 0);
}

VAX_FOLDED struct vax_result vax_spanc(uint16_t length, uint32_t string, uint32_t table, uint8_t mask)
{
    return vax_pass_class(length, string, table, mask, 1);
}

#endif
