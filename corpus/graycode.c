/* Position of the radar turntable: a port that keeps the registers as globals. */
#include <stdint.h>

#define BITS 12
#define TURN (1 << BITS)

extern uint32_t r0, r1;

int32_t angle;
uint32_t turns;

void enc_read(void)
{
    r0 &= TURN - 1;
    for (r1 = r0 >> 1; r1 != 0; r1 >>= 1)
        r0 ^= r1;

    int32_t moved = (int32_t)r0 - angle;
    angle = (int32_t)r0;
    if (moved >= TURN / 2) {
        turns--;
        moved -= TURN;
    } else if (moved < -TURN / 2) {
        turns++;
        moved += TURN;
    }
    r1 = (uint32_t)moved;
}
