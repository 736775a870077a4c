/* Makes a call for a wrapper: one at a time, with the machine left as it was found. */
#include "vaxcall.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "vaxcopy.h"

/* The VMS library's exit handlers and closing of files, if the library is linked. */
VAX_WEAK vax_code lib__finish_entry;

struct VAX_PACKED descriptor {
    uint16_t length;
    uint8_t type, kind;
    uint32_t pointer;
};

enum { TEXT = 14, FIXED = 1, DYNAMIC = 2 };

static pthread_mutex_t machine = PTHREAD_MUTEX_INITIALIZER;
/* The calls that this thread has in progress, and how the last one left the machine. */
static _Thread_local unsigned depth;
static _Thread_local struct vax_machine after;

uint32_t vax_register(int number) { return after.r[number & 15]; }
unsigned vax_condition_codes(void) { return after.psw & 15; }

uint32_t vax_resident(const void *pointer)
{
    vax_init();
    if (pointer && !vax_is_resident((uintptr_t)pointer)) {
        fprintf(stderr, "vax_resident: %p is not in static memory\n", pointer);
        exit(1);
    }
    return vax_weak_addr(pointer);
}

static void enter(void)
{
    if (depth++ == 0)
        pthread_mutex_lock(&machine);
    vax_init();
#ifdef __i386__
    /* A Fortran CALL of a routine that returns a number leaves it on the x87's small stack. */
    __asm__ volatile("emms" ::: "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)");
#endif
}

static void leave(void)
{
    if (--depth == 0)
        pthread_mutex_unlock(&machine);
}

static void finish(void)
{
    enter();
    vax_call(lib__finish_entry, 1);
    leave();
}

static VAX_STARTUP void start(void)
{
    if (lib__finish_entry)
        atexit(finish);
}

void vax_start_blocks(const struct vax_block *block)
{
    for (; block->start; block++) {
        if (*block->is_ieee)
            continue;
        *block->is_ieee = true;
        /* It is as if a call had found zeros there, and left the first values. */
        char *zeros = vax_scratch(2 * block->size);
        memset(zeros, 0, block->size);
        struct vax_view view = {block->initial, SIZE_MAX, 0, (int64_t)block->size,
                                block->start, zeros, zeros + block->size};
        vax_floats_out(&view);
        vax_floats_back(&view);
        free(zeros);
    }
}

/* ---- Arguments ---- */

static struct vax_piece piece_of(const struct vax_routine *routine, const struct vax_argument *argument)
{
    struct vax_piece piece = {.argument = argument, .pointer = (uintptr_t)argument->pointer,
                              .view = {.floats = argument->floats, .runs = SIZE_MAX}};
    const struct vax_descriptor *text = argument->pointer;
    if (argument->passing == VAX_BY_REFERENCE) {
        piece.view.start = argument->start;
        piece.view.end = argument->end;
    } else if (argument->passing == VAX_BY_DESCRIPTOR && text) {
        if (text->length > UINT16_MAX)
            vax_refuse(routine, argument, "has a length over 65535, or an argument is missing or extra");
        piece.pointer = (uintptr_t)text->pointer;
        piece.view.end = (int64_t)text->length;
    } else if (piece.pointer >= VAX_LOWEST_POINTER && !vax_is_resident(piece.pointer)) {
        vax_refuse(routine, argument, "must be resident: static, SAVEd or in COMMON");
    }
    return piece;
}

/* The floating point in COMMON blocks, a piece for each run. With no `pieces` it only counts them. */
static size_t block_pieces(const struct vax_block *block, struct vax_piece *pieces)
{
    size_t count = 0;
    for (; block && block->start; block++) {
        for (const struct vax_floats *run = block->floats; run->type; run++, count++)
            if (pieces)
                pieces[count] = (struct vax_piece){
                    .pointer = (uintptr_t)block->start,
                    .view = {run, 1, run->offset, vax_floats_end(run), block->start + run->offset, NULL, NULL},
                };
    }
    return count;
}

/* A descriptor goes on the VAX stack, once however often it is passed. */
static uint32_t describe(const struct vax_piece *pieces, const struct vax_piece *piece)
{
    const struct vax_descriptor *text = piece->argument->pointer;
    for (; pieces < piece; pieces++)
        if (pieces->argument->passing == VAX_BY_DESCRIPTOR && pieces->argument->pointer == text)
            return pieces->argument->value;
    if (!text)
        return 0;
    vax_push(piece->address);
    vax_push((uint32_t)text->length | TEXT << 16 | (text->is_dynamic ? DYNAMIC : FIXED) << 24);
    return vax.r[VAX_SP];
}

static void update_descriptor(const struct vax_piece *piece)
{
    struct vax_descriptor *text = (struct vax_descriptor *)piece->argument->pointer;
    const struct descriptor *now = vax_ptr(piece->argument->value);
    if (now->length != text->length)
        text->length = now->length;
    if (now->pointer != piece->address)
        text->pointer = vax_host_pointer(now->pointer);
    if ((now->kind == DYNAMIC) != text->is_dynamic)
        text->is_dynamic = now->kind == DYNAMIC;
}

/* Arguments past the count are there too, and are zero. */
static void run(const struct vax_routine *routine, int32_t argc,
                const struct vax_argument *arguments, size_t count)
{
    int longest = argc & 255;
    for (size_t i = 0; i < count; i++)
        longest = arguments[i].place > longest ? arguments[i].place : longest;
    for (int i = 0; i < longest; i++)
        vax_push(0);
    vax_push(argc & 255);
    uint32_t list = vax.r[VAX_SP];
    memset(vax.r, 0, VAX_AP * sizeof vax.r[0]);
    vax.r[VAX_AP] = list;
    for (const struct vax_argument *argument = arguments; count--; argument++) {
        if (argument->place > 0)
            VAX_LONG(list + 4 * (uint32_t)argument->place) = argument->value;
        else
            vax.r[-argument->place] = argument->value;
    }
    if (routine->linkage == VAX_BY_JSB)
        vax_jsb(routine->entry);
    else
        vax_callg(routine->entry, list);
}

uint64_t vax_invoke(const struct vax_routine *routine, int32_t argc, struct vax_argument *arguments,
                    size_t count)
{
    enter();
    struct vax_machine before = vax;
    const struct vax_block *blocks = depth == 1 ? routine->blocks : NULL;
    struct vax_piece pieces[count + block_pieces(blocks, NULL) + 1];
    struct vax_memory memory = {.routine = routine, .pieces = pieces};
    for (size_t i = 0; i < count; i++)
        if (arguments[i].passing != VAX_BY_VALUE)
            pieces[memory.count++] = piece_of(routine, &arguments[i]);
    memory.all = memory.count + block_pieces(blocks, pieces + memory.count);
    vax_copy_in(&memory);
    for (struct vax_piece *piece = pieces; piece < pieces + memory.count; piece++) {
        struct vax_argument *argument = &arguments[piece->argument - arguments];
        argument->value = argument->passing == VAX_BY_DESCRIPTOR ? describe(pieces, piece) : piece->address;
    }

    run(routine, argc, arguments, count);

    after = vax;
    vax_copy_out(&memory);
    for (struct vax_piece *piece = pieces; piece < pieces + memory.count; piece++)
        if (piece->argument->passing == VAX_BY_DESCRIPTOR && piece->argument->pointer)
            update_descriptor(piece);
    vax = before;
    leave();
    return (uint64_t)after.r[1] << 32 | after.r[0];
}
