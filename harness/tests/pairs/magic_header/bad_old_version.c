/* Is this block the start of one of our archives? */
#include <string.h>

static unsigned word_at(const unsigned char *bytes)
{
    return bytes[0] | bytes[1] << 8;
}

int header_blocks(const void *block)
{
    const unsigned char *header = block;

    if (memcmp(header, "ARC1", 4) != 0)
        return 0;
    unsigned version = word_at(header + 4);
    if (version > 0x0203)
        return -1;
    if (memcmp(header + 8, "SCRATCH ", 8) == 0)
        return 0;
    return (int)word_at(header + 6);
}
