/* Count journeys between stations. */
#include <limits.h>

#define STATIONS 5

unsigned short trips[STATIONS][STATIONS];

int trip_add(int from, int to, unsigned short people)
{
    if (from < 0 || from >= STATIONS || to < 0 || to >= STATIONS)
        return -1;

    int count = trips[from][to] + people;
    trips[from][to] = count > USHRT_MAX ? USHRT_MAX : count;

    int total = 0;
    for (int i = 0; i < STATIONS; i++)
        total += trips[from][i];
    return total;
}
