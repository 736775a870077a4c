/*
 * Runs entries of a translated module from machine states on standard input, and prints the states
 * they leave. bench.rs writes and reads both. All numbers are hexadecimal.
 */
#define _DEFAULT_SOURCE
#include "vaxrt.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Memory at the same VAX addresses as on the interpreter. */
enum { MEMORY = 0x10000, MEMORY_SIZE = 0x30000, CHUNK = 256, SECONDS = 10 };

extern vax_code *const entries[];

static uint8_t before[MEMORY_SIZE];
static sigjmp_buf ended;
static const char *exception;
static uint32_t called, landing;

static uint32_t number(void)
{
    unsigned value;
    if (scanf("%x", &value) != 1)
        exit(0);
    return value;
}

static void on_exception(enum vax_exception kind)
{
    exception = vax_exception_name(kind);
    bool is_trap = kind == VAX_INTEGER_OVERFLOW || kind == VAX_INTEGER_DIVIDE_BY_ZERO ||
                   kind == VAX_DECIMAL_OVERFLOW || kind == VAX_SUBSCRIPT_RANGE;
    if (called || !is_trap)
        siglongjmp(ended, 1);
}

static void on_signal(int signal_number)
{
    exception = signal_number == SIGALRM ? "hang" : "crash";
    siglongjmp(ended, 1);
}

/* Stands for whatever code is at the address to which an instruction passes control. */
static void landed(void)
{
    vax.r[VAX_PC] = landing;
    if (vax.linkage >= VAX_BY_CALLS) {
        vax_enter(VAX_WORD(landing));
        vax.r[VAX_PC] = landing + 2;
    }
    siglongjmp(ended, 1);
}

static void read_state(void)
{
    vax_reset();
    for (int i = 0; i < 16; i++)
        vax.r[i] = number();
    vax.psw = number();
    memset(before, 0, sizeof before);
    for (uint32_t count = number(); count > 0; count--) {
        uint32_t address = number();
        before[address - MEMORY] = (uint8_t)number();
    }
    memcpy(vax_ptr(MEMORY), before, sizeof before);
}

static void print_state(void)
{
    const uint8_t *after = vax_ptr(MEMORY);
    printf("%s", exception);
    for (int i = 0; i < 16; i++)
        printf(" %x", vax.r[i]);
    printf(" %x", vax.psw);
    for (unsigned chunk = 0; chunk < MEMORY_SIZE; chunk += CHUNK) {
        if (memcmp(before + chunk, after + chunk, CHUNK) == 0)
            continue;
        for (unsigned at = chunk; at < chunk + CHUNK; at++)
            if (before[at] != after[at])
                printf(" %x %x", MEMORY + at, after[at]);
    }
    putchar('\n');
}

static void run(vax_code *entry)
{
    exception = "none";
    alarm(SECONDS);
    if (sigsetjmp(ended, 1) != 0)
        return;
    if (called) {
        vax_callg(entry, vax.r[VAX_AP]);
    } else {
        vax.linkage = VAX_BY_JSB;
        entry();
    }
}

int main(void)
{
    vax_init();
    void *wanted = vax_ptr(MEMORY);
    if (mmap(wanted, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != wanted) {
        fputs("cannot map memory at low VAX addresses\n", stderr);
        return 1;
    }
    vax_on_exception = on_exception;
    const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGALRM };
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        signal(signals[i], on_signal);

    for (;;) {
        vax_code *entry = entries[number()];
        called = number();
        landing = number();
        if (landing)
            vax_add_labels(&(struct vax_label){ vax_ptr(landing), landed }, 1);
        read_state();
        run(entry);
        print_state();
    }
}
