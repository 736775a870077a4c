//! What every symbol, object and record of the module is called in C.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use vaxeq_vax::object::{SymbolId, SymbolKind};

use super::builder::{Builder, declared_structure};
use super::globals::Globals;
use super::part::{Form, Part, main_label};
use super::term::Term;
use crate::c::naming::{Namespace, entry_of, lower, tag_of, upper};
use crate::c::{Expr, Name, Type};
use crate::front::Tree;
use crate::front::data::{Object, Sharing};
use crate::front::linkage::Global;
use crate::front::records::Record;
use crate::name_map::{EntryName, Place};
use crate::operand::place_in_psect;

/// An expression with its C type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Typed {
    pub expr: Expr,
    pub ty: Type,
}

pub(super) struct NamedObject<'a> {
    pub object: &'a Object,
    pub name: Name,
    pub part: Part<'a>,
    /// The label whose name it has.
    pub label: Option<SymbolId>,
    /// The other global symbols that point into it, with their offsets in it.
    pub aliases: Vec<(SymbolId, u32)>,
    /// Whether other modules can link to it, so that the header declares it.
    pub public: bool,
}

pub(super) struct NamedRecord<'a> {
    pub record: &'a Record,
    pub tag: Name,
    /// The function that views a VAX address as the record.
    pub accessor: Name,
    pub part: Part<'a>,
}

pub struct Scope<'a> {
    pub(super) tree: &'a Tree<'a>,
    pub(super) globals: &'a Globals,
    pub(super) namespace: Namespace<'a>,
    pub(super) tags: Namespace<'static>,
    /// A number's name is its `#define`. Symbols that C never mentions have none.
    pub(super) names: Vec<Option<Name>>,
    pub(super) objects: Vec<NamedObject<'a>>,
    pub(super) records: Vec<NamedRecord<'a>>,
    /// The record that each offset symbol belongs to.
    pub(super) record_of: FxHashMap<SymbolId, usize>,
    /// The definition of each symbol that is a number.
    pub(super) numbers: Vec<Option<Term>>,
    pub(super) code_names: FxHashMap<Place, Name>,
    pub(super) entries: Vec<EntryName>,
    /// Places whose address was asked for, and which have none in C.
    pub(super) unaddressable: RefCell<Vec<Place>>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(tree: &'a Tree<'a>, stem: &str, globals: &'a Globals) -> Self {
        let count = tree.assembly.module.symbols.len();
        let mut scope = Self {
            tree,
            globals,
            namespace: Namespace::of_file(Some(&globals.namespace)),
            tags: Namespace::of_file(None),
            names: Vec::with_capacity(count),
            objects: Vec::new(),
            records: Vec::new(),
            record_of: FxHashMap::default(),
            numbers: vec![None; count],
            code_names: FxHashMap::default(),
            entries: Vec::new(),
            unaddressable: RefCell::default(),
        };
        for name in &tree.edits.reserved {
            scope.namespace.reserve(name);
        }
        for tag in &tree.edits.tags {
            scope.tags.reserve(tag);
        }
        for symbol in 0..count {
            let name = scope.name_symbol(symbol);
            scope.names.push(name);
        }
        scope.name_records();
        scope.name_objects(stem);
        scope.define_numbers();
        scope
    }

    fn name_symbol(&mut self, id: SymbolId) -> Option<Name> {
        let symbols = &self.tree.symbols;
        let symbol = &self.tree.assembly.module.symbols[id];
        let is_number = symbol.number().is_some();
        let is_linked = symbol.global || symbol.kind == SymbolKind::External;
        let global = self
            .globals
            .symbol(&symbol.name)
            .filter(|_| is_linked && !is_number);
        match (self.tree.edits.names.get(&id), global) {
            _ if self.tree.edits.equates.get(&id) == Some(&false) && is_number => return None,
            (Some(wanted), _) if global.is_none_or(|name| name.as_str() != wanted) => {
                return Some(self.namespace.claim(wanted.clone()));
            }
            (_, Some(name)) => return Some(name.clone()),
            _ => {}
        }
        if !is_number && symbols.is_label(id) {
            return Some(self.namespace.claim_label(&symbol.name));
        }
        let is_needed = symbols.is_used(id) || self.is_exported(id);
        let is_wanted = symbols.is_users(id) || (is_needed && !symbols.is_scratch(id));
        (is_wanted && symbol.kind != SymbolKind::LocalLabel)
            .then(|| self.namespace.claim(upper(&symbol.name)))
    }

    /// Whether the module defines a symbol for others.
    pub(super) fn is_exported(&self, id: SymbolId) -> bool {
        let symbol = &self.tree.assembly.module.symbols[id];
        symbol.global && symbol.value.is_some()
    }

    fn name_records(&mut self) {
        for (index, record) in self.tree.records.iter().enumerate() {
            let mut builder = Builder {
                tree: self.tree,
                tags: &mut self.tags,
                record: Some(&record.name),
                records: &[],
            };
            let part = builder.whole(&record.node, || lower(&record.name));
            let Form::Struct(Some(tag)) = &part.form else {
                continue;
            };
            record.node.each(&mut |node| {
                self.record_of
                    .extend(node.labels.iter().map(|&label| (label, index)))
            });
            let accessor = self
                .namespace
                .claim(format!("{}_at", tag.trim_end_matches('_')));
            self.records.push(NamedRecord {
                record,
                tag: tag.clone(),
                accessor,
                part,
            });
        }
    }

    fn name_objects(&mut self, stem: &str) {
        let (tree, module) = (self.tree, &self.tree.assembly.module);
        let mut exports = vec![Vec::new(); tree.objects.len()];
        for (id, symbol) in module
            .symbols
            .iter()
            .enumerate()
            .filter(|(_, symbol)| symbol.global)
        {
            let place = symbol
                .value
                .as_ref()
                .and_then(place_in_psect)
                .filter(|_| !self.is_routine(id));
            if let Some((place, index)) =
                place.and_then(|place| Some((place, self.object_near(place)?)))
            {
                exports[index].push((id, place.offset - tree.objects[index].node.offset));
            }
        }
        for (object, mut aliases) in tree.objects.iter().zip(exports) {
            let public = !aliases.is_empty() || object.sharing == Sharing::Overlaid;
            let own = aliases
                .iter()
                .position(|(symbol, _)| object.node.labels.contains(symbol));
            let label = match own {
                Some(at) => Some(aliases.remove(at).0),
                None => main_label(&object.node, tree).filter(|_| !public),
            };
            let psect = &module.psects[object.psect].name;
            let overlay = self
                .globals
                .psect(psect)
                .filter(|_| object.sharing == Sharing::Overlaid);
            let name = match overlay.or_else(|| self.names[label?].as_ref()) {
                Some(name) => name.clone(),
                None if let Some(declared) =
                    declared_structure(&object.node, tree).filter(|_| !public) =>
                {
                    declared.name.clone().into()
                }
                None => self
                    .namespace
                    .claim_label(&group_name(psect, public.then_some(stem))),
            };
            let part = Builder {
                tree,
                tags: &mut self.tags,
                record: None,
                records: &self.records,
            }
            .whole(&object.node, || {
                declared_structure(&object.node, tree)
                    .map_or_else(|| tag_of(&name), |declared| declared.tag.clone())
            });
            self.objects.push(NamedObject {
                object,
                name,
                part,
                label,
                aliases,
                public,
            });
        }
    }

    /// The object that holds the place, or else ends there.
    pub(super) fn object_near(&self, place: Place) -> Option<usize> {
        let objects = &self.tree.objects;
        let after = objects.partition_point(|object| {
            (object.psect, object.node.offset) <= (place.psect, place.offset)
        });
        after.checked_sub(1).filter(|&index| {
            objects[index].psect == place.psect && place.offset <= objects[index].node.end()
        })
    }

    /// A fresh name at file scope.
    pub fn claim(&mut self, wanted: &str) -> Name {
        self.namespace.claim(wanted.to_owned())
    }

    /// The C name of a label or an external symbol.
    pub fn label(&self, symbol: SymbolId) -> Name {
        self.names[symbol]
            .clone()
            .unwrap_or_else(|| lower(self.tree.symbols.name(symbol)).into())
    }

    /// The name of the uniform entry of a label or an external routine.
    pub fn entry(&self, symbol: SymbolId) -> Name {
        entry_of(&self.label(symbol))
    }

    /// Whether a global or external symbol stands for code.
    pub fn is_routine(&self, id: SymbolId) -> bool {
        let symbol = &self.tree.assembly.module.symbols[id];
        match &symbol.value {
            Some(value) => place_in_psect(value).is_some_and(|place| self.tree.is_code(place)),
            None => {
                self.tree.flow.is_called(id)
                    || self.tree.linkage.globals.get(&symbol.name) == Some(&Global::Routine)
            }
        }
    }

    /// Makes the address of the C symbol `name` the VAX address of a place in the code.
    pub fn name_code(&mut self, place: Place, name: Name, callable: bool) {
        self.entries.push(EntryName {
            c_name: name.to_string(),
            place,
            callable,
        });
        self.code_names.entry(place).or_insert(name);
    }

    /// The comment of a statement that is code, or that leads up to code.
    pub fn comment(&self, statement: usize) -> Option<String> {
        self.tree.comments.in_code(statement)
    }
}

/// A group is called after its psect, and if it is global, after its module too.
fn group_name(psect: &str, stem: Option<&str>) -> String {
    let psect = match psect.trim_matches(|c: char| !c.is_ascii_alphanumeric()) {
        "" | "BLANK" => "data",
        name => name,
    };
    match stem {
        Some(stem) => format!("{stem}_{psect}"),
        None => psect.to_owned(),
    }
}
