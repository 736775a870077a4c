/* Value of a reading from any kind of sensor. */
#include <stdint.h>

enum kind { COUNTER = 1, BRIDGE, SERIAL };

struct rdg {
    uint8_t kind;
    uint8_t scale;
    uint16_t spare;
    union {
        uint32_t count;
        struct {
            int16_t plus, minus;
        };
        uint8_t digits[4];
    };
};

uint32_t reading_value(const struct rdg *reading)
{
    uint32_t value = 0;

    if (reading->kind == COUNTER)
        value = reading->count;
    else if (reading->kind == BRIDGE)
        value = (uint32_t)(int16_t)(reading->plus - reading->minus);
    else if (reading->kind == SERIAL)
        value = reading->digits[0] << 8 | reading->digits[1];
    return value << (reading->scale & 7);
}
