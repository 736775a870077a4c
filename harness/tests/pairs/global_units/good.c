/* Speed as the driver wants to see it. */
#include <stdint.h>

extern uint8_t units;
extern uint16_t wheel_mm;

uint32_t shown_speed(uint16_t turns)
{
    uint32_t metres = (uint32_t)turns * wheel_mm / 1000;

    switch (units) {
    case 1:
        return metres * 60 / 1000;
    case 2:
        return metres * 60 / 1609;
    default:
        return metres;
    }
}
