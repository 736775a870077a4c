//! What the linker would know: the facts that one module needs about the others.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use vaxeq_vax::asm::{Assembly, Statement, StatementKind};
use vaxeq_vax::object::{Psect, SymbolKind, Value};

use super::symbols::{Symbols, place_of};

/// What a global symbol turns out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Global {
    Number(i32),
    Routine,
    Data,
    /// No module at hand defines it.
    Undefined,
}

/// A psect as all the modules together make it.
#[derive(Clone, Debug, Default)]
pub struct SharedPsect<'a> {
    pub overlaid: bool,
    /// The largest contribution.
    pub size: u32,
    pub alignment: u32,
    /// The first module that gives it initial values.
    pub initialiser: Option<&'a Assembly>,
    contributions: usize,
    /// Whether some contribution makes sense only beside the others.
    open_ended: bool,
}

impl SharedPsect<'_> {
    /// Whether the modules build one table in it, so that their parts must stay together.
    pub fn is_concatenated(&self) -> bool {
        !self.overlaid && self.contributions > 1 && self.open_ended
    }
}

#[derive(Clone, Debug, Default)]
pub struct Linkage<'a> {
    /// Every global and external symbol, in order of name.
    pub globals: BTreeMap<String, Global>,
    pub psects: BTreeMap<String, SharedPsect<'a>>,
}

impl<'a> Linkage<'a> {
    /// The modules are in link order.
    pub fn new(assemblies: impl IntoIterator<Item = &'a Assembly>) -> Self {
        let mut linkage = Self::default();
        for assembly in assemblies {
            let contents = Contents::of(assembly);
            linkage.add_globals(assembly, &contents);
            linkage.add_psects(assembly, &contents);
        }
        linkage
    }

    /// The value of an external symbol that is a number: another module's, or the system's.
    pub fn number(&self, name: &str) -> Option<i32> {
        match self.globals.get(name)? {
            Global::Number(value) => Some(*value),
            Global::Undefined => vaxeq_vax::vms::system_symbol(name).map(u32::cast_signed),
            Global::Routine | Global::Data => None,
        }
    }

    fn add_globals(&mut self, assembly: &Assembly, contents: &Contents) {
        let symbols = assembly.module.symbols.iter();
        for symbol in symbols.filter(|symbol| symbol.global || symbol.kind == SymbolKind::External)
        {
            let global = match &symbol.value {
                None => Global::Undefined,
                Some(Value::Absolute(value)) => Global::Number(*value),
                Some(value) if symbol.entry_mask.is_some() || contents.is_routine(value) => {
                    Global::Routine
                }
                Some(_) => Global::Data,
            };
            let known = self
                .globals
                .entry(symbol.name.clone())
                .or_insert(Global::Undefined);
            if *known == Global::Undefined || (global != Global::Undefined && !symbol.weak) {
                *known = global;
            }
        }
    }

    fn add_psects(&mut self, assembly: &'a Assembly, contents: &Contents) {
        for (index, psect) in assembly.module.psects.iter().enumerate() {
            let facts = contents.psects[index];
            if psect.is_absolute() || facts.has_code || (psect.size == 0 && !facts.ends_with_label)
            {
                continue;
            }
            let shared = self.psects.entry(psect.name.clone()).or_default();
            shared.overlaid |= psect.is_overlaid();
            shared.size = shared.size.max(psect.size);
            shared.alignment = shared.alignment.max(psect.alignment);
            shared.contributions += 1;
            shared.open_ended |= psect.size == 0 || !facts.starts_with_used_label;
            if is_initialised(psect) {
                shared.initialiser.get_or_insert(assembly);
            }
        }
    }
}

pub fn is_initialised(psect: &Psect) -> bool {
    !psect.stored.is_empty() || !psect.relocations.is_empty()
}

#[derive(Clone, Copy, Default)]
struct PsectFacts {
    has_code: bool,
    starts_with_used_label: bool,
    ends_with_label: bool,
}

/// What a glance at one module's statements shows.
struct Contents {
    psects: Vec<PsectFacts>,
    /// The psects and offsets at which a routine could start.
    instructions: FxHashSet<(usize, u32)>,
}

impl Contents {
    fn of(assembly: &Assembly) -> Self {
        let module = &assembly.module;
        let mut contents = Self {
            psects: vec![PsectFacts::default(); module.psects.len()],
            instructions: FxHashSet::default(),
        };
        let symbols = Symbols::new(assembly);
        let mut previous: Option<&Statement> = None;
        for statement in &assembly.statements {
            let facts = &mut contents.psects[statement.psect];
            for label in symbols.labels(statement) {
                let is_used = symbols.is_used(label) || module.symbols[label].global;
                facts.starts_with_used_label |= is_used && statement.offset == 0;
                facts.ends_with_label |= statement.offset == module.psects[statement.psect].size;
            }
            if let StatementKind::Instruction(_) = statement.kind {
                facts.has_code = true;
                contents
                    .instructions
                    .insert((statement.psect, statement.offset));
                // A word just before an instruction is a hand-written entry mask.
                if let Some(mask) =
                    previous.filter(|mask| mask.size == 2 && mask.psect == statement.psect)
                {
                    contents.instructions.insert((mask.psect, mask.offset));
                }
            }
            if statement.size > 0 {
                previous = Some(statement);
            }
        }
        contents
    }

    fn is_routine(&self, value: &Value) -> bool {
        place_of(value)
            .is_some_and(|place| self.instructions.contains(&(place.psect, place.offset)))
    }
}
