/* Numbers for the queue at the counter. */

int next_ticket(char *series)
{
    static int serial = 90;
    char letter = 'X';

    if (++serial > 99) {
        serial = 1;
        letter = letter == 'X' ? 'Y' : 'X';
    }
    *series = letter;
    return serial;
}
