/* Stops the clock of a program that is being checked. As in the VMS library, a wait moves it on
   at once. These take the place of the C library's functions, and yield to the program's own. */
#define _DEFAULT_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <sys/select.h>
#include <time.h>

/* A sanitizer has weak definitions of its own, which would be found first. */
#ifdef SANITIZED
#define WEAK
#else
#define WEAK __attribute__((weak))
#endif
#define BILLION 1000000000

static int64_t waited; /* in nanoseconds */

static struct timespec now(void)
{
    const char *start = getenv("VAXEQ_CLOCK_SECONDS");
    struct timespec time = {(start ? atoll(start) : 0) + waited / BILLION, waited % BILLION};
    return time;
}

WEAK time_t time(time_t *result)
{
    if (result)
        *result = now().tv_sec;
    return now().tv_sec;
}

WEAK int clock_gettime(clockid_t clock, struct timespec *result)
{
    (void)clock;
    *result = now();
    return 0;
}

WEAK int timespec_get(struct timespec *result, int base)
{
    *result = now();
    return base;
}

WEAK int gettimeofday(struct timeval *result, void *zone)
{
    (void)zone;
    if (result) {
        result->tv_sec = now().tv_sec;
        result->tv_usec = now().tv_nsec / 1000;
    }
    return 0;
}

WEAK int nanosleep(const struct timespec *time, struct timespec *left)
{
    (void)left;
    waited += (int64_t)time->tv_sec * BILLION + time->tv_nsec;
    return 0;
}

WEAK int usleep(unsigned microseconds)
{
    waited += (int64_t)microseconds * 1000;
    return 0;
}

WEAK unsigned sleep(unsigned seconds)
{
    waited += (int64_t)seconds * BILLION;
    return 0;
}
