/* The core of the run-time: addresses, the machine state, calls and traps. */
#ifndef VAXRT_H
#define VAXRT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "translated VAX code needs a little-endian host"
#endif

/* Exactly the VAX's layout, which any VAX address may refer to. */
#define VAX_PACKED __attribute__((packed, may_alias))

#define VAX_FALLTHROUGH __attribute__((fallthrough))

/* ---- Addresses ---- */

/* A VAX address is a 32-bit offset from here. All statics and code lie in that window. */
extern uintptr_t vax_base;

static inline void *vax_ptr(uint32_t address) { return (void *)(vax_base + address); }

/* The VAX address of a static object or a uniform entry. Never give it a C local. */
#define vax_addr(pointer) vax_offset((uintptr_t)(pointer))

static inline uint32_t vax_offset(uintptr_t host) { return (uint32_t)(host - vax_base); }

typedef struct VAX_PACKED { uint64_t low, high; } vax_octa;

struct VAX_PACKED vax_word { uint16_t value; };
struct VAX_PACKED vax_long { uint32_t value; };
struct VAX_PACKED vax_quad { uint64_t value; };

/* The memory at a VAX address, of any alignment, to read or assign. */
#define VAX_BYTE(address) (*(uint8_t *)vax_ptr(address))
#define VAX_WORD(address) (((struct vax_word *)vax_ptr(address))->value)
#define VAX_LONG(address) (((struct vax_long *)vax_ptr(address))->value)
#define VAX_QUAD(address) (((struct vax_quad *)vax_ptr(address))->value)
#define VAX_OCTA(address) (*(vax_octa *)vax_ptr(address))

/* PROBER and PROBEW: VAX_Z unless the first and last of these bytes can be read, or written. */
unsigned vax_probe(uint16_t length, uint32_t address, bool for_writing);

/* ---- The machine ---- */

enum { VAX_AP = 12, VAX_FP, VAX_SP, VAX_PC };

/* The bits of the processor status word. */
enum { VAX_C = 1, VAX_V = 2, VAX_Z = 4, VAX_N = 8, VAX_T = 16, VAX_IV = 32, VAX_FU = 64, VAX_DV = 128 };

enum vax_linkage { VAX_BY_JUMP, VAX_BY_JSB, VAX_BY_CALLS, VAX_BY_CALLG };

struct vax_machine {
    uint32_t r[16];
    uint32_t psw;
    enum vax_linkage linkage; /* how the running entry was reached */
    uint32_t arguments;       /* the argument list of a call, until vax_enter takes it */
    uint32_t return_address;  /* likewise */
};

extern struct vax_machine vax;

/* The VAX address of the stack's first page. Changing it before vax_init moves every address. */
extern uint32_t vax_stack_address;

/* Sets the base and the stack, the first time it is called. Modules call it before main. */
void vax_init(void);

/* Clears the machine, empties the stack and forgets all calls in progress, as after a longjmp. */
void vax_reset(void);

#ifndef VAX_STACK_SIZE
#define VAX_STACK_SIZE (8u << 20)
#endif
extern uint8_t vax_stack[VAX_STACK_SIZE];

static inline void vax_push(uint32_t value)
{
    vax.r[VAX_SP] -= 4;
    VAX_LONG(vax.r[VAX_SP]) = value;
}

static inline uint32_t vax_pop(void)
{
    vax.r[VAX_SP] += 4;
    return VAX_LONG(vax.r[VAX_SP] - 4);
}

/* ---- Calls ---- */

/* A uniform entry. It works on `vax`, and returns with the PC at whatever runs next. */
typedef void vax_code(void);

/* Each runs a routine until it returns. vax_calls takes arguments that are already pushed. */
uint32_t vax_calls(vax_code *entry, uint32_t count);
uint32_t vax_callg(vax_code *entry, uint32_t list);
void vax_jsb(vax_code *entry);

/* CALLS with the arguments written out, first to last. Gives R0. */
#define vax_call(entry, ...)                                  \
    vax_call_list(entry, (const uint32_t[]){__VA_ARGS__},     \
                  sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))
uint32_t vax_call_list(vax_code *entry, const uint32_t *arguments, uint32_t count);

/* The entry of a CALL routine starts with vax_enter, which builds the frame, and ends with
   vax_ret. That of a JSB routine ends with vax_rsb. */
void vax_enter(uint32_t mask);
void vax_ret(void);

static inline void vax_rsb(void)
{
    vax.linkage = VAX_BY_JUMP;
    vax.r[VAX_PC] = vax_pop();
}

/* Returns from the innermost call, however deep the stack is: the code has run out. */
void vax_end(void);

/* Abandons the C that is running, and goes on at a code address within the innermost call. */
_Noreturn void vax_resume(uint32_t address);

/* The count of arguments, and the argument with this number, from 1. */
#define VAX_ARG_COUNT VAX_BYTE(vax.r[VAX_AP])
#define VAX_ARG(number) VAX_LONG(vax.r[VAX_AP] + 4 * (number))

/* The code at a computed address. */
vax_code *vax_code_at(uint32_t address);

/* Code whose VAX address is a place in its psect's bytes, because the program does sums on it. */
struct vax_label {
    const void *address;
    vax_code *code;
};
void vax_add_labels(const struct vax_label *labels, size_t count);

/* Calls a program's transfer address. The exit status is 0 when the VMS status is odd, else 1. */
int vax_main(vax_code *entry, int argc, char **argv);

/* For the VMS library: the program's arguments, and what it does with the status that it returns. */
extern char **vax_command_line;
extern void (*vax_on_return)(uint32_t status);

/* ---- Traps and faults ---- */

enum vax_exception {
    VAX_INTEGER_OVERFLOW = 1,
    VAX_INTEGER_DIVIDE_BY_ZERO,
    VAX_DECIMAL_OVERFLOW,
    VAX_DECIMAL_DIVIDE_BY_ZERO,
    VAX_SUBSCRIPT_RANGE,
    VAX_FLOATING_OVERFLOW,
    VAX_FLOATING_UNDERFLOW,
    VAX_FLOATING_DIVIDE_BY_ZERO,
    VAX_RESERVED_OPERAND,
    VAX_RESERVED_ADDRESSING_MODE,
    VAX_PRIVILEGED_INSTRUCTION,
    VAX_CUSTOMER_INSTRUCTION,
    VAX_BREAKPOINT,
    VAX_TRACE,
    VAX_CHANGE_MODE,
    VAX_ACCESS_VIOLATION
};

/* Such as "integer_overflow". */
const char *vax_exception_name(enum vax_exception exception);

/* Every exception goes here. If it returns, the program goes on past a trap and stops at a fault.
   When it is null the program stops at either, with a message and status 1. */
extern void (*vax_on_exception)(enum vax_exception exception);

/* Where the last access violation was. Only a program that vax_main started catches them. */
extern uint32_t vax_fault_address;
extern bool vax_fault_is_write;

__attribute__((cold)) void vax_trap(enum vax_exception exception);
__attribute__((cold)) _Noreturn void vax_fault(enum vax_exception exception);

/* Where the original would run data as code, and after a call that never returns. */
#define vax_runs_into_data() vax_fault(VAX_PRIVILEGED_INSTRUCTION)
#define vax_not_reached() vax_fault(VAX_PRIVILEGED_INSTRUCTION)

#endif
