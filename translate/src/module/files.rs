//! Puts the module's parts in order, as a header and a source file.

use rustc_hash::FxHashMap;
use vaxeq_vax::object::{SymbolId, SymbolKind};

use super::code::Code;
use super::constant::Needs;
use super::declare::{Declarer, above};
use super::names::upper;
use super::objects::Defines;
use super::ruled::Declared;
use super::scope::{NamedRecord, Scope};
use super::{Unit, objects};
use crate::c::{Expr, File, Function, Item, Name, Parameter, StmtKind, Storage, Type, Variable};
use crate::front::records::{Record, naming};
use crate::name_map::{EquateName, ExternalName, NameMap, ObjectName, Place, RecordName};
use crate::runtime;

/// The names that the C refers to, and whether any reference to each is evaluated.
#[derive(Default)]
struct Mentions(FxHashMap<Name, bool>);

impl Mentions {
    fn add<'i>(&mut self, items: impl IntoIterator<Item = &'i Item>) {
        for item in items {
            item.each_name(&mut |name, evaluated| match self.0.get_mut(name) {
                Some(known) => *known |= evaluated,
                None => _ = self.0.insert(name.clone(), evaluated),
            });
        }
    }

    fn has_record(&self, named: &NamedRecord) -> bool {
        self.has(&named.accessor) || self.has(&named.tag)
    }

    fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }
}

pub fn assemble(scope: &mut Scope, stem: &str, code: Code) -> Unit {
    let symbols = scope.named_symbols();
    let mut names = NameMap::default();
    let mut mentions = Mentions::default();
    let mut data = objects::translate(scope, stem, sized_defines(scope, &symbols));
    let Declared {
        header: ruled,
        source: mut helpers,
    } = scope.declared_by_rules();
    mentions.add(
        [
            &code.exports,
            &code.declarations,
            &code.tables,
            &code.definitions,
            &data.header,
            &data.source,
            &helpers,
        ]
        .into_iter()
        .flatten(),
    );
    let addresses = address_defines(scope, &symbols, &mut mentions);
    let declarations = users_declarations(scope, &symbols, ruled, &mentions);
    mentions.add(&declarations);
    mark_unused(&mut data.source, &mentions);
    mark_unused(&mut helpers, &mentions);

    let mut header = vec![Item::Include(runtime::DATA_HEADER.to_owned()), Item::Blank];
    header.extend(borrowed_declarations(scope, &symbols, &mentions));
    for part in [declarations, data.header, code.exports] {
        header.push(Item::Blank);
        header.extend(part);
    }

    let includes = runtime::headers_for(mentions.0.keys().map(Name::as_str));
    let mut source: Vec<Item> = scope
        .tree
        .comments
        .banner()
        .map(Item::Comment)
        .into_iter()
        .collect();
    source.extend([Item::Include(format!("{stem}.h")), Item::Blank]);
    source.extend(includes.iter().map(|&name| Item::Include(name.to_owned())));
    let externals = externals(scope, &mentions, &mut names.externals);
    for part in [
        externals,
        code.declarations,
        data.source,
        addresses,
        helpers,
        code.tables,
        code.definitions,
    ] {
        source.push(Item::Blank);
        source.extend(part);
    }

    names.address_table = data.address_table.map(|name| name.to_string());
    describe(scope, &symbols, &mentions, &mut names);
    let guard = Some(scope.claim(&upper(&format!("{stem}_h_included"))));
    Unit {
        header: File {
            guard,
            items: header,
        },
        source: File {
            guard: None,
            items: source,
        },
        includes,
        names,
    }
}

/// For each object, the equates that take its size.
fn sized_defines(scope: &Scope, symbols: &[SymbolId]) -> Vec<Defines> {
    let mut defines = vec![Defines::default(); scope.objects.len()];
    for &symbol in symbols {
        if let Some(term) = &scope.numbers[symbol]
            && let Some(stage) = term.needs.stage
        {
            let Defines {
                of_types,
                of_object,
            } = &mut defines[stage.object];
            let files = if stage.is_defined {
                of_object
            } else {
                of_types
            };
            let file = if term.needs.private {
                &mut files.source
            } else {
                &mut files.header
            };
            scope.define(symbol, term.expr.clone(), file);
        }
    }
    defines
}

/// The equates that are addresses: those in the data, and any other that the code uses.
fn address_defines(scope: &Scope, symbols: &[SymbolId], mentions: &mut Mentions) -> Vec<Item> {
    let mut defines = Vec::new();
    for &symbol in symbols
        .iter()
        .rev()
        .filter(|&&symbol| scope.is_address_equate(symbol))
    {
        let Some(source) = scope.tree.symbols.equated(symbol) else {
            continue;
        };
        let is_used = mentions.has(&scope.label(symbol));
        let in_data = |place: Place| scope.object_near(place).is_some();
        if is_used
            || scope
                .tree
                .symbols
                .anchor(source)
                .is_some_and(|anchor| in_data(anchor.place))
        {
            let mut items = Vec::new();
            scope.define(symbol, scope.term(source).expr, &mut items);
            mentions.add(items.iter().filter(|_| is_used));
            defines.push(items);
        }
    }
    defines.into_iter().rev().flatten().collect()
}

/// The module's own constants and records, in source order.
fn users_declarations(
    scope: &Scope,
    symbols: &[SymbolId],
    ruled: Vec<(usize, Item)>,
    mentions: &Mentions,
) -> Vec<Item> {
    let mut items = Vec::new();
    let mut ruled = ruled.into_iter().peekable();
    let mut records = scope
        .records
        .iter()
        .filter(|named| named.record.is_users)
        .peekable();
    for &symbol in symbols
        .iter()
        .filter(|&&symbol| scope.tree.symbols.is_users(symbol))
    {
        let Some(term) = scope.numbers[symbol]
            .as_ref()
            .filter(|term| term.needs.stage.is_none())
        else {
            continue;
        };
        let defined_at = scope.tree.symbols.definition(symbol);
        // A record follows the last of the constants that share its prefix.
        let prefix = naming::prefix(scope.tree.symbols.name(symbol));
        let is_over = |record: &Record| {
            Some(record.last_statement) < defined_at
                && prefix.is_none_or(|prefix| !record.name.starts_with(prefix))
        };
        while let Some(named) = records.next_if(|named| is_over(named.record)) {
            record(scope, named, mentions, &mut items);
        }
        items.extend(
            std::iter::from_fn(|| ruled.next_if(|&(at, _)| Some(at) <= defined_at))
                .map(|(_, item)| item),
        );
        scope.define(symbol, term.expr.clone(), &mut items);
    }
    items.extend(ruled.map(|(_, item)| item));
    records.for_each(|named| record(scope, named, mentions, &mut items));
    items
}

/// What the module uses or exports of the system's definitions and other modules' constants.
fn borrowed_declarations(scope: &Scope, symbols: &[SymbolId], mentions: &Mentions) -> Vec<Item> {
    let mut items = Vec::new();
    for &symbol in symbols
        .iter()
        .filter(|&&symbol| !scope.tree.symbols.is_users(symbol))
    {
        if let Some(term) = scope.numbers[symbol]
            .as_ref()
            .filter(|_| scope.is_exported(symbol) || mentions.has(&scope.label(symbol)))
        {
            scope.define(symbol, term.expr.clone(), &mut items);
        }
    }
    if !items.is_empty() {
        items.insert(
            0,
            Item::Comment("Defined by VMS, or by other modules.".to_owned()),
        );
    }
    for named in scope
        .records
        .iter()
        .filter(|named| !named.record.is_users && mentions.has_record(named))
    {
        record(scope, named, mentions, &mut items);
    }
    items
}

fn record(scope: &Scope, named: &NamedRecord, mentions: &Mentions, items: &mut Vec<Item>) {
    let mut declarer = Declarer {
        scope,
        stage: None,
        may_be_private: false,
        needs: Needs::default(),
    };
    let is_number = |&symbol: &SymbolId| {
        scope.numbers[symbol]
            .as_ref()
            .is_some_and(|term| matches!(term.expr, Expr::Int(_)))
    };
    let length = named
        .record
        .length
        .filter(is_number)
        .map(|symbol| Expr::Name(scope.label(symbol)));
    items.push(Item::Blank);
    items.extend(
        above(scope, &named.part)
            .filter(|_| !declarer.is_defined_by_equate(&named.part))
            .map(Item::Comment),
    );
    items.extend(declarer.definition(&named.part, &named.tag, length));
    if mentions.has(&named.accessor) {
        let pointer = Expr::call("vax_ptr", [Expr::name("address")]);
        items.push(Item::Function(Function {
            storage: Storage::StaticInline,
            attributes: Vec::new(),
            result: Type::structure(&named.tag).pointer(),
            name: named.accessor.clone(),
            parameters: vec![Parameter {
                ty: Type::U32,
                name: "address".into(),
            }],
            body: Some(vec![StmtKind::Return(Some(pointer)).into()]),
        }));
    }
    items.push(Item::Blank);
}

fn mark_unused(items: &mut [Item], mentions: &Mentions) {
    for item in items {
        if let Item::Variable(
            Variable {
                storage: Storage::Static,
                name,
                attributes,
                ..
            },
            _,
        )
        | Item::Function(Function {
            storage: Storage::Static,
            name,
            attributes,
            ..
        }) = item
            && mentions.0.get(name) != Some(&true)
            && !attributes.contains(&Expr::name("VAX_STARTUP"))
        {
            attributes.push(Expr::name("VAX_UNUSED"));
        }
    }
}

fn externals(scope: &Scope, mentions: &Mentions, names: &mut Vec<ExternalName>) -> Vec<Item> {
    let mut declared = Vec::new();
    for (id, symbol) in scope.tree.assembly.module.symbols.iter().enumerate() {
        if symbol.kind != SymbolKind::External || scope.numbers[id].is_some() {
            continue;
        }
        let called = scope.is_routine(id);
        let (name, ty) = if called {
            (scope.entry(id), Type::named("vax_code"))
        } else {
            (scope.label(id), Type::U8.array(None))
        };
        if mentions.has(&name) {
            names.push(ExternalName {
                symbol: symbol.name.clone(),
                c_name: name.to_string(),
                called,
            });
            let attributes = symbol
                .weak
                .then(|| Expr::name("VAX_WEAK"))
                .into_iter()
                .collect();
            declared.push((
                called,
                Variable {
                    storage: Storage::Extern,
                    attributes,
                    ty,
                    name,
                    value: None,
                },
            ));
        }
    }
    declared.sort_by(|(a_called, a), (b_called, b)| {
        (a_called, a.name.as_str()).cmp(&(b_called, b.name.as_str()))
    });
    declared
        .into_iter()
        .map(|(_, variable)| Item::Variable(variable, None))
        .collect()
}

fn describe(scope: &mut Scope, symbols: &[SymbolId], mentions: &Mentions, names: &mut NameMap) {
    let tree = scope.tree;
    names.entries = std::mem::take(&mut scope.entries);
    let globals = tree
        .flow
        .routines
        .iter()
        .flat_map(|routine| &routine.exposure.globals);
    names.globals = globals
        .map(|&id| {
            (
                tree.symbols.name(id).to_owned(),
                scope.entry(id).to_string(),
            )
        })
        .collect();
    let objects = scope.objects.iter().map(|named| ObjectName {
        c_name: named.name.to_string(),
        place: Place {
            psect: named.object.psect,
            offset: named.part.offset,
        },
        size: named.part.size,
        members: named.part.member_names(tree),
    });
    names.objects = objects.collect();
    let records = scope
        .records
        .iter()
        .filter(|named| named.record.is_users || mentions.has_record(named));
    names.records = records
        .map(|named| RecordName {
            tag: named.tag.to_string(),
            members: named.part.member_names(tree),
        })
        .collect();
    for &symbol in symbols {
        let name = scope.label(symbol);
        let is_number = tree.assembly.module.symbols[symbol]
            .value
            .as_ref()
            .is_some_and(|value| value.absolute().is_some());
        let is_own = tree.symbols.is_users(symbol) || scope.is_exported(symbol);
        if is_number && (is_own || mentions.has(&name)) {
            names.equates.push(EquateName {
                symbol: tree.symbols.name(symbol).to_owned(),
                c_name: name.to_string(),
            });
        }
    }
}
