/* The core of the run-time: start-up, call frames, the dispatcher and exceptions. */
#define _GNU_SOURCE 1
#include "vaxrt.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define AP (vax.r[VAX_AP])
#define FP (vax.r[VAX_FP])
#define SP (vax.r[VAX_SP])
#define PC (vax.r[VAX_PC])

uintptr_t vax_base;
struct vax_machine vax;
uint8_t vax_stack[VAX_STACK_SIZE];
void (*vax_on_exception)(enum vax_exception exception);
void (*vax_on_return)(uint32_t status);
char **vax_command_line;
uint32_t vax_fault_address;
bool vax_fault_is_write;

/* A call that C is waiting for. Its return address is a token that stands for its depth. */
struct activation {
    struct activation *outer;
    uint32_t token;
    jmp_buf returned;
};

static struct activation *innermost;

/* Tokens lie where no VAX program has memory, far enough apart that sums on one miss the rest. */
#define FIRST_TOKEN 0xC0000000u
#define TOKEN_SPACING 0x100u

/* ---- Start-up ---- */

/* As on the VAX, addresses are positive and those near 0 are unmapped. */
uint32_t vax_stack_address = 0x20000000u;

/* A multiple of every host's page size. */
#define GUARD_SIZE 0x10000u
/* Routines read arguments that they were not given, so there is memory above the first frame. */
#define HEADROOM 0x800u

static void *guard;

/* A leak checker reads all static memory as the program ends. */
static void remove_guard(void) { mprotect(guard, GUARD_SIZE, PROT_READ); }

void vax_init(void)
{
    /* Through a volatile, so that no compiler ties the base to one object. */
    static uint8_t *volatile anchor = vax_stack;
    static bool done;
    if (done)
        return;
    done = true;
    uintptr_t stack = (uintptr_t)anchor;
    vax_base = (stack & ~(uintptr_t)0xFFF) - vax_stack_address;
    guard = (void *)((stack + GUARD_SIZE - 1) & ~(uintptr_t)(GUARD_SIZE - 1));
    if (mprotect(guard, GUARD_SIZE, PROT_NONE) != 0 || atexit(remove_guard) != 0) {
        perror("cannot guard the VAX stack");
        exit(1);
    }
    vax_reset();
}

void vax_reset(void)
{
    memset(&vax, 0, sizeof vax);
    SP = (vax_addr(vax_stack) + VAX_STACK_SIZE - HEADROOM) & ~15u;
    innermost = NULL;
}

/* The VAX stack that a condition's handlers are sure of. */
#define ROOM_TO_SIGNAL 0x5000u

static void on_bad_address(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)context;
#ifdef REG_ERR /* an x86 page fault's error code */
    vax_fault_is_write = ((ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] & 2;
#endif
    vax_fault_address = vax_addr(info->si_addr);
    if (SP - vax_addr(vax_stack) - 2 * GUARD_SIZE - ROOM_TO_SIGNAL > VAX_STACK_SIZE)
        vax_on_exception = NULL;
    vax_fault(VAX_ACCESS_VIOLATION);
}

/* A handler may unwind out of the signal, and the host's own stack may be what ran out. */
static void catch_bad_addresses(void)
{
    static char stack[1 << 20];
    struct sigaction action = {.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    action.sa_sigaction = on_bad_address;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
}

int vax_main(vax_code *entry, int argc, char **argv)
{
    vax_init();
    vax_command_line = argv + (argc > 0);
    catch_bad_addresses();
    uint32_t status = vax_calls(entry, 0);
    if (vax_on_return)
        vax_on_return(status);
    return status & 1 ? 0 : 1;
}

/* ---- Probes ---- */

/* The kernel reports a bad address where touching it would raise a signal. */
static bool is_accessible(uint32_t address, bool for_writing)
{
    int ends[2];
    if (pipe(ends) != 0) {
        perror("cannot probe memory");
        exit(1);
    }
    void *byte = vax_ptr(address);
    bool passed = write(ends[1], byte, 1) == 1 && (!for_writing || read(ends[0], byte, 1) == 1);
    close(ends[0]);
    close(ends[1]);
    return passed;
}

unsigned vax_probe(uint16_t length, uint32_t address, bool for_writing)
{
    uint32_t last = address + length - 1;
    return is_accessible(address, for_writing) && is_accessible(last, for_writing) ? 0 : VAX_Z;
}

/* ---- Code addresses ---- */

static struct vax_label *labels; /* in order of address */
static size_t label_count;

static int by_address(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct vax_label *)left)->address;
    uintptr_t b = (uintptr_t)((const struct vax_label *)right)->address;
    return (a > b) - (a < b);
}

void vax_add_labels(const struct vax_label *more, size_t count)
{
    labels = realloc(labels, (label_count + count) * sizeof *labels);
    if (!labels) {
        perror("cannot record code addresses");
        exit(1);
    }
    memcpy(labels + label_count, more, count * sizeof *labels);
    label_count += count;
    qsort(labels, label_count, sizeof *labels, by_address);
}

vax_code *vax_code_at(uint32_t address)
{
    if (address >= FIRST_TOKEN)
        vax_fault(VAX_ACCESS_VIOLATION);
    struct vax_label key = {vax_ptr(address), NULL};
    const struct vax_label *label =
        label_count ? bsearch(&key, labels, label_count, sizeof key, by_address) : NULL;
    return label ? label->code : (vax_code *)(vax_base + address);
}

/* ---- Calls ---- */

static uint32_t next_token(void)
{
    return innermost ? innermost->token + TOKEN_SPACING : FIRST_TOKEN;
}

/* Runs until control reaches next_token(). It may reach an outer call's instead, as when a
   subroutine executes its caller's RET; the C functions in between are then abandoned. */
static void run(vax_code *entry)
{
    struct activation self;
    self.outer = innermost;
    self.token = next_token();
    innermost = &self;
    if (setjmp(self.returned) == 0)
        entry();
    while (PC < FIRST_TOKEN)
        vax_code_at(PC)();
    struct activation *waiting = &self;
    while (waiting && waiting->token != PC)
        waiting = waiting->outer;
    if (!waiting)
        vax_fault(VAX_ACCESS_VIOLATION);
    if (waiting != &self)
        longjmp(waiting->returned, 1);
    innermost = self.outer;
}

void vax_resume(uint32_t address)
{
    PC = address;
    longjmp(innermost->returned, 1);
}

static uint32_t call(vax_code *entry, enum vax_linkage linkage, uint32_t list)
{
    vax.linkage = linkage;
    vax.arguments = list;
    vax.return_address = next_token();
    run(entry);
    return vax.r[0];
}

uint32_t vax_calls(vax_code *entry, uint32_t count)
{
    vax_push(count);
    return call(entry, VAX_BY_CALLS, SP);
}

uint32_t vax_callg(vax_code *entry, uint32_t list)
{
    return call(entry, VAX_BY_CALLG, list);
}

uint32_t vax_call_list(vax_code *entry, const uint32_t *arguments, uint32_t count)
{
    uint32_t list = SP -= 4 + 4 * count;
    struct vax_long *longword = vax_ptr(list);
    longword->value = count;
    for (uint32_t i = 0; i < count; i++)
        (++longword)->value = arguments[i];
    return call(entry, VAX_BY_CALLS, list);
}

void vax_jsb(vax_code *entry)
{
    vax.linkage = VAX_BY_JSB;
    vax_push(next_token());
    run(entry);
}

void vax_end(void)
{
    SP += 4;
    PC = innermost->token;
}

/* ---- Frames ---- */

#define MASK_REGISTERS 0x0FFFu
#define MASK_RESERVED 0x3000u
#define MASK_IV 0x4000u
#define MASK_DV 0x8000u
#define FRAME_BY_CALLS (1u << 29)

struct VAX_PACKED frame {
    uint32_t handler, status, ap, fp, pc, registers[];
};

void vax_enter(uint32_t mask)
{
    /* A jump past the mask carries on in the frame that is there. */
    if (vax.linkage != VAX_BY_CALLS && vax.linkage != VAX_BY_CALLG)
        return;
    if (mask & MASK_RESERVED)
        vax_fault(VAX_RESERVED_OPERAND);
    uint32_t status = SP << 30 | (mask & MASK_REGISTERS) << 16 | (vax.psw & 0xFFE0);
    if (vax.linkage == VAX_BY_CALLS)
        status |= FRAME_BY_CALLS;
    struct vax_long *saved = vax_ptr(SP & ~3u);
    for (uint32_t left = mask & MASK_REGISTERS; left;) {
        int highest = 31 - __builtin_clz(left);
        (--saved)->value = vax.r[highest];
        left ^= 1u << highest;
    }
    struct frame *frame = (struct frame *)saved - 1;
    frame->handler = 0;
    frame->status = status;
    frame->ap = AP;
    frame->fp = FP;
    frame->pc = vax.return_address;
    FP = SP = vax_addr(frame);
    AP = vax.arguments;
    vax.psw = (vax.psw & VAX_T) | (mask & MASK_IV ? VAX_IV : 0) | (mask & MASK_DV ? VAX_DV : 0);
    vax.linkage = VAX_BY_JUMP;
}

void vax_ret(void)
{
    const struct frame *frame = vax_ptr(FP);
    uint32_t status = frame->status, count = 0;
    if (status & 0xFF00)
        vax_fault(VAX_RESERVED_OPERAND);
    for (uint32_t left = status >> 16 & MASK_REGISTERS; left; left &= left - 1)
        vax.r[__builtin_ctz(left)] = frame->registers[count++];
    uint32_t top = FP + sizeof *frame + 4 * count + (status >> 30);
    SP = status & FRAME_BY_CALLS ? top + 4 + 4 * VAX_BYTE(top) : top;
    AP = frame->ap;
    FP = frame->fp;
    PC = frame->pc;
    vax.psw = status & 0xFF;
    vax.linkage = VAX_BY_JUMP;
}

/* ---- Exceptions ---- */

const char *vax_exception_name(enum vax_exception exception)
{
    static const char *const names[] = {
        [VAX_INTEGER_OVERFLOW] = "integer_overflow",
        [VAX_INTEGER_DIVIDE_BY_ZERO] = "integer_divide_by_zero",
        [VAX_DECIMAL_OVERFLOW] = "decimal_overflow",
        [VAX_DECIMAL_DIVIDE_BY_ZERO] = "decimal_divide_by_zero",
        [VAX_SUBSCRIPT_RANGE] = "subscript_range",
        [VAX_FLOATING_OVERFLOW] = "floating_overflow",
        [VAX_FLOATING_UNDERFLOW] = "floating_underflow",
        [VAX_FLOATING_DIVIDE_BY_ZERO] = "floating_divide_by_zero",
        [VAX_RESERVED_OPERAND] = "reserved_operand",
        [VAX_RESERVED_ADDRESSING_MODE] = "reserved_addressing_mode",
        [VAX_PRIVILEGED_INSTRUCTION] = "privileged_instruction",
        [VAX_CUSTOMER_INSTRUCTION] = "customer_instruction",
        [VAX_BREAKPOINT] = "breakpoint",
        [VAX_TRACE] = "trace",
        [VAX_CHANGE_MODE] = "change_mode",
        [VAX_ACCESS_VIOLATION] = "access_violation",
    };
    return names[exception];
}

static _Noreturn void stop(enum vax_exception exception)
{
    fflush(stdout);
    fprintf(stderr, "unhandled VAX exception: %s\n", vax_exception_name(exception));
    exit(1);
}

void vax_trap(enum vax_exception exception)
{
    if (!vax_on_exception)
        stop(exception);
    vax_on_exception(exception);
}

void vax_fault(enum vax_exception exception)
{
    vax_trap(exception);
    stop(exception);
}
