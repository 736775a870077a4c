/* Check digit of a card number: a port in ordinary C. */
#include <stdbool.h>
#include <stdint.h>

uint32_t checked;

int card_digit(const char *digits, uint8_t count)
{
    bool doubled = true;
    int sum = 0;

    checked++;
    while (count-- > 0) {
        int digit = digits[count] - '0';
        if (digit < 0 || digit > 9)
            return -1;
        sum += doubled ? 2 * digit % 10 + digit / 5 : digit;
        doubled = !doubled;
    }
    return (10 - sum % 10) % 10;
}
