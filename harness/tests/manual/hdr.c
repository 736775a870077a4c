#include <stdint.h>

struct {
    char tag[3];
    int16_t count;
    int32_t key;
    int16_t sum;
} hdr = {"HDR"};
