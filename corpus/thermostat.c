/* Switch the boiler, with hysteresis: a port in ordinary C. */
#include <stdint.h>

#define BAND 5
#define REST 3

extern void relay_set(uint32_t zone_number, uint32_t closed);

struct zone {
    uint16_t number;
    int16_t wanted;
    uint32_t starts;
    uint8_t burning;
    uint8_t resting;
    uint8_t spare[2];
};

struct zone zone = { .number = 1, .wanted = 195 };

#define ZONE_LEN sizeof zone

static void set_burner(uint8_t burning)
{
    zone.burning = burning;
    relay_set(zone.number, burning);
}

int htg_poll(int16_t temperature)
{
    int excess = temperature - zone.wanted;

    if (zone.burning) {
        if (excess >= BAND) {
            zone.resting = REST;
            set_burner(0);
        }
    } else if (zone.resting > 0) {
        zone.resting--;
    } else if (excess <= -BAND) {
        zone.starts++;
        set_burner(1);
    }
    return zone.burning;
}
