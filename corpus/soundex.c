/* Sound-alike key for the patient index: a port in ordinary C. */
#include <stdint.h>
#include <string.h>

static const char sounds[26] = "01230120022455012623010202";

uint32_t soundex(const char *name)
{
    char key[4] = { '0', '0', '0', '0' };
    char previous = 0;
    size_t used = 0;

    for (; *name != '\0' && used < sizeof key; name++) {
        int letter = (unsigned char)*name & ~32;
        if (letter < 'A' || letter > 'Z')
            continue;
        char sound = sounds[letter - 'A'];
        if (used == 0)
            key[used++] = (char)letter;
        else if (sound != previous && sound != '0')
            key[used++] = sound;
        previous = sound;
    }

    uint32_t packed = 0;
    if (used > 0)
        memcpy(&packed, key, sizeof packed);
    return packed;
}
