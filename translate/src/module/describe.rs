//! Makes the name map, from the names that the scope gave out.

use vaxeq_vax::object::SymbolId;

use super::mentions::Mentions;
use super::part::{Form, Part, main_label};
use super::scope::{NamedObject, NamedRecord, Scope};
use crate::c::Name;
use crate::front::Tree;
use crate::name_map::{
    EquateName, ExternalName, MemberName, NameMap, ObjectName, Place, RecordName,
};

/// All of it but the address table.
pub fn describe(scope: &mut Scope, symbols: &[SymbolId], mentions: &Mentions) -> NameMap {
    let (tree, entries) = (scope.tree, std::mem::take(&mut scope.entries));
    let name = |symbol: SymbolId| tree.symbols.name(symbol).to_owned();
    let routines = tree.flow.routines.iter();
    let external = |(symbol, c_name): (SymbolId, Name)| ExternalName {
        symbol: name(symbol),
        c_name: c_name.to_string(),
        called: scope.is_routine(symbol),
    };
    NameMap {
        entries,
        globals: (routines.flat_map(|routine| &routine.exposure.globals))
            .map(|&symbol| (name(symbol), scope.entry(symbol).to_string()))
            .collect(),
        externals: mentions.externals(scope).map(external).collect(),
        objects: (scope.objects.iter().map(|named| object(named, tree))).collect(),
        records: (scope.records.iter())
            .filter(|named| named.record.is_users || mentions.has_record(named))
            .map(|named| record(named, tree))
            .collect(),
        equates: (symbols.iter())
            .filter_map(|&symbol| equate(scope, symbol, mentions))
            .collect(),
        address_table: None,
    }
}

fn object(named: &NamedObject, tree: &Tree) -> ObjectName {
    ObjectName {
        c_name: named.name.to_string(),
        place: Place {
            psect: named.object.psect,
            offset: named.part.offset,
        },
        size: named.part.size,
        members: members(&named.part, tree),
    }
}

fn record(named: &NamedRecord, tree: &Tree) -> RecordName {
    RecordName {
        tag: named.tag.to_string(),
        members: members(&named.part, tree),
    }
}

fn equate(scope: &Scope, id: SymbolId, mentions: &Mentions) -> Option<EquateName> {
    let symbol = &scope.tree.assembly.module.symbols[id];
    symbol.number()?;
    let name = scope.label(id);
    let is_own = scope.tree.symbols.is_users(id) || scope.is_exported(id);
    (is_own || mentions.has(&name)).then(|| EquateName {
        symbol: symbol.name.clone(),
        c_name: name.to_string(),
    })
}

/// At any depth.
fn members(whole: &Part, tree: &Tree) -> Vec<MemberName> {
    let mut names = Vec::new();
    add_members(whole, "", whole.offset, tree, &mut names);
    names
}

fn add_members(part: &Part, path: &str, origin: u32, tree: &Tree, names: &mut Vec<MemberName>) {
    // A path cannot name a row.
    for child in (part.children.iter()).filter(|child| !matches!(child.form, Form::Row(_))) {
        let Some(name) = &child.name else {
            add_members(child, path, origin, tree, names);
            continue;
        };
        let label = child.node.and_then(|node| main_label(node, tree));
        names.push(MemberName {
            symbol: label.map(|label| tree.symbols.name(label).to_owned()),
            c_path: [path, name].concat(),
            offset: child.offset - origin,
            size: child.size,
        });
        if !child.children.is_empty() {
            add_members(child, &[path, name, "."].concat(), origin, tree, names);
        }
    }
}
