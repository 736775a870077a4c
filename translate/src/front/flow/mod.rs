//! The flow graph: which bytes are code, which routines they form, and what each one needs.
//!
//! `analyse` lists the stages in order. Each later one fills in more of [`Step`] and [`Routine`].

mod calls;
mod clobbers;
mod conditions;
mod conventions;
mod decode;
mod effects;
mod entries;
mod frames;
mod graph;
mod handlers;
mod layout;
mod liveness;
mod node;
mod order;
mod parameters;
mod partition;
mod pointers;
mod reach;
mod returns;
mod rewriting;
mod ruled;
mod set;
mod spread;
mod stack;
mod traits;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use vaxeq_vax::asm::{Assembly, Instruction};
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::object::{PsectId, SymbolId};

pub use conditions::branch_test;
use conventions::Conventions;
pub use conventions::analyse_all;
pub use effects::{Effects, flags_written, registers_written};
pub use handlers::sets_handler;
pub use layout::Layout;
pub use node::{Control, Exposure, Fault, Node, Target};
pub use order::postorder;
pub use parameters::Parameters;
pub use set::{Cell, Set};
pub use stack::{Arguments, StackUse};
pub use traits::Traits;

use crate::name_map::Place;
use crate::rules::Edits;

pub type StepId = usize;
pub type RoutineId = usize;
/// A module's flow, or why it is refused.
pub type Analysed<'a> = Result<Flow<'a>, Vec<Diagnostic>>;

pub struct Flow<'a> {
    pub layout: Layout<'a>,
    pub nodes: Vec<Node<'a>>,
    pub steps: Vec<Step>,
    /// In source order.
    pub routines: Vec<Routine>,
    /// Where the program starts.
    pub transfer: Option<RoutineId>,
    /// Immediate operands whose address is taken: where each constant lies, and its size.
    pub literals: Vec<(Place, u32)>,
    /// Each call that is resumed, and a routine that it may be resumed in.
    resumptions: Vec<(StepId, RoutineId)>,
    images: FxHashSet<PsectId>,
    /// Whether a handler may go on elsewhere after any instruction, and so need every register.
    is_redirectable: bool,
    /// Whether the module sets a handler that might continue from a fault.
    may_continue: bool,
    called: FxHashSet<SymbolId>,
    /// What a call through a pointer may change.
    clobbered_by_pointer: Set,
    /// The externals that other modules at hand define.
    siblings: FxHashMap<SymbolId, conventions::Convention>,
}

/// A [`Node`] as part of one routine. A short ending that routines share is a step of each.
#[derive(Debug, Default)]
pub struct Step {
    pub node: usize,
    pub routine: RoutineId,
    /// As the node's, but a [`Target::Local`] is a routine.
    pub control: Control,
    /// The step after it, then its branch targets.
    pub next: SmallVec<[StepId; 2]>,
    pub previous: SmallVec<[StepId; 2]>,
    /// The bytes that are pushed when it starts, since the routine was called.
    pub depth: Option<i32>,
    pub stack: StackUse,
    pub effects: Effects,
    /// What is live after it.
    pub live: Set,
    /// The instruction whose operands or result a conditional branch can test directly.
    pub setter: Option<StepId>,
    /// How many branches have this step as their setter.
    pub tests: u32,
}

/// Code with one way in. A jump from one routine to another is a tail call.
#[derive(Debug, Default)]
pub struct Routine {
    /// The first is the entry. Each other comes after one of its predecessors.
    pub steps: Range<StepId>,
    /// The entry mask of a procedure: a routine that CALLS and CALLG enter.
    pub mask: Option<u16>,
    pub exposure: Exposure,
    /// Whether it can run above a JSB's return address.
    pub in_subroutine: bool,
    pub traits: Traits,
    /// Whether a handler may unwind one of its calls, and set R0 and R1.
    pub is_handled: bool,
    /// The traps that the PSW may enable while it runs.
    pub enables: u16,
    /// Whether what it pushes is kept in local variables.
    pub has_slots: bool,
    /// The arguments that it takes by value, unless it works on the argument list itself.
    pub parameters: Option<Parameters>,
    /// What its caller may find changed.
    pub clobbers: Set,
    /// What it reads before writing, or passes through to an output.
    pub inputs: Set,
    /// What it may change and some caller goes on to use.
    pub outputs: Set,
    /// The registers that it must keep in the machine state, because other code finds them there.
    pub machine: u16,
    /// Whether something in the module reaches it through its uniform entry.
    pub entered: bool,
}

impl Routine {
    fn is_called_by_pointer(&self) -> bool {
        self.mask.is_some() && self.exposure.addressed
    }

    fn is_jumped_to_by_pointer(&self) -> bool {
        self.mask.is_none() && self.exposure.addressed
    }

    /// The registers that a procedure hands back in the machine state: all outputs but R0.
    pub fn delivered(&self) -> u16 {
        self.mask.map_or(0, |_| self.outputs.register_mask() & !1)
    }
}

/// Finds the routines of a module.
fn analyse<'a>(
    assembly: &'a Assembly,
    conventions: &Conventions,
    edits: &'a Edits,
) -> Analysed<'a> {
    let mut layout = Layout::new(assembly, edits);
    let siblings = conventions.used_by(&layout);
    let mut returns = returns::Returns::new(&siblings, conventions, edits.is_library);
    let mut flow = loop {
        let mut flow = partition::into_routines(entries::explore(layout, &returns)?);
        flow.siblings.clone_from(&siblings);
        stack::measure(&mut flow);
        traits::infer(&mut flow, conventions)?;
        parameters::find(&mut flow);
        if !returns.learn(&flow) {
            break flow;
        }
        layout = flow.layout;
    };
    stack::promote(&mut flow);
    spread::spread(&mut flow);
    effects::record(&mut flow);
    clobbers::solve(&mut flow);
    conditions::pair(&mut flow);
    liveness::solve(&mut flow);
    Ok(flow)
}

impl Flow<'_> {
    /// Whether a statement is an instruction, an entry mask or a CASE table.
    pub fn is_code(&self, statement: usize) -> bool {
        self.layout.is_code(statement)
    }

    /// Whether the program reads a psect's code or does sums on addresses in it.
    pub fn has_image(&self, psect: PsectId) -> bool {
        self.images.contains(&psect)
    }

    /// Whether an external symbol is known to be a routine.
    pub fn is_called(&self, symbol: SymbolId) -> bool {
        self.called.contains(&symbol) || self.layout.edits.called.contains(&symbol)
    }

    /// A tail call has none: the instruction that jumps comes before it.
    pub fn instruction(&self, step: &Step) -> Option<&Instruction> {
        match step.control {
            Control::Jump(Target::Local(_)) => None,
            _ => self.nodes[step.node].instruction.as_deref(),
        }
    }

    /// The node where a routine starts.
    pub fn head(&self, routine: &Routine) -> &Node<'_> {
        &self.nodes[self.steps[routine.steps.start].node]
    }

    /// Whether a step leaves the rest of its routine to be resumed at its return address.
    pub fn is_resumed(&self, step: &Step) -> bool {
        matches!(step.control, Control::Call(_) | Control::Subroutine(_))
            && self.nodes[step.node].next.is_empty()
    }

    /// Whether a call or tail call goes through the uniform entry, and not straight to a function.
    pub fn uses_entry(&self, step: &Step) -> bool {
        let caller = &self.routines[step.routine];
        let Some(callee) = step.control.local().map(|id| &self.routines[id]) else {
            return true;
        };
        match step.control {
            Control::Call(_) => {
                let given = step.stack.arguments.count();
                let has_arguments = given
                    .zip(callee.parameters)
                    .is_some_and(|(given, read)| given >= read.count());
                let saves_machine = callee.mask.unwrap_or(0) & callee.machine != 0;
                let needs_frame = callee.traits.frame || callee.traits.opaque || saves_machine;
                let caller_needs_one =
                    caller.enables != 0 || caller.is_handled || self.is_resumed(step);
                needs_frame || !has_arguments || caller_needs_one
            }
            Control::Subroutine(_) => callee.traits.opaque || callee.traits.ret,
            _ => caller.traits.general,
        }
    }

    /// The only step that control can come from.
    fn sole_previous(&self, id: StepId) -> Option<StepId> {
        let step = &self.steps[id];
        match step.previous[..] {
            [previous] if self.routines[step.routine].steps.start != id => Some(previous),
            _ => None,
        }
    }

    /// For each routine, the steps that call it or jump to it.
    fn callers(&self) -> Vec<Vec<StepId>> {
        let mut callers = vec![Vec::new(); self.routines.len()];
        for (id, step) in self.steps.iter().enumerate() {
            if let Some(callee) = step.control.local() {
                callers[callee].push(id);
            }
        }
        callers
    }
}
