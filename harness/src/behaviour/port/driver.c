/* The child process that runs the C under check. It knows nothing of the case: it runs scripts
 * that the checker leaves in shared memory. protocol.rs describes them and defines the constants.
 *
 * The first process only forks workers, so a worker that crashes is replaced by one with the
 * same addresses and untouched data. Standard input is the socket to the checker, and standard
 * output the shared memory. System calls go by number, because the C under check may define
 * `read` or have it replaced by a stub. */
#define _GNU_SOURCE
#include "driver.h"
#include "protocol.h"
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

/* Room after the initialised data under check, in which an overrun shows. */
__asm__(".pushsection .data\n.skip 64\n.popsection");

/* A static array, so that it lies in the address window of translated code. */
_Alignas(65536) uint64_t vaxeq_area[AREA_BYTES / 8];
#define HEADER vaxeq_area
#define REPLY_STARTS (vaxeq_area + HEADER_REPLY_STARTS)
#define SCRIPT (vaxeq_area + SCRIPT_AT / 8)
#define REPLIES (vaxeq_area + REPLIES_AT / 8)
#define WORDS(bytes) (((bytes) + 7) / 8)
#define AT(address) ((unsigned char *)(uintptr_t)(address))

/* Kept apart from the data under check, out of the way of its overruns. */
static _Thread_local struct {
    uint64_t *reply;
    const uint64_t *expected; /* the next external call that the original made */
    const uint64_t *arguments; /* of the external call, or the results of the last call */
    uint64_t count, results[MOST_RESULTS];
    uintptr_t targets[MOST_TARGETS];
    uintptr_t base, to_pristine;
    unsigned ended;
    volatile unsigned ticks;
    sigjmp_buf abandon;
} driver;

static _Noreturn void leave(int status)
{
    for (;;)
        syscall(SYS_exit_group, status);
}

/* Not memcpy or memcmp here: a sanitizer would stop them at the padding between objects. */
static void copy(void *to, const void *from, uint64_t length)
{
    unsigned char *out = to;
    const unsigned char *in = from;
    for (; length >= 8; length -= 8, in += 8, out += 8) {
        memcpy(out, in, 8);
        __asm__ volatile("" : "+r"(out));
    }
    for (; length > 0; length--) {
        *out++ = *in++;
        __asm__ volatile("" : "+r"(out));
    }
}

static void put(uint64_t word)
{
    *driver.reply++ = word;
}

static void put_bytes(const void *from, uint64_t length)
{
    if (driver.reply + WORDS(length) + SPARE_REPLY_BYTES / 8 > REPLIES + REPLY_BYTES / 8)
        leave(EXIT_FULL);
    put(length);
    copy(driver.reply, from, length);
    driver.reply += WORDS(length);
}

static int changed(const unsigned char *now, uint64_t length)
{
    const unsigned char *was = AT((uintptr_t)now + driver.to_pristine);
    uint64_t bits = 0, at = 0, a, b;
    for (; at + 8 <= length; at += 8) {
        memcpy(&a, now + at, 8);
        memcpy(&b, was + at, 8);
        bits |= a ^ b;
    }
    for (; at < length; at++)
        bits |= now[at] ^ was[at];
    return bits != 0;
}

static void restore(unsigned char *now, uint64_t length)
{
    if (changed(now, length))
        copy(now, AT((uintptr_t)now + driver.to_pristine), length);
}

/* Reports each changed piece as it is and as it was, and undoes the change. */
static void collect(unsigned char *now, uint64_t length)
{
    if (!changed(now, length))
        return;
    for (uint64_t at = 0; at < length; at += PIECE_BYTES) {
        uint64_t size = length - at < PIECE_BYTES ? length - at : PIECE_BYTES;
        if (changed(now + at, size)) {
            put(REPLY_CHANGE);
            put((uintptr_t)(now + at));
            put_bytes(now + at, size);
            restore(now + at, size);
            put_bytes(now + at, size);
        }
    }
}

/* Leaves a known pattern where the callee's locals will be, so that reading one unset repeats. */
static __attribute__((noinline)) void scribble_stack(void)
{
    unsigned char locals[512];
    memset(locals, 0xA5, sizeof locals);
    __asm__ volatile("" : : "r"(locals) : "memory");
}

static __attribute__((noinline)) void call(uint64_t thunk, uint64_t function, const uint64_t *in)
{
    driver.count = 0;
    if (driver.ended || sigsetjmp(driver.abandon, 0))
        return;
    scribble_stack();
    driver.count = vaxeq_thunks[thunk]((uintptr_t)function, in, driver.results);
    driver.arguments = driver.results;
    put(REPLY_RETURNED);
    put_bytes(driver.results, driver.count * 8);
}

static _Noreturn void abandon(void)
{
    driver.ended = 1;
    driver.count = 0;
    siglongjmp(driver.abandon, 1);
}

struct capture {
    uint64_t target, parent, offset, width, length, lowest, highest, number;
};

/* Finds and records what an argument, or a pointer in memory or in an earlier target, points at. */
static void capture(const struct capture *op)
{
    uint64_t pointer = 0;
    if (op->parent == IN_ARGUMENTS)
        pointer = op->offset < driver.count ? driver.arguments[op->offset] : 0;
    else if (op->parent == IN_MEMORY)
        copy(&pointer, AT(op->offset), op->width);
    else if (driver.targets[op->parent])
        copy(&pointer, AT(driver.targets[op->parent] + op->offset), op->width);
    int follow = op->lowest <= pointer && pointer <= op->highest && (uint32_t)pointer != op->number;
    driver.targets[op->target] = follow ? driver.base + (uintptr_t)pointer : 0;
    put(REPLY_READ);
    put_bytes(AT(driver.targets[op->target]), follow ? op->length : 0);
}

static const uint64_t *run(const uint64_t *op)
{
    for (;;) {
        switch (*op++) {
        case OP_TRIAL:
            HEADER[HEADER_TRIAL] = op[0];
            REPLY_STARTS[op[0]] = (uint64_t)(driver.reply - REPLIES);
            driver.expected = op + 2;
            driver.ended = driver.ticks = 0;
            op += 2 + op[1];
            break;
        case OP_CALL:
            call(op[0], op[1], op + 3);
            op += 3 + op[2];
            break;
        case OP_POKE:
            copy(AT(op[0]), op + 2, op[1]);
            op += 2 + WORDS(op[1]);
            break;
        case OP_PEEK:
            put(REPLY_READ);
            put_bytes(AT(op[0]), op[1]);
            op += 2;
            break;
        case OP_RESTORE:
            restore(AT(op[0]), op[1]);
            op += 2;
            break;
        case OP_COLLECT:
            collect(AT(op[0]), op[1]);
            op += 2;
            break;
        case OP_CAPTURE:
            capture((const struct capture *)op);
            op += sizeof(struct capture) / 8;
            break;
        case OP_FILL:
            if (driver.targets[op[0]])
                copy(AT(driver.targets[op[0]] + op[1]), op + 3, op[2]);
            op += 3 + WORDS(op[2]);
            break;
        case OP_ABANDON:
            abandon();
        default:
            return op;
        }
    }
}

static void put_handlers(void)
{
    uint64_t handlers[MOST_HANDLERS];
    int count = vaxeq_handlers(handlers, MOST_HANDLERS);
    if (count >= 0) {
        put(REPLY_READ);
        put_bytes(handlers, 8 * (uint64_t)count);
    }
}

const uint64_t *vaxeq_stub(unsigned stub, unsigned count, const uint64_t *words)
{
    const uint64_t *expected = driver.expected;
    put(REPLY_STUB);
    put(stub);
    put_bytes(words, count * 8);
    put_handlers();
    if (expected[0] != stub)
        abandon();
    driver.arguments = words;
    driver.count = count;
    driver.expected = run(expected + 3);
    return expected + 1;
}

void vaxeq_trap(const char *name)
{
    put(REPLY_TRAP);
    put_bytes(name, strlen(name));
    put_handlers();
    abandon();
}

static void tick(int signal)
{
    (void)signal;
    if (HEADER[HEADER_TRIAL] != NO_TRIAL && ++driver.ticks > HEADER[HEADER_TICKS])
        leave(EXIT_HUNG);
}

static int receive(void)
{
    char command;
    return syscall(SYS_read, 0, &command, 1) == 1 ? command : 0;
}

static void send_back(char answer)
{
    syscall(SYS_write, 0, &answer, 1);
}

static _Noreturn void work(void)
{
    /* Processor time, so that a busy machine does not look like a hang. */
    struct itimerval timer = { { 0, TICK_MICROSECONDS }, { 0, TICK_MICROSECONDS } };
    struct sigaction action = { .sa_handler = tick, .sa_flags = SA_RESTART };
    sigaction(SIGPROF, &action, NULL);
    setitimer(ITIMER_PROF, &timer, NULL);
    /* A capture may read past a local that stands for a longer object of the original's. */
    unsigned char headroom[8192];
    __asm__ volatile("" : : "r"(headroom) : "memory");
    do {
        driver.reply = REPLIES;
        run(SCRIPT);
        HEADER[HEADER_TRIAL] = NO_TRIAL;
        send_back(ANSWER_DONE);
    } while (receive() == COMMAND_RUN);
    leave(0);
}

/* The script lists the writable data: a count, then an address and a length for each range. */
static void keep_pristine(const uint64_t *count)
{
    const uint64_t *first = count + 1, *end = first + 2 * *count;
    if (first == end)
        return;
    void *kept = mmap(NULL, end[-2] + end[-1] - first[0], PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (kept == MAP_FAILED)
        leave(1);
    driver.to_pristine = (uintptr_t)kept - (uintptr_t)first[0];
    for (const uint64_t *range = first; range < end; range += 2)
        copy(AT((uintptr_t)range[0] + driver.to_pristine), AT(range[0]), range[1]);
}

static void limit(int resource, uint64_t most)
{
    struct rlimit bounds = { (rlim_t)most, (rlim_t)most };
    setrlimit(resource, &bounds);
}

int main(void)
{
    if (mmap(vaxeq_area, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, 1, 0) == MAP_FAILED)
        return 1;
    syscall(SYS_dup3, 2, 1, 0);
    driver.base = vaxeq_start();
    HEADER[HEADER_AREA] = (uintptr_t)vaxeq_area;
    HEADER[HEADER_BASE] = driver.base;
    send_back(ANSWER_DONE);
    if (!receive())
        return 0;
    keep_pristine(SCRIPT);
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_FSIZE, 1 << 20);
    if (HEADER[HEADER_MEMORY])
        limit(RLIMIT_DATA, HEADER[HEADER_MEMORY]);
    send_back(ANSWER_DONE);
    while (receive()) {
        int status = 0;
        pid_t worker = fork();
        if (worker == 0)
            work();
        if (worker < 0 || syscall(SYS_wait4, worker, &status, 0, NULL) < 0)
            return 1;
        HEADER[HEADER_STATUS] = (unsigned)status;
        send_back(ANSWER_DIED);
    }
    leave(0);
}
