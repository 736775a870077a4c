/* Division that rounds down, with the registers as globals. */

int r0, r1, r2, r3;

void floor_divide(void)
{
    int divisor = r3 & 0xFFFF;

    r0 = r2 / divisor;
    r1 = r2 % divisor;
    if (r1 < 0) {
        r0--;
        r1 += divisor;
    }
}
