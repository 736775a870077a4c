/* Put the bids in order of price. */
#include <stdint.h>

struct bid {
    int16_t price;
    uint16_t bidder;
};

void rank_bids(struct bid *bids, uint8_t count)
{
    for (int end = count - 1; end > 0; end--) {
        for (int i = 0; i < end; i++) {
            if (bids[i].price <= bids[i + 1].price) {
                struct bid lower = bids[i];
                bids[i] = bids[i + 1];
                bids[i + 1] = lower;
            }
        }
    }
}
