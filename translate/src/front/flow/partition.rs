//! Divides the graph into routines with one way in each.
//!
//! Code that two routines both reach becomes a routine of its own, unless it is a short ending.

use super::graph::Graph;
use super::node::NodeId;
use super::{Control, Flow, Node, Routine, RoutineId, Set, Step, Target, postorder};

/// The most nodes of an ending that each routine gets its own copy of.
const SHORT_ENDING: usize = 3;
const NONE: usize = usize::MAX;

pub fn into_routines<'a>(mut graph: Graph<'a, '_>) -> Flow<'a> {
    let nodes = std::mem::take(&mut graph.nodes);
    let copied: Vec<bool> = (0..nodes.len())
        .map(|id| is_short_ending(&nodes, id))
        .collect();
    let mut is_head = vec![false; nodes.len()];
    let callees = nodes.iter().filter_map(|node| node.control.local());
    for id in callees.chain(graph.exposures.keys().copied()) {
        is_head[id] = true;
    }
    add_shared_heads(&nodes, &copied, &mut is_head);

    let mut heads: Vec<NodeId> = (0..nodes.len()).filter(|&id| is_head[id]).collect();
    heads.sort_by_key(|&id| nodes[id].statement);
    let mut builder = Builder {
        nodes: &nodes,
        copied,
        routine_at: vec![NONE; nodes.len()],
        step_at: vec![NONE; nodes.len()],
        // Tail calls and copied endings are steps too.
        steps: Vec::with_capacity(2 * nodes.len()),
    };
    for (routine, &head) in heads.iter().enumerate() {
        builder.routine_at[head] = routine;
    }
    let routines = heads.iter().map(|&head| Routine {
        steps: builder.steps_from(head),
        mask: match nodes[head].control {
            Control::Enter(mask) => Some(mask),
            _ => None,
        },
        exposure: graph.exposures.remove(&head).unwrap_or_default(),
        ..Routine::default()
    });
    let routines = routines.collect();
    let resumptions = (graph.resumptions.iter())
        .map(|&(call, rest)| (builder.step_of(call), builder.routine_at[rest]));
    Flow {
        routines,
        resumptions: resumptions.collect(),
        transfer: graph.transfer.map(|node| builder.routine_at[node]),
        steps: builder.steps,
        nodes,
        may_continue: super::handlers::may_continue(&graph.layout),
        layout: graph.layout,
        literals: graph.literals,
        images: graph.images,
        called: graph.called,
        is_redirectable: false,
        clobbered_by_pointer: Set::EMPTY,
        siblings: Default::default(),
    }
}

fn is_short_ending(nodes: &[Node], mut id: NodeId) -> bool {
    for _ in 0..SHORT_ENDING {
        match (nodes[id].control, &nodes[id].next[..]) {
            (Control::Call(_) | Control::Subroutine(_) | Control::Enter(_), _) => return false,
            (_, []) => return true,
            (_, &[next]) => id = next,
            _ => return false,
        }
    }
    false
}

/// Makes a head of each node where paths from different heads meet.
fn add_shared_heads(nodes: &[Node], copied: &[bool], is_head: &mut [bool]) {
    let roots = (0..nodes.len()).filter(|&id| is_head[id]);
    let mut order = postorder(nodes.len(), roots, |id| nodes[id].next.iter().copied());
    order.reverse();
    order.retain(|&id| !copied[id]);
    // A new head at the top of a loop changes the owner of what follows, so go round again.
    let mut is_settled = false;
    while !is_settled {
        is_settled = true;
        let mut owners = vec![NONE; nodes.len()];
        let mut visited = vec![false; nodes.len()];
        for &id in &order {
            if is_head[id] {
                owners[id] = id;
            }
            visited[id] = true;
            for &next in nodes[id].next.iter().filter(|&&next| !copied[next]) {
                if owners[next] == NONE {
                    owners[next] = owners[id];
                } else if owners[next] != owners[id] && !is_head[next] {
                    is_head[next] = true;
                    is_settled &= !visited[next];
                }
            }
        }
    }
}

struct Builder<'n> {
    nodes: &'n [Node<'n>],
    copied: Vec<bool>,
    /// For each node that is a head, its routine.
    routine_at: Vec<RoutineId>,
    /// For each node, its latest step.
    step_at: Vec<usize>,
    steps: Vec<Step>,
}

impl Builder<'_> {
    fn steps_from(&mut self, head: NodeId) -> std::ops::Range<usize> {
        let (start, routine) = (self.steps.len(), self.routine_at[head]);
        let mut work = vec![self.add(head, routine)];
        while let Some(id) = work.pop() {
            if matches!(self.steps[id].control, Control::Jump(_)) {
                continue;
            }
            for &node in &self.nodes[self.steps[id].node].next {
                if !(start..self.steps.len()).contains(&self.step_at[node]) {
                    work.push(self.add(node, routine));
                }
                let next = self.step_at[node];
                self.steps[id].next.push(next);
                self.steps[next].previous.push(id);
            }
        }
        start..self.steps.len()
    }

    /// The step that carries out a node which is not copied.
    fn step_of(&self, node: NodeId) -> usize {
        match self.routine_at[node] {
            NONE => self.step_at[node],
            routine => self.steps.partition_point(|step| step.routine < routine),
        }
    }

    fn add(&mut self, node: NodeId, routine: RoutineId) -> usize {
        let local = |node: NodeId| Target::Local(self.routine_at[node]);
        let is_foreign = ![NONE, routine].contains(&self.routine_at[node]) && !self.copied[node];
        let control = match self.nodes[node].control {
            _ if is_foreign => Control::Jump(local(node)),
            Control::Call(Target::Local(callee)) => Control::Call(local(callee)),
            Control::Subroutine(Target::Local(callee)) => Control::Subroutine(local(callee)),
            control => control,
        };
        self.step_at[node] = self.steps.len();
        self.steps.push(Step {
            node,
            routine,
            control,
            ..Step::default()
        });
        self.step_at[node]
    }
}
