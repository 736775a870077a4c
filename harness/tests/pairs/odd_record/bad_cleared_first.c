/* Stamp a time card record. */
#include <stdint.h>

#pragma pack(push, 1)
struct crd {
    uint8_t crd$b_shift;
    uint32_t crd$l_in;
    uint32_t crd$l_out;
    uint16_t crd$w_minutes;
};
#pragma pack(pop)

#define CRD$K_LENGTH sizeof(struct crd)

int card_punch(struct crd *card, uint32_t now)
{
    if (card->crd$l_in == 0) {
        card->crd$l_in = now;
        card->crd$b_shift++;
        return 1;
    }
    card->crd$l_out = now;
    card->crd$l_in = 0;
    card->crd$w_minutes += now - card->crd$l_in;
    return 2;
}
