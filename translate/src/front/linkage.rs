//! What the linker would know: the facts that one module needs about the others.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use vaxeq_vax::asm::{Assembly, Statement, StatementKind};
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::link::image_section;
use vaxeq_vax::object::{Operator, Psect, PsectId, SymbolKind, Value};

use super::flow::Analysed;
use super::overhang::{self, Overhangs};
use super::symbols::Symbols;
use crate::operand::{each_expression, place_in_psect};
use crate::rules::Edits;
use crate::{Input, fortran};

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
    /// Whether it is a COMMON block of gfortran's.
    pub is_common_block: bool,
    /// The largest contribution.
    pub size: u32,
    pub alignment: u32,
    /// The first module that gives it initial values.
    pub initialiser: Option<&'a Assembly>,
    contributions: usize,
    /// Whether some contribution makes sense only beside the others.
    open_ended: bool,
    /// Whether the program counts on its distance from another psect.
    pub(super) anchored: bool,
    image_section: [bool; 4],
    /// Whether it must lie as the VAX linker would lay it, among its parts and its neighbours.
    pub is_section: bool,
}

impl<'a> SharedPsect<'a> {
    fn make_common_block(&mut self, definer: Option<&'a Assembly>) {
        if !std::mem::replace(&mut self.is_common_block, true) {
            self.initialiser = None;
            self.alignment = self.alignment.max(fortran::COMMON_ALIGNMENT);
        }
        self.initialiser = self.initialiser.or(definer);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Linkage<'a> {
    /// Every global and external symbol, in order of name.
    pub globals: BTreeMap<String, Global>,
    /// The psects that hold only data.
    pub psects: BTreeMap<String, SharedPsect<'a>>,
    /// The names of those that are sections, in the order in which they lie.
    pub sections: Vec<String>,
    overhangs: Vec<Overhangs<'a>>,
}

impl<'a> Linkage<'a> {
    /// The modules are in link order, each with its flow.
    pub fn new(modules: &[Input<'a>], flows: &[Analysed]) -> Self {
        let mut linkage = Self::default();
        for &Input {
            assembly, edits, ..
        } in modules
        {
            let contents = Contents::of(assembly, edits);
            linkage.add_globals(assembly, &contents);
            linkage.add_psects(assembly, &contents);
        }
        linkage.overhangs = overhang::settle(modules, flows, &mut linkage.psects);
        linkage.choose_sections();
        linkage.share_common_blocks(modules);
        linkage
    }

    /// Makes a COMMON block of each overlaid psect of the modules that Fortran calls.
    ///
    /// No module defines one, so that the linker gives it the greatest size that MACRO or Fortran
    /// asks for. Only a module whose `::` labels in it are used by others must.
    fn share_common_blocks(&mut self, modules: &[Input<'a>]) {
        let called = modules.iter().filter(|input| input.edits.fortran);
        let assemblies = called.map(|input| input.assembly);
        let wanted: FxHashSet<&str> = (assemblies.clone())
            .flat_map(|assembly| &assembly.module.symbols)
            .filter(|symbol| symbol.kind == SymbolKind::External)
            .map(|symbol| symbol.name.as_str())
            .collect();
        for assembly in assemblies {
            let exporting: FxHashSet<PsectId> = (assembly.module.symbols.iter())
                .filter(|symbol| symbol.global && wanted.contains(symbol.name.as_str()))
                .filter_map(|symbol| Some(place_in_psect(symbol.value.as_ref()?)?.psect))
                .collect();
            for (index, psect) in assembly.module.psects.iter().enumerate() {
                if let Some(shared) = self.psects.get_mut(&psect.name)
                    && shared.overlaid
                    && fortran::is_name(&psect.name)
                {
                    shared.make_common_block(exporting.contains(&index).then_some(assembly));
                }
            }
        }
    }

    /// A psect is a section if the modules build one table in it, or if it lies among anchored ones.
    fn choose_sections(&mut self) {
        let mut psects: Vec<_> = self
            .psects
            .iter_mut()
            .filter(|(_, psect)| !psect.overlaid)
            .collect();
        psects.sort_by_key(|(_, psect)| psect.image_section);
        for neighbours in psects.chunk_by_mut(|(_, a), (_, b)| a.image_section == b.image_section) {
            // A psect with nothing but a label marks where its neighbours start or end.
            let is_anchor = |(_, psect): &(_, &mut SharedPsect)| psect.anchored || psect.size == 0;
            let first = neighbours.iter().position(is_anchor);
            let last = neighbours.iter().rposition(is_anchor);
            for (index, (name, psect)) in neighbours.iter_mut().enumerate() {
                let is_among = first
                    .zip(last)
                    .is_some_and(|(first, last)| (first..=last).contains(&index));
                psect.is_section = is_among || (psect.contributions > 1 && psect.open_ended);
                self.sections
                    .extend(psect.is_section.then(|| (*name).clone()));
            }
        }
    }

    /// The bytes to add to each of a module's psects, unless it reaches where nothing can be added.
    pub(super) fn margins(&self, assembly: &Assembly) -> Result<&[u32], Vec<Diagnostic>> {
        let own = (self.overhangs.iter()).find(|each| std::ptr::eq(each.assembly, assembly));
        let own = own.expect("the linkage is of this module too");
        match own.refusals.is_empty() {
            true => Ok(&own.margins),
            false => Err(own.refusals.clone()),
        }
    }

    /// The value of an external symbol that is a number: another module's, or the system's.
    pub fn number(&self, name: &str) -> Option<i32> {
        match self.globals.get(name)? {
            Global::Number(value) => Some(*value),
            Global::Undefined => vaxeq_vax::starlet::system_symbol(name).map(u32::cast_signed),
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
            shared.image_section = image_section(psect);
            shared.anchored |= facts.is_measured_from;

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

fn note_distances(value: &Value, distances: &mut Vec<[PsectId; 2]>) {
    let Value::Complex(formula) = value else {
        return;
    };
    if let (Operator::Subtract, Some(to), Some(from)) = (
        formula.operator,
        place_in_psect(&formula.left),
        place_in_psect(&formula.right),
    ) {
        distances.push([from.psect, to.psect]);
    }
    note_distances(&formula.left, distances);
    note_distances(&formula.right, distances);
}

#[derive(Clone, Copy, Default)]
struct PsectFacts {
    has_code: bool,
    starts_with_used_label: bool,
    ends_with_label: bool,
    /// Whether it takes part in a distance between two psects of data.
    is_measured_from: bool,
}

/// What a glance at one module's statements shows.
struct Contents {
    psects: Vec<PsectFacts>,
    /// The psects and offsets at which a routine could start.
    instructions: FxHashSet<(usize, u32)>,
}

impl Contents {
    fn of(assembly: &Assembly, edits: &Edits) -> Self {
        let module = &assembly.module;
        let mut contents = Self {
            psects: vec![PsectFacts::default(); module.psects.len()],
            instructions: FxHashSet::default(),
        };
        let symbols = Symbols::new(assembly, edits);
        let mut previous: Option<&Statement> = None;
        let mut is_labelled = false;
        let mut distances = Vec::new();
        for statement in &assembly.statements {
            let facts = &mut contents.psects[statement.psect];
            for label in symbols.labels(statement) {
                let is_used = symbols.is_used(label) || module.symbols[label].global;
                facts.starts_with_used_label |= is_used && statement.offset == 0;
                facts.ends_with_label |= statement.offset == module.psects[statement.psect].size;
            }
            is_labelled |= !statement.labels.is_empty();
            each_expression(statement, |expression| {
                note_distances(&expression.value, &mut distances)
            });
            if let StatementKind::Instruction(_) = statement.kind {
                facts.has_code = true;
                contents
                    .instructions
                    .insert((statement.psect, statement.offset));
                // A word that runs into an instruction is an entry mask.
                if let Some(mask) = previous
                    .filter(|mask| mask.size == 2 && mask.psect == statement.psect && !is_labelled)
                {
                    contents.instructions.insert((mask.psect, mask.offset));
                }
            }
            if statement.size > 0 {
                (previous, is_labelled) = (Some(statement), false);
            }
        }
        for pair in distances {
            if pair.iter().all(|&psect| !contents.psects[psect].has_code) {
                pair.into_iter()
                    .for_each(|psect| contents.psects[psect].is_measured_from = true);
            }
        }
        contents
    }

    fn is_routine(&self, value: &Value) -> bool {
        place_in_psect(value)
            .is_some_and(|place| self.instructions.contains(&(place.psect, place.offset)))
    }
}
