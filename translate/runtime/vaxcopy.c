/* Copies host memory into the address window and back. Pieces that overlap share their copy. */
#define _DEFAULT_SOURCE
#include "vaxcopy.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These are null unless the program has the address sanitizer. */
VAX_WEAK void *__asan_region_is_poisoned(void *start, size_t size);
VAX_WEAK void __asan_poison_memory_region(const volatile void *start, size_t size);
VAX_WEAK void __asan_unpoison_memory_region(const volatile void *start, size_t size);

#ifndef VAX_COPY_SIZE
#define VAX_COPY_SIZE (256u << 20)
#endif
#define PAGE 4096u
/* A copy keeps its alignment up to this, and has this many guard bytes on each side. */
#define GUARD 32u
#define GUARD_BYTE 0xA5

#define EACH_OF(piece, count) \
    for (struct vax_piece *piece = memory->pieces; piece < memory->pieces + (count); piece++)
#define EACH_ARGUMENT(piece) EACH_OF(piece, memory->count)
#define EACH_PIECE(piece) EACH_OF(piece, memory->all)

static VAX_ALIGNED(GUARD) uint8_t copies[VAX_COPY_SIZE];
static size_t used;

/* Where the pieces of this thread's last call were. */
static _Thread_local struct copied { uint32_t first, last; uintptr_t host; } last_call[255 + 12];
static _Thread_local size_t last_count;

void vax_refuse(const struct vax_routine *routine, const struct vax_argument *argument, const char *problem)
{
    fflush(stdout);
    fprintf(stderr, "%s: %s%d %s\n", routine->name,
            argument->place > 0 ? "arg" : "R", abs(argument->place), problem);
    exit(1);
}

bool vax_is_resident(uintptr_t pointer) { return pointer - vax_base - PAGE < INT32_MAX - PAGE; }

void *vax_host_pointer(uint32_t address)
{
    for (const struct copied *copy = last_call; copy < last_call + last_count; copy++)
        if (copy->first <= address && address <= copy->last)
            return (void *)(copy->host + (address - copy->first));
    return address < VAX_LOWEST_POINTER ? (void *)(uintptr_t)address : vax_ptr(address);
}

/* ---- Which bytes ---- */

static uintptr_t first(const struct vax_piece *piece) { return piece->pointer + (uintptr_t)piece->view.start; }
static size_t size(const struct vax_piece *piece) { return (size_t)(piece->view.end - piece->view.start); }

/* A piece's room also takes in its pointer, so that equal pointers have equal addresses. */
static uintptr_t low(const struct vax_piece *piece)
{
    return piece->view.start < 0 ? first(piece) : piece->pointer;
}

static uintptr_t high(const struct vax_piece *piece)
{
    return piece->pointer + (uintptr_t)vax_most(piece->view.end, 0);
}

/* The kernel reads the set before it sees that the request is invalid, and then does nothing. */
static bool is_readable(uintptr_t page)
{
    int before = errno;
    bool faults = syscall(SYS_rt_sigprocmask, -1, page, NULL, 8) != 0 && errno == EFAULT;
    errno = before;
    return !faults;
}

/* How many of these bytes there are. The page that `known` points into is taken on trust. */
static int64_t readable(uintptr_t start, int64_t count, uintptr_t known)
{
    count = vax_least(count, VAX_COPY_SIZE + 1);
    for (int64_t at = -(int64_t)(start % PAGE); at < count; at += PAGE) {
        uintptr_t page = start + (uintptr_t)at;
        if ((known % PAGE == 0 || known / PAGE != page / PAGE) && (page == 0 || !is_readable(page)))
            count = vax_most(at, 0);
    }
    if (!__asan_region_is_poisoned || !count)
        return count;
    void *bad = __asan_region_is_poisoned((void *)start, (size_t)count);
    return bad ? (int64_t)((uintptr_t)bad - start) : count;
}

/* A length is the most that a routine may reach. One that it rejects may be more than there is. */
static void clip(struct vax_piece *piece)
{
    struct vax_view *view = &piece->view;
    int64_t before = vax_least(view->end, 0) - view->start;
    if (before > 0 && readable(first(piece), before, piece->pointer) < before)
        view->start = 0;
    view->end = view->start + readable(first(piece), vax_most(view->end - view->start, 0), piece->pointer);
    if (view->start == view->end)
        view->start = view->end = 0;
}

static bool is_in_block(const struct vax_memory *memory, const struct vax_piece *piece)
{
    for (const struct vax_block *block = memory->routine->blocks; block && block->start; block++)
        if (piece->pointer - (uintptr_t)block->start < block->size)
            return (uint64_t)piece->view.end <= (uintptr_t)block->start + block->size - piece->pointer;
    return false;
}

static bool holds(const struct vax_piece *piece, uintptr_t pointer)
{
    int64_t offset = vax_number((void *)pointer) - vax_number((void *)piece->pointer);
    return offset == 0 || (piece->view.start <= offset && offset < piece->view.end);
}

static bool must_follow(const struct vax_memory *memory, const struct vax_piece *piece,
                        const struct vax_piece *copied)
{
    return piece->argument->passing != VAX_RESIDENT && piece->pointer >= VAX_LOWEST_POINTER &&
           !is_in_block(memory, piece) && (holds(piece, first(copied)) || holds(copied, first(piece)));
}

/* Resident memory is used where it is, unless it needs converting and may be read-only. */
static void choose(const struct vax_memory *memory)
{
    EACH_ARGUMENT(piece)
        piece->is_copied = piece->pointer >= VAX_LOWEST_POINTER &&
                           (!vax_is_resident(piece->pointer) ||
                            (piece->view.floats && !is_in_block(memory, piece)));
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        EACH_ARGUMENT(piece)
            EACH_ARGUMENT(other)
                if (!piece->is_copied && other->is_copied && must_follow(memory, piece, other))
                    piece->is_copied = has_spread = true;
    }
}

/* ---- Where they go ---- */

static int by_place(const void *left, const void *right)
{
    uintptr_t a = low(*(struct vax_piece *const *)left), b = low(*(struct vax_piece *const *)right);
    return (a > b) - (a < b);
}

static void set_guard(uint8_t *guard)
{
    memset(guard, GUARD_BYTE, GUARD);
    if (__asan_poison_memory_region)
        __asan_poison_memory_region(guard, GUARD);
}

/* Gives one stretch of `copies` to the first pieces, as many as touch each other. */
static size_t place(const struct vax_memory *memory, struct vax_piece **pieces, size_t count)
{
    uintptr_t start = low(pieces[0]), end = start;
    size_t taken = 0;
    for (; taken < count && low(pieces[taken]) <= end; taken++)
        end = high(pieces[taken]) > end ? high(pieces[taken]) : end;
    if ((uint64_t)used + (end - start) + 4 * GUARD > VAX_COPY_SIZE)
        vax_refuse(memory->routine, pieces[0]->argument, "is too large to copy; raise VAX_COPY_SIZE");
    uint8_t *copy = copies + used + GUARD + start % GUARD;
    used = ((size_t)(copy - copies) + (end - start) + 2 * GUARD - 1) / GUARD * GUARD;
    for (size_t i = 0; i < taken; i++) {
        struct vax_piece *piece = pieces[i];
        piece->address = vax_addr(copy + (piece->pointer - start));
        piece->view.live = (char *)copy + (first(piece) - start);
        piece->guards[0] = low(piece) == start ? copy - GUARD : NULL;
        piece->guards[1] = high(piece) == end ? copy + (end - start) : NULL;
    }
    set_guard(copy - GUARD);
    set_guard(copy + (end - start));
    return taken;
}

static void place_all(const struct vax_memory *memory)
{
    struct vax_piece *copied[memory->count + 1];
    size_t count = 0;
    EACH_ARGUMENT(piece) {
        if (piece->is_copied) {
            clip(piece);
            copied[count++] = piece;
        } else {
            piece->address = piece->pointer < VAX_LOWEST_POINTER ? (uint32_t)piece->pointer
                                                                 : vax_offset(piece->pointer);
            piece->view.live = (char *)first(piece);
            if (!piece->view.floats || piece->pointer < VAX_LOWEST_POINTER || piece->view.end < piece->view.start)
                piece->view.start = piece->view.end = 0;
        }
    }
    if (count > 1)
        qsort(copied, count, sizeof *copied, by_place);
    for (size_t done = 0; done < count;)
        done += place(memory, copied + done, count - done);
}

/* ---- In and out ---- */

char *vax_scratch(size_t size)
{
    char *scratch = malloc(size + 1);
    if (!scratch) {
        perror("cannot copy the arguments of a VAX routine");
        exit(1);
    }
    return scratch;
}

/* An array of numbers ends where an argument starts that has none: its own length, perhaps. */
static struct vax_view numbers(const struct vax_memory *memory, const struct vax_piece *piece)
{
    struct vax_view view = piece->view;
    if (view.floats->count != VAX_ALL || view.floats->stride > 8)
        return view;
    EACH_ARGUMENT(other)
        if (!other->view.floats && other->view.end > 0 &&
            other->pointer > piece->pointer && holds(piece, other->pointer))
            view.end = vax_least(view.end, (int64_t)(other->pointer - piece->pointer));
    return view;
}

static void convert(const struct vax_memory *memory, void step(const struct vax_view *))
{
    EACH_PIECE(piece) {
        if (piece->view.floats && size(piece)) {
            struct vax_view view = numbers(memory, piece);
            step(&view);
        }
    }
}

/* Keeps the bytes as the host had them, with room beside those that hold numbers. */
static void save(struct vax_memory *memory)
{
    size_t total = 0;
    EACH_PIECE(piece) total += size(piece) * (piece->view.floats ? 2 : 1);
    char *saved = memory->saved = total ? vax_scratch(total) : NULL;
    EACH_PIECE(piece) {
        if (size(piece)) {
            piece->view.host = memcpy(saved, (const void *)first(piece), size(piece));
            piece->view.result = saved + size(piece);
            saved += size(piece) * (piece->view.floats ? 2 : 1);
        }
    }
}

void vax_copy_in(struct vax_memory *memory)
{
    memory->used_before = used;
    choose(memory);
    place_all(memory);
    save(memory);
    EACH_ARGUMENT(piece)
        if (piece->is_copied && size(piece))
            memcpy(piece->view.live, piece->view.host, size(piece));
    convert(memory, vax_floats_in);
}

static void check_guards(const struct vax_memory *memory, const struct vax_piece *piece)
{
    for (int side = 0; side < 2; side++) {
        const uint8_t *guard = piece->guards[side];
        if (guard && (guard[0] != GUARD_BYTE || memcmp(guard, guard + 1, GUARD - 1) != 0))
            vax_refuse(memory->routine, piece->argument,
                       "was written outside its length; correct that in vaxeq.toml");
    }
}

static bool has_zero_byte(uint64_t word) { return (word - 0x0101010101010101u) & ~word & 0x8080808080808080u; }

/* A byte that is unchanged may be read-only, or another thread's. */
static void store_changes(char *host, const char *before, const char *after, size_t count)
{
    for (size_t at = 0; at < count; at += 8) {
        uint64_t old = 0, new = 1;
        if (count - at >= 8) {
            memcpy(&old, before + at, 8);
            memcpy(&new, after + at, 8);
        }
        if (!has_zero_byte(old ^ new))
            memcpy(host + at, &new, 8);
        else if (old != new)
            for (size_t i = at; i < at + 8 && i < count; i++)
                if (after[i] != before[i])
                    ((volatile char *)host)[i] = after[i];
    }
}

void vax_copy_out(struct vax_memory *memory)
{
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(copies + memory->used_before, used - memory->used_before);
    convert(memory, vax_floats_out);
    convert(memory, vax_floats_back);
    last_count = 0;
    EACH_ARGUMENT(piece) {
        if (piece->is_copied) {
            check_guards(memory, piece);
            store_changes((char *)first(piece), piece->view.host, piece->view.live, size(piece));
            uint32_t start = piece->address - (uint32_t)(piece->pointer - low(piece));
            uint32_t end = start + (uint32_t)(high(piece) - low(piece));
            last_call[last_count++] = (struct copied){start, end, low(piece)};
        }
    }
    free(memory->saved);
    used = memory->used_before;
}
