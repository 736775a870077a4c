//! What a script can ask of a module: its statements and its symbols.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rhai::{Array, Dynamic, Engine, INT, ImmutableString, Map};
use rustc_hash::FxHashMap;
use vaxeq_translate::rules::Source;
use vaxeq_vax::asm::Assembly;
use vaxeq_vax::object::{Symbol, SymbolKind};

/// The module that a script is running on.
pub struct Subject {
    pub assembly: Arc<Assembly>,
    /// The statement that the script last looked at, to show beside an error.
    pub current: Cell<Option<usize>>,
    marks: RefCell<FxHashMap<usize, Dynamic>>,
    in_system_macro: OnceCell<Vec<bool>>,
}

#[derive(Clone)]
pub struct Statement {
    subject: Rc<Subject>,
    index: usize,
}

impl Subject {
    pub fn new(assembly: &Arc<Assembly>) -> Rc<Self> {
        Rc::new(Self {
            assembly: assembly.clone(),
            current: Cell::new(None),
            marks: RefCell::default(),
            in_system_macro: OnceCell::new(),
        })
    }

    /// A mark may hold a statement, which holds the subject.
    pub fn forget_marks(&self) {
        drop(self.marks.take());
    }

    fn statement(self: &Rc<Self>, index: usize) -> Dynamic {
        Dynamic::from(Statement {
            subject: self.clone(),
            index,
        })
    }

    /// Those outside system macros whose operator is wanted.
    fn statements(self: &Rc<Self>, wanted: impl Fn(&str) -> bool) -> Array {
        let source = Source(&self.assembly);
        let in_system_macro = self.in_system_macro.get_or_init(|| source.system_flags());
        let indexes = (0..in_system_macro.len())
            .filter(|&index| !in_system_macro[index] && wanted(source.operator(index)));
        indexes.map(|index| self.statement(index)).collect()
    }
}

impl Statement {
    /// Its index, noted as the one that the script is at.
    pub fn visit(&self) -> usize {
        self.subject.current.set(Some(self.index));
        self.index
    }

    fn source(&self) -> Source<'_> {
        Source(&self.subject.assembly)
    }
}

fn text(bytes: &[u8]) -> Dynamic {
    ImmutableString::from(&*String::from_utf8_lossy(bytes)).into()
}

fn number(value: Option<impl Into<INT>>) -> Dynamic {
    value.map_or(Dynamic::UNIT, |value| value.into().into())
}

type Property = fn(&Statement, Source, usize) -> Dynamic;

const PROPERTIES: [(&str, Property); 15] = [
    ("index", |_, _, at| (at as INT).into()),
    ("line", |_, source, at| number(Some(source.line(at)))),
    ("kind", |_, source, at| source.class(at).name().into()),
    ("operator", |_, source, at| source.operator(at).into()),
    ("operands", |_, source, at| {
        source
            .operands(at)
            .iter()
            .map(|operand| text(operand))
            .collect::<Array>()
            .into()
    }),
    ("labels", |_, source, at| {
        let labels = source.statement(at).labels.iter();
        labels
            .map(|&label| Dynamic::from(source.0.module.symbols[label].name.clone()))
            .collect::<Array>()
            .into()
    }),
    ("comment", |_, source, at| text(source.comment(at))),
    ("symbol", |_, source, at| {
        source
            .symbol(at)
            .map_or("", |id| &source.0.module.symbols[id].name)
            .into()
    }),
    ("value", |_, source, at| number(source.value(at))),
    ("psect", |_, source, at| {
        source.0.module.psects[source.statement(at).psect]
            .name
            .as_str()
            .into()
    }),
    ("offset", |_, source, at| {
        number(Some(source.statement(at).offset))
    }),
    ("size", |_, source, at| {
        number(Some(source.statement(at).size))
    }),
    ("expansion", |this, source, at| {
        source
            .expansion(at)
            .map(|inner| this.subject.statement(inner))
            .collect::<Array>()
            .into()
    }),
    ("caller", |this, source, at| {
        source
            .statement(at)
            .call
            .map_or(Dynamic::UNIT, |call| this.subject.statement(call))
    }),
    ("mark", |this, _, at| {
        this.subject
            .marks
            .borrow()
            .get(&at)
            .cloned()
            .unwrap_or(Dynamic::UNIT)
    }),
];

fn describe(symbol: &Symbol) -> Dynamic {
    let kind = match symbol.kind {
        SymbolKind::Label | SymbolKind::LocalLabel => "label",
        SymbolKind::Equate => "equate",
        SymbolKind::External => "external",
    };
    let value = number(symbol.value.as_ref().and_then(|value| value.absolute()));
    let properties = [
        ("name", symbol.name.as_str().into()),
        ("kind", kind.into()),
        ("is_global", symbol.global.into()),
        ("value", value),
    ];
    Map::from_iter(properties.map(|(name, value): (&str, Dynamic)| (name.into(), value))).into()
}

pub fn register(engine: &mut Engine, subject: &Rc<Subject>) {
    engine.register_type_with_name::<Statement>("statement");
    for (name, get) in PROPERTIES {
        engine.register_get(name, move |this: &mut Statement| {
            get(this, this.source(), this.visit())
        });
    }
    engine.register_set("mark", |this: &mut Statement, mark: Dynamic| {
        this.subject.marks.borrow_mut().insert(this.visit(), mark);
    });
    let [all, one, several, symbols] = [(); 4].map(|()| subject.clone());
    engine.register_fn("statements", move || all.statements(|_| true));
    engine.register_fn("statements", move |wanted: &str| {
        one.statements(|operator| operator.eq_ignore_ascii_case(wanted))
    });
    engine.register_fn("statements", move |wanted: Array| {
        let wanted: Vec<String> = wanted.iter().map(Dynamic::to_string).collect();
        several.statements(|operator| {
            wanted
                .iter()
                .any(|each| each.eq_ignore_ascii_case(operator))
        })
    });
    engine.register_fn("symbols", move || {
        let named = symbols
            .assembly
            .module
            .symbols
            .iter()
            .filter(|symbol| symbol.kind != SymbolKind::LocalLabel);
        named.map(describe).collect::<Array>()
    });
}
