/* The part of the glue that calls uniform entries and stands in for their externals. */
#include "vaxrt.h"
#include <stdlib.h>

/* The words of a call: R0 to R11, AP, the condition codes, the number of arguments, and the arguments. */
enum { IN_CODES = 13, IN_COUNT, IN_ARGUMENTS };

/* Those of a return: R0 to R11, the change in SP, the condition codes, AP and FP. */
enum { RESULTS = 16 };

/* What an earlier trial left on the stack must not reach this one. Zeros would hide a missing store. */
enum { SPOILED_STACK = 1024, STACK_JUNK = 0xA5 };

static void unhandled(enum vax_exception exception)
{
    vaxeq_trap(vax_exception_name(exception));
}

/* Before any module starts. Every byte of every address is then another. */
__attribute__((constructor(101))) static void move_addresses(void)
{
    if (getenv("VAXEQ_MOVED"))
        vax_stack_address = 0x6A57C9B0u;
}

static void add_labels(void);

uintptr_t vaxeq_start(void)
{
    vax_init();
    add_labels();
    vax_on_exception = unhandled;
    return vax_base;
}

int vaxeq_handlers(uint64_t *out, int most)
{
    int count = 0;
    uint32_t frame = vax.r[VAX_FP], inner = vax_addr(vax_stack);
    for (; count < most && frame > inner && frame - vax_addr(vax_stack) <= VAX_STACK_SIZE - 20; frame = VAX_LONG(frame + 12)) {
        if (VAX_LONG(frame))
            out[count++] = VAX_LONG(frame);
        inner = frame;
    }
    return count;
}

static void reset(void)
{
    vax_reset();
    memset(vax_ptr(vax.r[VAX_SP] - SPOILED_STACK), STACK_JUNK, SPOILED_STACK);
}

static void set_inputs(const uint64_t *in)
{
    for (int number = 0; number < 12; number++)
        vax.r[number] = (uint32_t)in[number];
    if (in[VAX_AP])
        vax.r[VAX_AP] = (uint32_t)in[VAX_AP];
    vax.psw = (uint32_t)in[IN_CODES];
    for (uint64_t left = in[IN_COUNT]; left > 0; left--)
        vax_push((uint32_t)in[IN_ARGUMENTS + left - 1]);
}

static unsigned results(uint64_t *out, uint32_t balanced)
{
    for (int number = 0; number < 12; number++)
        out[number] = vax.r[number];
    out[12] = vax.r[VAX_SP] - balanced;
    out[13] = vax.psw & 15;
    out[14] = vax.r[VAX_AP];
    out[15] = vax.r[VAX_FP];
    return RESULTS;
}

__attribute__((unused)) static unsigned procedure(uintptr_t entry, const uint64_t *in, uint64_t *out)
{
    reset();
    uint32_t balanced = vax.r[VAX_SP];
    set_inputs(in);
    vax_calls((vax_code *)entry, (uint32_t)in[IN_COUNT]);
    return results(out, balanced);
}

__attribute__((unused)) static unsigned subroutine(uintptr_t entry, const uint64_t *in, uint64_t *out)
{
    reset();
    set_inputs(in);
    uint32_t balanced = vax.r[VAX_SP];
    vax_jsb((vax_code *)entry);
    return results(out, balanced);
}

static struct {
    vax_code *entry;
    const uint64_t *in;
    uint64_t *out;
    uint32_t balanced;
    bool returned;
} framed;

static void caller(void)
{
    vax_enter(0);
    vax.r[VAX_SP] -= CALLER_LOCALS;
    set_inputs(framed.in);
    framed.balanced = vax.r[VAX_SP];
    vax_jsb(framed.entry);
    framed.returned = true;
    results(framed.out, framed.balanced);
    vax_ret();
}

/* For a subroutine that uses its caller's frame, or returns from it. */
__attribute__((unused)) static unsigned subroutine_in_frame(uintptr_t entry, const uint64_t *in, uint64_t *out)
{
    reset();
    framed.entry = (vax_code *)entry;
    framed.in = in;
    framed.out = out;
    framed.returned = false;
    vax_calls(caller, 0);
    return framed.returned ? RESULTS : results(out, framed.balanced);
}

__attribute__((unused)) static void stub(unsigned number)
{
    uint64_t words[255];
    bool called = vax.linkage >= VAX_BY_CALLS;
    unsigned count = 12;
    if (called) {
        vax_enter(0);
        count = VAX_ARG_COUNT;
    }
    for (unsigned index = 0; index < count; index++)
        words[index] = called ? VAX_ARG(index + 1) : vax.r[index];
    const uint64_t *answer = vaxeq_stub(number + !called, count, words);
    vax.r[0] = (uint32_t)answer[0];
    vax.r[1] = (uint32_t)answer[1];
    if (called) {
        vax_ret();
    } else {
        vax.psw = (vax.psw & ~15u) | (answer[1] & 15);
        vax_rsb();
    }
}
