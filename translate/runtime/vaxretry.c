/* The state from which an instruction that faults can start again. */
#include "vaxretry.h"

struct vax_attempt vax_attempt;

void vax_begin_attempt(void)
{
    vax_attempt.before = vax;
    vax_attempt.is_running = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
