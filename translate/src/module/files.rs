//! Puts the module's parts in order, as a header and a source file.

use vaxeq_vax::object::SymbolId;

use super::code::Code;
use super::declare::{Declarer, above};
use super::describe::describe;
use super::mentions::Mentions;
use super::objects::Defines;
use super::scope::{NamedRecord, Scope};
use super::term::Needs;
use super::{Unit, objects};
use crate::c::naming::upper;
use crate::c::{Expr, File, Function, Item, Name, Parameter, StmtKind, Storage, Type, Variable};
use crate::front::records::{Record, naming};
use crate::name_map::{NameMap, Place};
use crate::runtime;

pub fn assemble(scope: &mut Scope, stem: &str, code: Code) -> Unit {
    let symbols = scope.named_symbols();
    let mut data = objects::translate(scope, stem, sized_defines(scope, &symbols));
    let mut ruled = scope.declared_by_rules();
    let mut mentions = Mentions::default();
    for items in [
        &code.exports,
        &code.declarations,
        &code.tables,
        &code.definitions,
    ] {
        mentions.add(items);
    }
    mentions.add(data.header.iter().chain(&data.source).chain(&ruled.source));
    let addresses = address_defines(scope, &symbols, &mut mentions);
    let declarations = users_declarations(scope, &symbols, ruled.header, &mentions);
    mentions.add(&declarations);
    mentions.mark_unused(&mut data.source);
    mentions.mark_unused(&mut ruled.source);

    let names = NameMap {
        address_table: data.address_table.map(|name| name.to_string()),
        ..describe(scope, &symbols, &mentions)
    };
    let includes = runtime::headers_for(mentions.names());
    let header = File {
        guard: Some(scope.claim(&upper(&format!("{stem}_h_included")))),
        sections: vec![
            vec![Item::Include(runtime::DATA_HEADER.to_owned())],
            borrowed_declarations(scope, &symbols, &mentions),
            declarations,
            data.header,
            code.exports,
        ],
    };
    let source = File {
        guard: None,
        sections: vec![
            opening(scope, stem),
            Vec::from_iter(includes.iter().map(|&name| Item::Include(name.to_owned()))),
            externals(scope, &mentions),
            code.declarations,
            data.source,
            addresses,
            ruled.source,
            code.tables,
            code.definitions,
        ],
    };
    Unit {
        header,
        source,
        includes,
        names,
    }
}

fn opening(scope: &Scope, stem: &str) -> Vec<Item> {
    let banner = scope.tree.comments.banner().map(Item::Comment);
    let header = Item::Include(format!("{stem}.h"));
    banner.into_iter().chain([header]).collect()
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
        items.push(Item::function(Function {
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

/// The data first, and each kind in order of name.
fn externals(scope: &Scope, mentions: &Mentions) -> Vec<Item> {
    let mut used: Vec<_> = mentions.externals(scope).collect();
    used.sort_by(|(a, a_name), (b, b_name)| {
        (scope.is_routine(*a), a_name.as_str()).cmp(&(scope.is_routine(*b), b_name.as_str()))
    });
    let declare = |(symbol, name): (SymbolId, Name)| {
        let ty = match scope.is_routine(symbol) {
            true => Type::named("vax_code"),
            false => Type::U8.array(None),
        };
        let is_weak = scope.tree.assembly.module.symbols[symbol].weak;
        let variable = Variable {
            storage: Storage::Extern,
            attributes: Vec::from_iter(is_weak.then(|| Expr::name("VAX_WEAK"))),
            ..Variable::new(ty, name, None)
        };
        Item::variable(variable, None)
    };
    used.into_iter().map(declare).collect()
}
