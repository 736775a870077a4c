//! Orders and cycles of a directed graph whose vertices are numbered from 0.

/// The vertices that `roots` reach, each after all that it leads to, cycles aside.
pub fn postorder<I: Iterator<Item = usize>>(
    count: usize,
    roots: impl IntoIterator<Item = usize>,
    successors: impl Fn(usize) -> I,
) -> Vec<usize> {
    let mut seen = vec![false; count];
    let mut order = Vec::with_capacity(count);
    let mut path = Vec::new();
    for root in roots {
        if !std::mem::replace(&mut seen[root], true) {
            path.push((root, successors(root)));
        }
        while let Some((vertex, rest)) = path.last_mut() {
            match rest.find(|&next| !seen[next]) {
                Some(next) => {
                    seen[next] = true;
                    path.push((next, successors(next)));
                }
                None => {
                    order.push(*vertex);
                    path.pop();
                }
            }
        }
    }
    order
}

/// For each vertex, a number that it shares with just those on a cycle with it.
pub fn cycles(count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
    let (mut forward, mut backward) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for (from, to) in edges {
        forward[from].push(to);
        backward[to].push(from);
    }
    let mut components = vec![usize::MAX; count];
    let order = postorder(count, 0..count, |vertex| forward[vertex].iter().copied());
    for &root in order.iter().rev() {
        let mut work = vec![root];
        while let Some(vertex) = work.pop() {
            if components[vertex] == usize::MAX {
                components[vertex] = root;
                work.extend(&backward[vertex]);
            }
        }
    }
    components
}

/// Vertices that wait to be looked at again, each at most once at a time.
pub struct Worklist {
    stack: Vec<usize>,
    waiting: Vec<bool>,
}

impl Worklist {
    /// Holds every vertex, the last on top.
    pub fn full(count: usize) -> Self {
        Self {
            stack: (0..count).collect(),
            waiting: vec![true; count],
        }
    }

    pub fn add(&mut self, vertex: usize) {
        if !std::mem::replace(&mut self.waiting[vertex], true) {
            self.stack.push(vertex);
        }
    }

    pub fn take(&mut self) -> Option<usize> {
        let vertex = self.stack.pop()?;
        self.waiting[vertex] = false;
        Some(vertex)
    }
}
