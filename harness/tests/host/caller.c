/* Calls library.mar as a host program would. With an argument, it makes that call go wrong. */
#define _DEFAULT_SOURCE
#include <assert.h>
#include <float.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "library.h"

extern int32_t total;

enum { PAGE = 65536 };

static void overlapping_buffers(void)
{
    char text[] = "abcdefgh";
    move_host(text, text + 2, 5);
    assert(strcmp(text, "ababcdeh") == 0);
    smear_host(text, text + 1, 6);
    assert(strcmp(text, "aaaaaaah") == 0);
    assert(is_same_host(text, text) == 1 && is_same_host(text, text + 1) == 0);
    blank_host(text + 1, text + 4);
    assert(strcmp(text, "a   aaah") == 0);

    total = 3;
    add_twice_host(&total);
    assert(total == 12);
}

static void variable_lengths(void)
{
    for (int32_t count = 0; count <= 1000000; count = count * 9 + 1) {
        int32_t *numbers = malloc((size_t)count * sizeof *numbers);
        for (int32_t i = 0; i < count; i++)
            numbers[i] = 2;
        assert(sum_host(numbers, count) == 2 * count);
        free(numbers);
    }
    int16_t table[5] = {0};
    bump_host(table + 2, -2);
    bump_host(table + 2, 2);
    assert(memcmp(table, (int16_t[]){1, 0, 0, 0, 1}, sizeof table) == 0);
}

/* A read-only page, between two that cannot be touched. */
static void protected_memory(void)
{
    char *pages = mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *page = pages + PAGE;
    mprotect(page, PAGE, PROT_READ | PROT_WRITE);
    char *text = strcpy(page + PAGE - 4, "ABC");
    mprotect(page, PAGE, PROT_READ);
    upcase_host(text);
    assert(sum_host(text, 1) == 0x434241);
    assert(sum_host(text, 2000000) == -1);
    assert(sum_host(page + PAGE, 0) == 0);
    munmap(pages, 3 * PAGE);
}

static void text_and_pointers(void)
{
    char text[] = "one, two";
    upcase_host(text);
    assert(strcmp(text, "ONE, TWO") == 0);
    assert(find_host(text, 8, ',') == text + 3 && find_host(text, 3, ',') == NULL);
    assert(strcmp(greeting_host(), "hello") == 0);

    struct vax_descriptor rest = {text + 4, 4, false}, joined = {.is_dynamic = true};
    skip_host(&rest);
    assert(rest.pointer == text + 5 && rest.length == 3);
    append_host(&joined, VAX_STRING("and "));
    append_host(&joined, &rest);
    append_host(&joined, &joined);
    assert(joined.length == 14 && memcmp(joined.pointer, "and TWOand TWO", 14) == 0);
    release_host(&joined);
    assert(joined.pointer == NULL);

    static int32_t resident = 5;
    keep_host(&resident);
    resident++;
    assert(fetch_host() == 6);
}

static void omitted_arguments(void)
{
    int32_t factor = 3, result = 0;
    assert(options_host(5, NULL, NULL) == 5 && options_host(5, &factor, NULL) == 15);
    assert(options_host(5, NULL, &result) == 5 && result == 5);
}

static void floating_point(void)
{
    static const float x[] = {1, 2, 3};
    float y[] = {10, 20, 30, NAN};
    axpy_host(x, y, 3, 0.5f);
    assert(y[0] == 10.5f && y[1] == 21 && y[2] == 31.5f && isnan(y[3]));
    axpy_host(y, y + 1, 2, 2);
    assert(y[0] == 10.5f && y[1] == 42 && y[2] == 115.5f);
    assert(mean_host(0.1, -1e10) == (double)((0.1L - 1e10L) / 2));

    static const double same[] = {0, -1, 1.0 / 3, DBL_MAX / 2, DBL_MIN, DBL_MIN / 4};
    for (size_t i = 0; i < sizeof same / sizeof *same; i++)
        assert(same_g_host(&same[i]) == same[i]);
    assert(vax_from_ieee(VAX_F_FLOATING, -1.5) == 0xC0C0 && vax_from_ieee(VAX_D_FLOATING, 1e-40) == 0);
    assert(isnan(vax_to_ieee(VAX_F_FLOATING, vax_from_ieee(VAX_F_FLOATING, FLT_MAX))));

    struct { int32_t before; float value; int32_t after; } reading = {1, 1.25f, 2};
    float copy = INFINITY;
    doubled_host(&reading, &copy);
    assert(reading.before == 2 && reading.value == 2.5f && reading.after == 3 && copy == 2.5f);
    assert(product_host(-100000, 100000) == -10000000000);
}

static void subroutine(void)
{
    char text[] = {'4', '2', 'x'};
    assert(digits_host(3, text) == 2 && vax_host_pointer(vax_register(3)) == text + 2);
    assert((vax_condition_codes() & VAX_Z) == 0);
    assert(digits_host(2, text) == 2 && (vax_condition_codes() & VAX_Z));
}

static void *many_calls(void *unused)
{
    for (int32_t i = 0; i < 2000; i++)
        assert(sum_host((int32_t[]){i, i}, 2) == 2 * i);
    return unused;
}

static void go_wrong(const char *how)
{
    int32_t local[2] = {0};
    if (strcmp(how, "divide") == 0)
        divide_host(1, 0);
    if (strcmp(how, "overrun") == 0)
        overrun_host(local);
    if (strcmp(how, "keep") == 0)
        keep_host(local);
    if (strcmp(how, "long") == 0)
        skip_host(VAX_DESCRIPTOR(local, 65536));
    if (strcmp(how, "nan") == 0)
        same_g_host(&(double){NAN});
}

int main(int argc, char **argv)
{
    say_goodbye_host();
    if (argc > 1)
        go_wrong(argv[1]);
    overlapping_buffers();
    variable_lengths();
    protected_memory();
    text_and_pointers();
    omitted_arguments();
    floating_point();
    subroutine();
    assert(safe_divide_host(6, 2) == 3 && safe_divide_host(1, 0) == 1156);
    pthread_t other;
    pthread_create(&other, NULL, many_calls, NULL);
    many_calls(NULL);
    pthread_join(other, NULL);
    puts("passed");
    return 0;
}
