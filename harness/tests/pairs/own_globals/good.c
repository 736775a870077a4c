/* Decide whether a reading should sound the horn. */

int high_limit = 800;
int inhibit;
unsigned missed;

int alarm_test(int reading)
{
    if (reading <= high_limit)
        return 0;
    if (inhibit & 1) {
        missed++;
        return 0;
    }
    return 1;
}
