//! Follows a routine with symbols for its inputs, and records all that it does with them.
//!
//! Values are [`Linear`] sums. `paths` walks a `region` of the flow graph, with `loops` to sum up
//! each cycle and `calls` and `services` for other routines. `execute` and `strings` give
//! instructions their meaning, through the operands of `location`, `memory` and `stack`. Sums of
//! lengths are taken not to overflow.

mod calls;
mod cells;
mod execute;
mod linear;
mod locals;
mod location;
mod loops;
mod memory;
mod paths;
mod region;
mod services;
mod small_set;
mod stack;
mod state;
mod strings;

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use vaxeq_vax::asm::Instruction;
use vaxeq_vax::isa::{AP, DataType, FP, SP};

use crate::front::flow::{Control, Flow, Node};
use cells::Cell;
pub use linear::{Input, Label, Linear, Symbol};
pub use locals::{Facts, Locals, Root, Roots};
use state::State;
pub use state::{Tag, Tags, Value};

/// How many instructions traces may follow: all of a program's together, and each at least and at most.
const FUEL: usize = 1_000_000;
const FUEL_EACH: (usize, usize) = (2_000, 20_000);
/// The same for traces that meet code which they cannot get to the end of. They look at its start
/// only to find what to ask about.
const GLANCE: usize = 2_000;
const LEAST_GLANCE: usize = 32;
/// Where the stack is when a routine starts, from its argument list.
const FIRST_DEPTH: i64 = -64;

/// The modules that are translated together.
pub struct Program<'a> {
    pub flows: Vec<&'a Flow<'a>>,
    /// Where each global routine starts.
    routines: FxHashMap<&'a str, Point>,
    /// How a procedure starts, and how a subroutine does.
    starts: [(State, Locals); 2],
}

/// A node of a module's flow graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub module: usize,
    pub node: usize,
}

/// What an instruction takes a value to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Bits that it only moves or tests for zero.
    Copy,
    Integer,
    Float(DataType),
}

#[derive(Debug)]
pub struct Access {
    /// As in [`Tag::Read`].
    pub identity: u64,
    pub address: Linear,
    pub size: Linear,
    pub facts: Facts,
    pub usage: Use,
    /// For a write, where the value came from.
    pub stored: Option<Tags>,
}

#[derive(Debug)]
pub enum Event {
    /// Memory other than a known place in the stack.
    Access(Access),
    Used(Tag, Use),
    /// It is a length, a count or an index.
    Number(Root),
    /// The word that an input points to is read by itself, as a descriptor's length is.
    Word(Input),
    /// It is stored where the trace does not follow it.
    Kept(Linear),
    /// It is given to this routine, of which nothing is known.
    Passed(Linear, String),
    Called(Linear),
    /// Code runs that may look at any of the modules' data.
    Outside,
    /// The difference between two longwords that are compared.
    Compared(Linear),
    /// A branch tells whether it is zero.
    Tested(Input),
    /// A value from here is copied to a part of the stack that is not followed.
    Spilled(Tag),
    FloatOnStack,
    /// A string is copied from the first address to the second.
    Moved(Linear, Linear),
    /// What the routine does with its inputs is not all known, for this reason.
    Lost(&'static str),
}

pub struct Trace {
    pub events: Vec<(Point, Event)>,
    pub locals: Locals,
    /// R0 and R1, if it returns.
    pub result: Option<[Value; 2]>,
}

struct Tracer<'p> {
    program: &'p Program<'p>,
    events: Vec<(Point, Event)>,
    locals: Locals,
    /// The instruction in hand, and how many accesses it has made.
    point: Point,
    accesses: u32,
    /// The calls in progress: where each was made, and where it went.
    calls: Vec<(Point, Point)>,
    fuel: usize,
}

fn first_state(is_subroutine: bool) -> (State, Locals) {
    let (mut state, mut locals) = (State::default(), Locals::default());
    for number in 0..AP {
        let value = match is_subroutine {
            true => Value::input(Input::Register(number)),
            false => Value::new(locals.unknown(Roots::new()), Tag::Unset),
        };
        state.set(Cell::Register(number), value);
    }
    for (number, depth) in [(AP, 0), (FP, FIRST_DEPTH), (SP, FIRST_DEPTH)] {
        let address = Linear::from(Symbol::Stack) + depth;
        state.set(Cell::Register(number), Value::integer(address));
    }
    (state, locals)
}

impl<'a> Program<'a> {
    pub fn new(flows: Vec<&'a Flow<'a>>) -> Self {
        let mut routines = FxHashMap::default();
        for (module, flow) in flows.iter().enumerate() {
            let symbols = &flow.layout.assembly.module.symbols;
            for routine in &flow.routines {
                let node = flow.steps[routine.steps.start].node;
                for &global in &routine.exposure.globals {
                    routines
                        .entry(symbols[global].name.as_str())
                        .or_insert(Point { module, node });
                }
            }
        }
        Self {
            flows,
            routines,
            starts: [false, true].map(first_state),
        }
    }

    pub fn routine(&self, name: &str) -> Option<Point> {
        self.routines.get(name).copied()
    }

    fn node(&self, point: Point) -> &Node<'a> {
        &self.flows[point.module].nodes[point.node]
    }

    pub fn instruction(&self, point: Point) -> Option<&Instruction> {
        self.node(point).instruction.as_deref()
    }

    /// Such as `stock.mar:12`.
    pub fn position(&self, point: Point) -> String {
        let assembly = self.flows[point.module].layout.assembly;
        let position = assembly
            .sources
            .position(assembly.statements[self.node(point).statement].span);
        let file = position.file.rsplit('/').next().unwrap_or_default();
        format!("{file}:{}", position.line)
    }

    pub fn has_floating_point(&self) -> bool {
        let nodes = self.flows.iter().flat_map(|flow| &flow.nodes);
        let mut operands = nodes
            .flat_map(|node| &node.instruction)
            .flat_map(|instruction| &instruction.operands);
        operands.any(|operand| operand.kind.data.is_float())
    }

    fn glance(&self) -> usize {
        (GLANCE / self.routines.len()).max(LEAST_GLANCE)
    }

    pub fn trace(&self, start: Point) -> Trace {
        let is_subroutine = !matches!(self.node(start).control, Control::Enter(_));
        let (state, locals) = self.starts[usize::from(is_subroutine)].clone();
        let mut tracer = Tracer {
            program: self,
            events: Vec::new(),
            locals,
            point: start,
            accesses: 0,
            calls: Vec::new(),
            fuel: (FUEL / self.routines.len()).clamp(FUEL_EACH.0, FUEL_EACH.1),
        };
        let exits = tracer.run(start, state);
        let end = State::join([exits.ret, exits.rsb].concat(), &mut tracer.locals);
        let result = end.map(|state| tracer.results(&state));
        Trace {
            events: tracer.events,
            locals: tracer.locals,
            result,
        }
    }
}

impl Tracer<'_> {
    fn note(&mut self, event: Event) {
        self.events.push((self.point, event));
    }

    fn unknown(&mut self, tag: Tag) -> Value {
        Value::new(self.locals.unknown(Roots::new()), tag)
    }

    /// The same for an access each time that a loop is traced, and different in each call.
    fn next_identity(&mut self) -> u64 {
        self.accesses += 1;
        FxBuildHasher.hash_one((&self.calls, self.point, self.accesses))
    }

    /// An input that ends in another register is used, though no instruction looked at it.
    fn results(&mut self, state: &State) -> [Value; 2] {
        for number in 0..AP {
            for &tag in state
                .get(Cell::Register(number), &mut self.locals)
                .tags
                .iter()
            {
                if matches!(tag, Tag::Input(input) if input != Input::Register(number)) {
                    self.note(Event::Used(tag, Use::Copy));
                }
            }
        }
        [0, 1].map(|number| self.read_cell(state, Cell::Register(number), 4))
    }
}
