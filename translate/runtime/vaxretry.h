/* Lets a condition handler have an instruction that faulted tried again. */
#ifndef VAXRETRY_H
#define VAXRETRY_H

#include "vaxrt.h"

#include <setjmp.h>

/* No local is carried into an attempt, so there is none for a longjmp to clobber. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wclobbered"
#endif

struct vax_attempt {
    bool is_running;
    struct vax_machine before;
    jmp_buf start;
};

extern struct vax_attempt vax_attempt;

void vax_begin_attempt(void);

/* These stand on either side of an instruction that may fault. No access moves past them. */
#define VAX_TRY()                        \
    do {                                 \
        (void)setjmp(vax_attempt.start); \
        vax_begin_attempt();             \
    } while (0)

static inline void vax_done(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    vax_attempt.is_running = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

#endif
