/* Runs a translated rule module: the records in a file go in, and its nodes come out. */
#define _POSIX_C_SOURCE 200809L
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "vaxrt.h"

enum { MOST_BYTES = 1 << 27 };

vax_code RULES_ENTRY;

static uint8_t records[MOST_BYTES];

static _Noreturn void fail(const char *message, uint32_t number)
{
    fprintf(stderr, message, (unsigned)number);
    _Exit(1);
}

/* RULE$NODE(kind, children, number, length, text) */
void rule_node_entry(void)
{
    static uint64_t written;

    vax_enter(0);
    if (VAX_ARG_COUNT != 5)
        fail("it gave RULE$NODE %u arguments, not 5", VAX_ARG_COUNT);
    uint32_t heading[] = {VAX_ARG(1), VAX_ARG(2), VAX_ARG(3), VAX_ARG(4)};
    written += sizeof heading + heading[3];
    if (written > MOST_BYTES / 4)
        fail("it wrote more than %u bytes of nodes", MOST_BYTES / 4);
    fwrite(heading, sizeof heading, 1, stdout);
    for (uint32_t i = 0; i < heading[3]; i++)
        putchar(VAX_BYTE(VAX_ARG(5) + i));
    vax.r[0] = 1;
    vax_ret();
}

#define ALLOW(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* Earlier rules can put any C in a module. From here on it can reach nothing but its output. */
static void confine(void)
{
    static char buffer[BUFSIZ];
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(write), ALLOW(exit_group), ALLOW(mprotect),
        ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), ALLOW(rt_sigreturn),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};

    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) || prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program))
        fail("this system cannot confine it with seccomp", 0);
}

/* The arguments are the file of records, and the most seconds to take. */
int main(int argc, char **argv)
{
    uint32_t counts[2];
    FILE *input = argc == 3 ? fopen(argv[1], "rb") : NULL;

    if (!input || fread(counts, sizeof counts, 1, input) != 1)
        fail("its records cannot be read", 0);
    if (fread(records, 1, sizeof records, input) == sizeof records)
        fail("the records exceed %u bytes", MOST_BYTES);
    fclose(input);
    rlim_t seconds = (rlim_t)atoi(argv[2]);
    setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds + 1});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    vax_init();
    confine();
    uint32_t status = vax_call(RULES_ENTRY, vax_addr(records), counts[0], counts[1]);
    if (!(status & 1))
        fail("it returned the failure status %u", status);
    /* Exit handlers may make system calls. */
    _Exit(fflush(stdout) != 0);
}
