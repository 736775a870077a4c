/* Scatter a key over the buckets. */
#include <stdint.h>

static inline uint32_t rotate_left(uint32_t x, unsigned n)
{
    return x << (n & 31) | x >> (-n & 31);
}

uint32_t bucket_of(uint32_t key, int8_t twist, uint32_t bits)
{
    uint32_t mixed = rotate_left(key, (unsigned)twist);

    mixed ^= mixed >> 13;
    return bits >= 32 ? mixed : mixed & ((1u << bits) - 1);
}
