//! Takes a state along every path from a routine's start, learning from each branch.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use vaxeq_vax::isa::{Opcode, Operation};

use super::linear::{Linear, Symbol};
use super::locals::{Fact, Root};
use super::loops::{Head, Plan};
use super::region::Region;
use super::state::{Flags, State, States};
use super::{Event, Point, Tracer};
use crate::front::flow::Control;

/// The states in which code leaves, by the instruction that it leaves with.
#[derive(Default)]
pub struct Exits {
    pub ret: Vec<State>,
    pub rsb: Vec<State>,
}

/// One pass through a region.
struct Sweep<'r> {
    module: usize,
    region: &'r Region,
    /// By rank, the states that have come to each node and not gone through it.
    arriving: Vec<States>,
    /// Each loop that has been entered, with its rank.
    heads: Vec<(usize, Head)>,
    exits: Exits,
}

impl<'r> Sweep<'r> {
    fn new(module: usize, region: &'r Region, first: State) -> Self {
        let mut arriving = vec![States::new(); region.order.len()];
        arriving[0].push(first);
        Self {
            module,
            region,
            arriving,
            heads: Vec::new(),
            exits: Exits::default(),
        }
    }
}

/// By the rank of each loop's head.
type Plans = FxHashMap<usize, Plan>;

impl Tracer<'_> {
    pub(super) fn run(&mut self, start: Point, state: State) -> Exits {
        let nodes = &self.program.flows[start.module].nodes;
        let region = Region::whole(nodes, start.node, self.fuel).unwrap_or_else(|| {
            self.fuel = self.fuel.min(self.program.glance());
            Region::nearest(nodes, start.node, self.fuel)
        });
        let (mut plans, noted) = (Plans::default(), self.events.len());
        let mut sweep = loop {
            let mut sweep = Sweep::new(start.module, &region, state.clone());
            self.advance(&mut sweep, 0..region.past_loops, &mut plans);
            if !self.correct(&mut sweep, &mut plans) || self.fuel == 0 {
                break sweep;
            }
            self.events.truncate(noted);
        };
        self.advance(
            &mut sweep,
            region.past_loops..region.order.len(),
            &mut plans,
        );
        if !region.is_whole || self.fuel == 0 {
            self.fuel = 0;
            self.note(Event::Lost("there is too much code to follow"));
        }
        sweep.exits
    }

    /// Takes in the states that have come back to each loop, and says whether any plan changed.
    fn correct(&mut self, sweep: &mut Sweep, plans: &mut Plans) -> bool {
        let mut is_changed = false;
        // Inner loops come first, since an outer one's steps may depend on their turns.
        while let Some((rank, head)) = sweep.heads.pop() {
            let again = std::mem::take(&mut sweep.arriving[rank]);
            if let Some(again) = State::join(again, &mut self.locals) {
                let plan = plans.entry(rank).or_default();
                is_changed |= plan.correct(head, &again, &mut self.locals);
            }
        }
        is_changed
    }

    /// Goes through the nodes of these ranks.
    fn advance(&mut self, sweep: &mut Sweep, ranks: Range<usize>, plans: &mut Plans) {
        let (module, region) = (sweep.module, sweep.region);
        for rank in ranks {
            let arrived = std::mem::take(&mut sweep.arriving[rank]);
            let Some(mut state) = State::join(arrived, &mut self.locals) else {
                continue;
            };
            let Some(fuel) = self.fuel.checked_sub(1) else {
                break;
            };
            if region.is_head[rank] {
                let head = plans
                    .entry(rank)
                    .or_default()
                    .enter(state, &mut self.locals);
                state = head.state.clone();
                sweep.heads.push((rank, head));
            }
            let node = region.order[rank];
            let point = Point { module, node };
            (self.point, self.accesses, self.fuel) = (point, 0, fuel);
            let Some(state) = self.step(state, &mut sweep.exits) else {
                continue;
            };
            self.point = point;
            let next = &self.program.node(point).next;
            let states = std::iter::repeat_n(state, next.len());
            for (way, (&to, mut state)) in next.iter().zip(states).enumerate() {
                self.learn(&mut state, way == 1);
                if let Some(to) = region.rank(to) {
                    sweep.arriving[to].push(state);
                }
            }
        }
    }

    /// The state after the node in hand, unless it leaves.
    fn step(&mut self, mut state: State, exits: &mut Exits) -> Option<State> {
        let node = self.program.node(self.point);
        match (node.control, node.instruction.as_deref()) {
            (Control::Ret | Control::End, _) => exits.ret.push(state),
            (Control::Rsb, _) => exits.rsb.push(state),
            (Control::Jump(target), _) => self.jump(target, state, exits),
            (Control::Call(_) | Control::Subroutine(_), _) if node.next.is_empty() => {
                self.note(Event::Lost("it calls code that may return elsewhere"));
            }
            (Control::Call(target), Some(call)) => return self.call(call, target, state),
            (Control::Subroutine(target), Some(call)) => {
                return self.subroutine(call, target, state, exits);
            }
            (_, instruction) => {
                if let Some(instruction) = instruction {
                    self.execute(instruction, &mut state);
                }
                return Some(state);
            }
        }
        None
    }

    /// Adds what it shows that the instruction in hand branches, or does not.
    fn learn(&mut self, state: &mut State, is_taken: bool) -> Option<()> {
        use Opcode::*;
        let opcode = self.program.instruction(self.point)?.opcode;
        // The loop instructions leave their index and limit in the order that suits this.
        let (signed, relation) = match opcode {
            BEQL | BNEQ => (false, None),
            BGTR | BLEQ | SOBGTR | AOBLSS => (true, Some(1)),
            BGEQ | BLSS | SOBGEQ | AOBLEQ => (true, Some(0)),
            BGTRU | BLEQU => (false, Some(1)),
            BGEQU | BLSSU => (false, Some(0)),
            _ if opcode.operation() == Operation::AddCompareBranch => (true, Some(0)),
            _ => return None,
        };
        let holds = is_taken != matches!(opcode, BEQL | BLEQ | BLSS | BLEQU | BLSSU);
        let Flags {
            sides,
            size,
            is_comparison,
        } = state.flags.as_deref()?.clone();
        let [left, right] = sides.map(|side| self.narrow(side, size, signed));
        let difference = left.clone() - right.clone();
        match relation {
            None => self.learn_equality(state, difference, size, holds),
            Some(_) if !signed && !is_comparison => {}
            Some(margin) => {
                let (lesser, room) = match holds {
                    true => (right, difference - margin),
                    false => (left, difference * -1 + (margin - 1)),
                };
                if !signed && matches!(lesser.sole(), Some(Symbol::Local(_))) {
                    state.learn(Fact::NotNegative(lesser));
                }
                state.learn(Fact::NotNegative(room));
            }
        }
        Some(())
    }

    fn learn_equality(&mut self, state: &mut State, difference: Linear, size: u32, differs: bool) {
        if difference.sole().is_some() && difference.constant == 0 {
            for root in self.locals.roots(&difference) {
                if let Root::Input(input) = root {
                    self.note(Event::Tested(input));
                }
            }
        }
        if differs {
            state.learn(Fact::NotZero(difference));
        } else if let Some(&Symbol::Local(id)) = difference.sole()
            && self.locals.0[id].is_fresh
        {
            let zeros = state
                .cells
                .values_mut()
                .filter(|value| value.sum == difference && value.width <= size);
            zeros.for_each(|value| Rc::make_mut(value).sum = 0.into());
        }
    }
}
