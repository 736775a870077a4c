/* Byte position of a record. */

long long record_position(int record, int size, unsigned bias)
{
    return record < 1 ? 0 : (long long)(record - 1) * size + bias;
}
