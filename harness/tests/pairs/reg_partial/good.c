/* Take the next character of the card image, as a line-by-line translator writes it. */
#include <stdint.h>

extern uint32_t r0, r4, r5;

#define SET_BYTE(r, v) ((r) = ((r) & 0xFFFFFF00u) | (uint8_t)(v))
#define SET_WORD(r, v) ((r) = ((r) & 0xFFFF0000u) | (uint16_t)(v))

static uint32_t column = 0;
static char card[8] = { 'J', 'O', 'B', ' ', '4', '2', ',', 'X' };

void next_character(void)
{
    r0 = column;
    if ((int32_t)r0 < 8) goto l10;
    r0 = 0;
    goto l30;
l10:
    SET_BYTE(r4, card[r0]);
    if ((uint8_t)r4 != ',') goto l20;
    SET_WORD(r5, r5 + 1);
l20:
    r0++;
l30:
    column = r0;
}
