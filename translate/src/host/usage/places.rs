//! Says which inputs are addresses, and which of them each access of a trace is through.

use super::Stated;
use super::pointer::TEXT;
use crate::arguments::Form;
use crate::host::trace::{
    Access, Event, Facts, Input, Label, Linear, Locals, Point, Root, Roots, Symbol, Trace,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Root(Root),
    Static(Label),
}

pub struct Placed<'t> {
    pub point: Point,
    pub access: &'t Access,
    pub owner: Owner,
    /// From the owner's address, if that is known.
    pub offset: Option<Linear>,
    pub facts: Facts,
}

pub struct Places<'t> {
    pub placed: Vec<Placed<'t>>,
    pub pointers: Roots,
    pub numbers: Roots,
    /// Those that an address was made from, of which any one might be the pointer.
    pub unclear: Vec<(Point, Root)>,
    /// Whether it goes through addresses that it finds in the modules' data, or calls other code.
    pub looks_elsewhere: bool,
}

impl<'t> Places<'t> {
    pub fn of(trace: &'t Trace, stated: &Stated) -> Self {
        let mut places = Self {
            placed: Vec::new(),
            pointers: Roots::new(),
            numbers: Roots::new(),
            unclear: Vec::new(),
            looks_elsewhere: false,
        };
        let (mut addresses, mut texts) = (Vec::new(), Roots::new());
        for (point, event) in &trace.events {
            match event {
                Event::Number(root) => places.numbers.insert(*root),
                Event::Word(input) => texts.insert(Root::Fetched(*input, Some(TEXT))),
                Event::Outside => places.looks_elsewhere = true,
                Event::Access(access) if access.size.number() != Some(0) => {
                    let choices = trace.locals.choices(&access.address, &access.facts);
                    addresses.extend(choices.into_iter().map(|choice| (*point, access, choice)));
                }
                _ => {}
            }
        }
        let values = places.take_stated(stated);
        let roots = |address: &Linear| &trace.locals.roots(address) - &values;
        for (.., (address, _)) in &addresses {
            let all = roots(address);
            let mut likely = &all - &places.numbers;
            likely.retain(
                |root| !matches!(*root, Root::Fetched(from, _) if all.contains(&Root::Input(from))),
            );
            places.pointers.extend(
                [likely, &all & &texts, all]
                    .into_iter()
                    .find(|roots| roots.len() == 1)
                    .into_iter()
                    .flatten(),
            );
        }
        for (point, access, (address, facts)) in addresses {
            for (owner, offset) in places.owners(point, &address, roots(&address), &trace.locals) {
                places.placed.push(Placed {
                    point,
                    access,
                    owner,
                    offset,
                    facts: facts.clone(),
                });
            }
        }
        places
    }

    /// Gives the inputs that are said not to be addresses.
    fn take_stated(&mut self, stated: &Stated) -> Roots {
        let mut values = Roots::new();
        for (&input, form) in stated {
            match form {
                Form::Inferred => {}
                Form::Value | Form::Quad | Form::Float(_) => values.insert(Root::Input(input)),
                _ => self.pointers.insert(Root::Input(input)),
            }
        }
        self.numbers = &self.numbers | &values;
        values
    }

    fn owners(
        &mut self,
        point: Point,
        address: &Linear,
        roots: Roots,
        locals: &Locals,
    ) -> Vec<(Owner, Option<Linear>)> {
        if let Some(&(Symbol::Static(label), 1)) = address.terms.first() {
            return vec![(
                Owner::Static(label),
                Some(address.clone() - Symbol::Static(label)),
            )];
        }
        self.looks_elsewhere |= roots.is_empty() && !address.is_own() && address.number().is_none();
        let pointers = &roots & &self.pointers;
        let offset = |root: Root| match root {
            Root::Input(input) => {
                Some(address.clone() - input.whole()).filter(|rest| !mentions(rest, input))
            }
            Root::Fetched(..) => None,
        };
        let is_plain = pointers.len() == 1
            && pointers
                .iter()
                .all(|&root| matches!(root, Root::Fetched(..)) || offset(root).is_some());
        // Beside a pointer, a term of its own is an offset. Any other root may be a pointer too.
        let terms = address
            .terms
            .iter()
            .filter(|(symbol, _)| is_plain && matches!(symbol, Symbol::Part(_)));
        let offsets: Roots = terms
            .flat_map(|(symbol, _)| locals.roots(&symbol.clone().into()))
            .collect();
        let others = &(&(&roots - &pointers) - &self.numbers) - &offsets;
        self.unclear
            .extend(others.into_iter().map(|root| (point, root)));
        pointers
            .into_iter()
            .map(|root| (Owner::Root(root), offset(root).filter(|_| is_plain)))
            .collect()
    }

    pub fn through(&self, input: Input) -> impl Iterator<Item = &Placed<'t>> {
        self.placed
            .iter()
            .filter(move |placed| placed.owner == Owner::Root(Root::Input(input)))
    }

    pub fn is_pointer(&self, input: Input) -> bool {
        self.pointers.contains(&Root::Input(input))
    }
}

fn mentions(sum: &Linear, input: Input) -> bool {
    input
        .whole()
        .sole()
        .is_some_and(|symbol| sum.factor(symbol) != 0)
}
