/* Load from the bridge's converter. */

int gauge_load(short counts, unsigned range, float *load)
{
    static const float scale[] = { 1.0f, 10.0f, 100.0f };

    if (range > 2)
        return 0;
    *load = counts / 16.0f * scale[range] * 9.81f;
    return 1;
}
