/* What the driver and the glue that is generated for each case know of each other. */
#include <stdint.h>

/* Calls `function` with the words at `in`, and returns how many words it left at `out`. */
typedef unsigned vaxeq_thunk(uintptr_t function, const uint64_t *in, uint64_t *out);

/* In the glue. */
extern vaxeq_thunk *const vaxeq_thunks[];
/* Returns what to add to a pointer value to get a host address. */
uintptr_t vaxeq_start(void);
/* Gives up to `most` condition handlers, innermost first, and says how many; -1 if the C keeps none. */
int vaxeq_handlers(uint64_t *out, int most);

/* Records a call of an external routine, and returns the two words of its answer. */
const uint64_t *vaxeq_stub(unsigned stub, unsigned count, const uint64_t *words);
/* Ends the trial with an unhandled VAX condition. */
_Noreturn void vaxeq_trap(const char *name);
