/* The HOST$ procedures on a POSIX host, and the way from an exception to the library's handlers. */
#define _DEFAULT_SOURCE
#define _FILE_OFFSET_BITS 64
#include "vaxhost.h"
#include "vaxretry.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

vax_code lib__raise_entry, sys_exit_entry;

/* The VAX addresses at which the heap is sought, above those of the statics. */
#define HEAP_START 0x3F000000u
#define HEAP_END 0x7F000000u
#define HEAP_STEP 0x10000u

#define MOST_HANDLES 2048
#define LONGEST_PATH 4096
#define ATTRIBUTE "user.vaxeq.records"
/* From 17 November 1858 to 1970. */
#define EPOCH_SECONDS 3506716800

/* By handle, which is the file descriptor: the stream that buffers what is written. */
static FILE *files[MOST_HANDLES];

/* ---- Arguments and results ---- */

static int32_t failure(void)
{
    switch (errno) {
    case ENOENT: case ENOTDIR: return -1;
    case EACCES: case EPERM: case EROFS: return -2;
    case EEXIST: return -3;
    case ENOSPC: case EDQUOT: return -4;
    default: return -5;
    }
}

static int32_t checked(int64_t result) { return result < 0 ? failure() : (int32_t)result; }

/* The buffer that starts at an argument, as a C string. One that is too long names nothing. */
static char *text(char out[LONGEST_PATH], int number)
{
    uint32_t length = VAX_ARG(number) < LONGEST_PATH ? VAX_ARG(number) : 0;
    memcpy(out, vax_ptr(VAX_ARG(number + 1)), length);
    out[length] = '\0';
    return out;
}

/* Adds to a buffer what fits after `used` bytes, and gives the length with all of it. */
static uint32_t give(int number, uint32_t used, const char *bytes, size_t length)
{
    uint32_t room = used < VAX_ARG(number) ? VAX_ARG(number) - used : 0;
    memcpy(vax_ptr(VAX_ARG(number + 1) + used), bytes, length < room ? length : room);
    return used + (uint32_t)length;
}

/* The descriptor of a handle, with all that has been written in it; or -1. */
static int flushed(uint32_t handle)
{
    return handle < MOST_HANDLES && files[handle] && fflush(files[handle]) == 0 ? (int)handle : -1;
}

/* ---- Files ---- */

static int32_t host_open(void)
{
    static const int modes[] = {O_RDONLY, O_RDWR, O_RDWR | O_CREAT | O_EXCL};
    char path[LONGEST_PATH];
    int handle = open(text(path, 1), modes[VAX_ARG(3) % 3], 0666);
    if (handle < 0)
        return failure();
    if (handle >= MOST_HANDLES || !(files[handle] = fdopen(handle, VAX_ARG(3) ? "w" : "r"))) {
        close(handle);
        return -5;
    }
    return handle;
}

static int32_t host_close(void)
{
    FILE *file = files[VAX_ARG(1)];
    files[VAX_ARG(1)] = NULL;
    return checked(fclose(file));
}

static int32_t host_read(void)
{
    uint32_t handle = VAX_ARG(1);
    if (handle == 0)
        fflush(stdout);
    return checked(read(handle == 0 ? 0 : flushed(handle), vax_ptr(VAX_ARG(3)), VAX_ARG(2)));
}

static int32_t host_write(void)
{
    FILE *file = files[VAX_ARG(1)];
    if (file == stderr)
        fflush(stdout);
    if (fwrite_unlocked(vax_ptr(VAX_ARG(3)), 1, VAX_ARG(2), file) < VAX_ARG(2))
        return failure();
    return VAX_ARG(4) && putc_unlocked('\n', file) == EOF ? failure() : 0;
}

static int32_t host_seek(void)
{
    int handle = flushed(VAX_ARG(1));
    int32_t offset = (int32_t)VAX_ARG(2);
    off_t before = lseek(handle, 0, SEEK_CUR);
    off_t reached = offset < 0 ? lseek(handle, 0, SEEK_END) : lseek(handle, offset, SEEK_SET);
    if (reached <= INT32_MAX)
        return checked(reached);
    lseek(handle, before, SEEK_SET);
    return -5;
}

static int32_t host_truncate(void) { return checked(ftruncate(flushed(VAX_ARG(1)), VAX_ARG(2))); }

static int32_t host_attributes(void)
{
    int handle = flushed(VAX_ARG(1));
    if (VAX_ARG(4))
        return checked(fsetxattr(handle, ATTRIBUTE, vax_ptr(VAX_ARG(3)), VAX_ARG(2), 0));
    return checked(fgetxattr(handle, ATTRIBUTE, vax_ptr(VAX_ARG(3)), VAX_ARG(2)));
}

static int32_t host_rename(void)
{
    char from[LONGEST_PATH], to[LONGEST_PATH];
    return checked(rename(text(from, 1), text(to, 3)));
}

static int32_t host_remove(void)
{
    char path[LONGEST_PATH];
    return checked(unlink(text(path, 1)));
}

static int is_listed(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int32_t host_list(void)
{
    char path[LONGEST_PATH];
    const char *folder = VAX_ARG(1) ? text(path, 1) : ".";
    struct dirent **entries;
    int count = scandir(folder, &entries, is_listed, by_name);
    if (count < 0)
        return failure();
    int parent = open(folder, O_RDONLY);
    uint32_t used = 0;
    for (int i = 0; i < count; i++) {
        struct stat found;
        bool is_folder = fstatat(parent, entries[i]->d_name, &found, 0) == 0 && S_ISDIR(found.st_mode);
        used = give(3, used, entries[i]->d_name, strlen(entries[i]->d_name));
        used = is_folder ? give(3, used, "/", 2) : give(3, used, "", 1);
        free(entries[i]);
    }
    free(entries);
    close(parent);
    return (int32_t)used;
}

/* ---- The process ---- */

static int32_t host_variable(void)
{
    char name[LONGEST_PATH];
    const char *value = getenv(text(name, 1));
    return value ? (int32_t)give(3, 0, value, strlen(value)) : -1;
}

static int32_t host_arguments(void)
{
    uint32_t used = 0;
    for (char **word = vax_command_line; word && *word; word++)
        used = give(1, give(1, used, " ", word != vax_command_line), *word, strlen(*word));
    return (int32_t)used;
}

static int32_t host_clock(void)
{
    struct stat file;
    struct tm local;
    if (VAX_ARG(2) == UINT32_MAX)
        clock_gettime(CLOCK_REALTIME, &file.st_mtim);
    else if (fstat(flushed(VAX_ARG(2)), &file) < 0)
        return failure();
    localtime_r(&file.st_mtim.tv_sec, &local);
    int64_t seconds = (int64_t)file.st_mtim.tv_sec + local.tm_gmtoff + EPOCH_SECONDS;
    VAX_QUAD(VAX_ARG(1)) = (uint64_t)(seconds * 10000000 + file.st_mtim.tv_nsec / 100);
    return 0;
}

static int32_t host_terminal(void)
{
    static struct termios by_line;
    static int is_typed = -1;
    if (is_typed < 0)
        is_typed = tcgetattr(0, &by_line) == 0;
    if (is_typed && VAX_ARG(1) != 0) {
        struct termios settings = by_line;
        if (VAX_ARG(1) == 1) {
            settings.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
            settings.c_cc[VMIN] = 1;
        }
        tcsetattr(0, TCSANOW, &settings);
    }
    return is_typed;
}

static int32_t host_wait(void)
{
    fflush(stdout);
    return poll(&(struct pollfd){.fd = 0, .events = POLLIN}, VAX_ARG(2) != 0, (int)VAX_ARG(1)) > 0;
}

/* The host's own heap may lie in the window too, so a place that is taken is passed over. */
static int32_t host_memory(void)
{
    static uint32_t next = HEAP_START;
    uint32_t size = (VAX_ARG(1) + HEAP_STEP - 1) & ~(HEAP_STEP - 1);
    for (uint32_t at = next; at < HEAP_END && size <= HEAP_END - at; at += 256 * HEAP_STEP) {
        void *wanted = (void *)((uintptr_t)vax_ptr(at) & ~(uintptr_t)(HEAP_STEP - 1));
        void *given = mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (given == wanted) {
            next = at + size;
            return (int32_t)vax_addr(given);
        }
        if (given != MAP_FAILED)
            munmap(given, size);
    }
    return 0;
}

static int32_t host_exit(void)
{
    if (fflush(NULL) != 0) {
        perror("cannot write the program's output");
        exit(2);
    }
    exit(VAX_ARG(1) & 1 ? 0 : 1);
}

#define ENTRY(name) \
    void name##_entry(void) { vax_enter(0); vax.r[0] = (uint32_t)name(); vax_ret(); }

ENTRY(host_open) ENTRY(host_close) ENTRY(host_read) ENTRY(host_write) ENTRY(host_seek)
ENTRY(host_truncate) ENTRY(host_attributes) ENTRY(host_rename) ENTRY(host_remove) ENTRY(host_list)
ENTRY(host_variable) ENTRY(host_arguments) ENTRY(host_clock) ENTRY(host_terminal) ENTRY(host_wait)
ENTRY(host_memory) ENTRY(host_exit)

/* ---- Conditions ---- */

#define USER_MODE 0x03C00000u
/* Below SP may be what the compiler has pushed without yet saying so. */
#define UNSETTLED 0x1000u
#define LOWEST_ADDRESS 0x200u
#define WRITE_REASON 4u

static const uint16_t conditions[] = {
    [VAX_INTEGER_OVERFLOW] = 1148,        /* SS$_INTOVF */
    [VAX_INTEGER_DIVIDE_BY_ZERO] = 1156,  /* SS$_INTDIV */
    [VAX_DECIMAL_OVERFLOW] = 1188,        /* SS$_DECOVF */
    [VAX_DECIMAL_DIVIDE_BY_ZERO] = 1172,  /* SS$_FLTDIV */
    [VAX_SUBSCRIPT_RANGE] = 1196,         /* SS$_SUBRNG */
    [VAX_FLOATING_OVERFLOW] = 1204,       /* SS$_FLTOVF_F */
    [VAX_FLOATING_UNDERFLOW] = 1220,      /* SS$_FLTUND_F */
    [VAX_FLOATING_DIVIDE_BY_ZERO] = 1212, /* SS$_FLTDIV_F */
    [VAX_RESERVED_OPERAND] = 1108,        /* SS$_ROPRAND */
    [VAX_RESERVED_ADDRESSING_MODE] = 1100, /* SS$_RADRMOD */
    [VAX_PRIVILEGED_INSTRUCTION] = 1084,  /* SS$_OPCDEC */
    [VAX_CUSTOMER_INSTRUCTION] = 1076,    /* SS$_OPCCUS */
    [VAX_BREAKPOINT] = 1044,              /* SS$_BREAK */
    [VAX_TRACE] = 1124,                   /* SS$_TBIT */
    [VAX_CHANGE_MODE] = 1060,             /* SS$_CMODUSER */
    [VAX_ACCESS_VIOLATION] = 12,          /* SS$_ACCVIO */
};

/* Gives the signal array's PC. C has none to report, so it is zero unless a handler changes it. */
static uint32_t call_handlers(enum vax_exception exception)
{
    uint32_t stack = vax.r[VAX_SP], psw = vax.psw;
    uint32_t end = vax.r[VAX_SP] -= UNSETTLED;
    vax_push(USER_MODE | psw);
    vax_push(0);
    if (exception == VAX_ACCESS_VIOLATION) {
        vax_push(vax_fault_address);
        vax_push(vax_fault_is_write ? WRITE_REASON : 0);
    }
    if (exception == VAX_CHANGE_MODE)
        vax_push(0);
    vax_push(conditions[exception]);
    vax_push((end - vax.r[VAX_SP]) / 4);
    vax_call(lib__raise_entry, vax.r[VAX_SP], vax.r[VAX_FP], 0);
    vax.r[VAX_SP] = stack;
    vax.psw = psw;
    return VAX_LONG(end - 8);
}

/* A fault backs up to the start of its instruction. The handlers make attempts of their own. */
static void signal_exception(enum vax_exception exception)
{
    struct vax_attempt interrupted = vax_attempt;
    bool is_fault = exception > VAX_SUBSCRIPT_RANGE && exception != VAX_CHANGE_MODE;
    bool can_retry = is_fault && interrupted.is_running;
    vax_attempt.is_running = false;
    if (can_retry)
        vax = interrupted.before;
    uint32_t pc = call_handlers(exception);
    if (pc >= LOWEST_ADDRESS)
        vax_resume(pc);
    vax_attempt = interrupted;
    if (can_retry && pc == 0)
        longjmp(vax_attempt.start, 1);
}

static void exit_with(uint32_t status) { vax_call(sys_exit_entry, status); }

__attribute__((constructor)) static void start(void)
{
    files[1] = stdout;
    files[2] = stderr;
    vax_on_exception = signal_exception;
    vax_on_return = exit_with;
}
