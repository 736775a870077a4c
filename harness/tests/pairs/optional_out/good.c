/* Break seconds into parts that the caller may not want. */
#include <stdint.h>

uint32_t split_time(uint32_t time, uint8_t *minutes, uint8_t *seconds, const uint8_t *day_length)
{
    if (seconds)
        *seconds = time % 60;
    if (minutes)
        *minutes = time / 60 % 60;

    uint32_t hours = time / 3600;
    uint32_t day = day_length ? *day_length : 24;
    return day ? hours % day : hours;
}
