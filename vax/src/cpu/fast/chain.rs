//! The pre-decoded code, and how control passes from one operation to the next.
//!
//! Each operation holds a pointer to its handler, and each handler ends by calling the next one,
//! which an optimised build turns into a jump. A chain of them returns when its fuel runs out, so
//! the host's stack is bounded in any build.
//!
//! A [`Cursor`] moves without bounds checks. It stays inside the code because of three things
//! that this file alone controls: the last operation is always one that never goes on, a link or
//! an entry is only ever made to an operation that exists, and all are discarded together.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::op::{Flow, Op};
use crate::cpu::exception::ExceptionKind;
use crate::cpu::state::{PC, State, Watcher};

pub type Handler = for<'a> fn(&mut State, Cursor<'a>, &mut Context<'a>) -> Exit;

#[derive(Clone, Copy)]
struct Cell {
    op: Op,
    /// The distance in bytes to the operation for its target, or zero until that is known.
    link: i32,
    /// The fuel that branching takes. Until there is a link it is more than there can be, so one
    /// test covers both reasons to stop.
    toll: i32,
}

const UNLINKED: i32 = 1 << 30;

/// An operation of some [`Code`].
#[derive(Clone, Copy)]
pub struct Cursor<'a>(NonNull<Cell>, PhantomData<&'a [Cell]>);

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn cell(self) -> &'a Cell {
        // SAFETY: a cursor is always at a cell of the code that it borrows.
        unsafe { self.0.as_ref() }
    }

    /// # Safety
    /// The distance must lead to a cell of the same code.
    #[inline(always)]
    unsafe fn moved(self, bytes: i32) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { self.0.byte_offset(bytes as isize) }, PhantomData)
    }

    #[inline(always)]
    fn run(self, state: &mut State, context: &mut Context<'a>) -> Exit {
        (self.cell().op.run)(state, self, context)
    }
}

/// Where the code for recently used addresses starts, as a distance in bytes from the first
/// operation: a direct-mapped table for computed jumps.
struct Table<const N: usize>([(u32, i32); N]);

impl<const N: usize> Default for Table<N> {
    /// Each place holds an address that does not belong there, and so matches nothing.
    fn default() -> Self {
        Self(std::array::from_fn(|place| (!place as u32, 0)))
    }
}

impl<const N: usize> Table<N> {
    #[inline(always)]
    fn get(&self, pc: u32) -> Option<i32> {
        let (known, distance) = self.0[pc as usize % N];
        (known == pc).then_some(distance)
    }

    fn set(&mut self, pc: u32, distance: i32) {
        self.0[pc as usize % N] = (pc, distance);
    }
}

#[derive(Default)]
struct Entries {
    all: Table<2048>,
    /// The latest of them, each reached through the function at its place in [`LANDINGS`].
    latest: Table<128>,
}

/// Goes on at one fixed place of a table. After a computed jump, every operand would have to wait
/// for the cursor. But the host predicts which of these is called, and so knows the cursor early.
fn land<'a, const PLACE: usize>(
    state: &mut State,
    _: Cursor<'a>,
    context: &mut Context<'a>,
) -> Exit {
    // SAFETY: a distance is zero, or `set_entry` checked it.
    unsafe { context.first.moved(context.entries.latest.0[PLACE].1) }.run(state, context)
}

macro_rules! landings {
    ($($row:literal)+) => { [$(landings!($row: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),+].as_flattened() };
    ($row:literal: $($column:literal)+) => {
        [$((|state, cursor, context| land::<{ 16 * $row + $column }>(state, cursor, context)) as Handler),+]
    };
}

const LANDINGS: &[Handler] = landings!(0 1 2 3 4 5 6 7);

/// The operations of all blocks. They are named by index.
#[derive(Default)]
pub struct Code {
    /// Empty, or ending in a stop that is not counted.
    cells: Vec<Cell>,
    /// For plain runs and for observed ones.
    entries: Box<[Entries; 2]>,
}

/// What handlers share during one chain.
pub struct Context<'a> {
    first: Cursor<'a>,
    entries: &'a Entries,
    ended_at: Cursor<'a>,
    /// Instructions left. It is charged only when a block is left.
    fuel: i32,
    exception: Option<ExceptionKind>,
    pub observer: Watcher<'a>,
    /// The first and last instruction of the block that the observer has yet to hear of.
    pub block: Option<(u32, u32)>,
}

/// How a chain ended. It has no fields, so that it comes back in a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// For the target of the last operation. The fuel has been charged.
    Branched,
    /// For the PC. The fuel has been charged.
    Jumped,
    Left,
    Declined,
    Raised,
}

pub struct Chain {
    pub exit: Exit,
    /// The index of its last operation.
    pub ended_at: usize,
    pub fuel_used: u32,
    pub exception: Option<ExceptionKind>,
    pub unreported_block: Option<(u32, u32)>,
}

fn distance(from: usize, to: usize) -> i32 {
    let bytes = (to as isize - from as isize) * size_of::<Cell>() as isize;
    i32::try_from(bytes).expect("the code is discarded long before it is this large")
}

impl Code {
    pub fn len(&self) -> usize {
        self.cells.len().saturating_sub(1)
    }

    pub fn op(&self, index: usize) -> &Op {
        &self.cells[index].op
    }

    pub fn op_mut(&mut self, index: usize) -> &mut Op {
        assert!(index < self.len());
        &mut self.cells[index].op
    }

    pub fn push(&mut self, op: Op) -> &mut Op {
        let run = handler!(|_, _, _| Flow::Decline);
        let index = self.len();
        self.cells.truncate(index);
        let cells = [op, Op { run, ..op }].map(|op| Cell {
            op,
            link: 0,
            toll: UNLINKED,
        });
        self.cells.extend(cells);
        self.op_mut(index)
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        *self.entries = Default::default();
    }

    pub fn is_linked(&self, branch: usize) -> bool {
        self.cells[branch].toll != UNLINKED
    }

    pub fn link(&mut self, branch: usize, target: usize) {
        assert!(target < self.len());
        let cell = &mut self.cells[branch];
        (cell.link, cell.toll) = (distance(branch, target), cell.op.instructions_after.into());
    }

    pub fn entry(&self, pc: u32, observed: bool) -> Option<usize> {
        let distance = self.entries[usize::from(observed)].all.get(pc)?;
        Some(distance as usize / size_of::<Cell>())
    }

    pub fn set_entry(&mut self, pc: u32, observed: bool, target: usize) {
        assert!(target < self.len());
        let entries = &mut self.entries[usize::from(observed)];
        entries.all.set(pc, distance(0, target));
        entries.latest.set(pc, distance(0, target));
    }

    #[inline]
    pub fn run<'a>(
        &'a self,
        start: usize,
        state: &mut State,
        fuel: i32,
        observer: Watcher<'a>,
    ) -> Chain {
        assert!(start < self.len());
        let first = Cursor(NonNull::from(&self.cells[..]).cast(), PhantomData);
        let mut context = Context {
            first,
            entries: &self.entries[usize::from(observer.is_some())],
            ended_at: first,
            fuel,
            exception: None,
            observer,
            block: None,
        };
        // SAFETY: `start` was checked above.
        let exit = unsafe { first.moved(distance(0, start)) }.run(state, &mut context);
        let last = context.ended_at.cell();
        if exit == Exit::Branched {
            context.fuel += last.toll - i32::from(last.op.instructions_after);
        }
        Chain {
            exit,
            ended_at: (context.ended_at.0.addr().get() - first.0.addr().get()) / size_of::<Cell>(),
            fuel_used: fuel.abs_diff(context.fuel),
            exception: context.exception,
            unreported_block: context.block,
        }
    }
}

/// Makes a [`Handler`] from a function of the state, one operation and the context.
macro_rules! handler {
    ($body:expr) => {
        (|state, cursor, context| $crate::cpu::fast::chain::thread(state, cursor, context, $body))
            as $crate::cpu::fast::chain::Handler
    };
}
pub(super) use handler;

#[inline(always)]
pub fn thread<'a>(
    state: &mut State,
    cursor: Cursor<'a>,
    context: &mut Context<'a>,
    body: impl FnOnce(&mut State, &Op, &mut Context) -> Flow,
) -> Exit {
    match body(state, &cursor.cell().op, context) {
        // SAFETY: only the last cell has none after it, and its handler never goes on.
        Flow::Next => unsafe { cursor.moved(size_of::<Cell>() as i32) }.run(state, context),
        Flow::Branch => branch(state, cursor, context),
        Flow::Jump(pc) => jump::<false>(state, cursor, context, pc),
        Flow::Select(pc) => jump::<true>(state, cursor, context, pc),
        Flow::Leave(pc) => {
            state.slots[PC] = pc;
            end(cursor, context, Exit::Left)
        }
        Flow::Open(address, len) => open_and_retry(state, cursor, context, address, len),
        Flow::Defer(handler) => handler(state, cursor, context),
        Flow::Decline => end(cursor, context, Exit::Declined),
        Flow::Raise(exception) => {
            context.exception = Some(exception);
            end(cursor, context, Exit::Raised)
        }
    }
}

/// Pays for a block that is being left, and says whether there is fuel for another.
#[inline(always)]
fn charge(context: &mut Context, cost: i32) -> bool {
    context.fuel = context.fuel.wrapping_sub(cost);
    context.fuel >= 0
}

#[inline(always)]
fn branch<'a>(state: &mut State, cursor: Cursor<'a>, context: &mut Context<'a>) -> Exit {
    if charge(context, cursor.cell().toll) {
        // SAFETY: the link is zero, or `link` checked it.
        return unsafe { cursor.moved(cursor.cell().link) }.run(state, context);
    }
    end(cursor, context, Exit::Branched)
}

#[inline(always)]
fn jump<'a, const BY_LANDING: bool>(
    state: &mut State,
    cursor: Cursor<'a>,
    context: &mut Context<'a>,
    pc: u32,
) -> Exit {
    if charge(context, cursor.cell().op.instructions_after.into()) {
        if BY_LANDING && context.entries.latest.get(pc).is_some() {
            return LANDINGS[pc as usize % LANDINGS.len()](state, cursor, context);
        }
        if let Some(distance) = context.entries.all.get(pc) {
            // SAFETY: `set_entry` checked it.
            return unsafe { context.first.moved(distance) }.run(state, context);
        }
    }
    state.slots[PC] = pc;
    end(cursor, context, Exit::Jumped)
}

#[inline(always)]
fn end<'a>(cursor: Cursor<'a>, context: &mut Context<'a>, exit: Exit) -> Exit {
    std::hint::cold_path();
    context.ended_at = cursor;
    exit
}

#[cold]
#[inline(never)]
fn open_and_retry<'a>(
    state: &mut State,
    cursor: Cursor<'a>,
    context: &mut Context<'a>,
    address: u32,
    len: u32,
) -> Exit {
    if state.memory.open(address, len).is_ok() && !state.memory.code_is_stale() {
        return cursor.run(state, context);
    }
    end(cursor, context, Exit::Declined)
}
