/* Decode a disk drive's status longword. */

struct drive_status {
    unsigned ready : 1;
    unsigned unit : 3;
    unsigned locked : 1;
    signed offset : 6;
    unsigned cylinder : 10;
    unsigned spare : 11;
};

int drive_position(const struct drive_status *status)
{
    if (!status->ready)
        return -1000;
    return status->cylinder * 32 + status->offset;
}

void drive_select(struct drive_status *status, unsigned unit)
{
    status->unit = unit & 7;
    status->locked = 1;
}
