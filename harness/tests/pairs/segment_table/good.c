/* Drive a four-digit hexadecimal display. */
#include <stdint.h>

static uint32_t shape_of(unsigned digit)
{
    static const char lit[16][8] = {
        "abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc",
        "abcdefg", "abcdfg", "abcefg", "cdefg", "adef", "bcdeg", "adefg", "aefg",
    };
    uint32_t shape = 0;

    for (const char *s = lit[digit]; *s; s++)
        shape |= 1u << (*s - 'a');
    return shape;
}

uint32_t segments(uint16_t value)
{
    uint32_t lower = shape_of(value % 16);
    return value < 16 ? lower : segments(value / 16) << 8 | lower;
}
