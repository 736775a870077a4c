//! What a script can ask of a module: its statements and its symbols.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rhai::{Array, Dynamic, Engine, INT, ImmutableString, Map};
use rustc_hash::FxHashMap;
use vaxeq_translate::rules::{Source, Specifiers};
use vaxeq_vax::asm::Assembly;
use vaxeq_vax::object::{Symbol, SymbolKind};

/// The module that a script is running on.
pub struct Subject {
    pub assembly: Arc<Assembly>,
    /// The statement that the script last looked at, to show beside an error.
    pub current: Cell<Option<usize>>,
    marks: RefCell<FxHashMap<usize, Dynamic>>,
    in_system_macro: OnceCell<Vec<bool>>,
    specifiers: OnceCell<Specifiers>,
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
            specifiers: OnceCell::new(),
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
            .filter(|&index| !in_system_macro[index] && wanted(&source.operator(index)));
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

    fn specifier(&self, position: usize) -> Dynamic {
        let subject = &self.subject;
        let specifiers = subject
            .specifiers
            .get_or_init(|| Specifiers::new(&subject.assembly));
        let Some(found) = specifiers.get(self.source(), self.index, position) else {
            return Dynamic::UNIT;
        };
        map([
            ("mode", found.form.name().into()),
            ("register", number(found.register)),
            ("index", number(found.index)),
            ("start", number(Some(found.start))),
            ("value", number(found.value)),
            (
                "target",
                found
                    .target
                    .map_or(Dynamic::UNIT, |(at, _)| subject.statement(at)),
            ),
            ("beyond", number(found.target.map(|(_, beyond)| beyond))),
        ])
    }
}

fn text(bytes: &[u8]) -> Dynamic {
    ImmutableString::from(&*String::from_utf8_lossy(bytes)).into()
}

fn number(value: Option<impl Into<INT>>) -> Dynamic {
    value.map_or(Dynamic::UNIT, |value| value.into().into())
}

fn map<const COUNT: usize>(properties: [(&str, Dynamic); COUNT]) -> Dynamic {
    Map::from_iter(properties.map(|(name, value)| (name.into(), value))).into()
}

type Property = fn(&Statement, Source, usize) -> Dynamic;

const PROPERTIES: [(&str, Property); 17] = [
    ("index", |_, _, at| (at as INT).into()),
    ("line", |_, source, at| number(Some(source.line(at)))),
    ("kind", |_, source, at| source.class(at).name().into()),
    ("operator", |_, source, at| {
        source.operator(at).as_ref().into()
    }),
    ("operands", |_, source, at| {
        source
            .operands(at)
            .iter()
            .map(|operand| text(operand))
            .collect::<Array>()
            .into()
    }),
    ("specifiers", |this, source, at| {
        let positions = 0..source.operands(at).len();
        positions.map(|position| this.specifier(position)).collect()
    }),
    ("labels", |_, source, at| {
        source.labels(at).map(ImmutableString::from).collect()
    }),
    ("comment", |_, source, at| text(source.comment(at))),
    ("symbol", |_, source, at| {
        source
            .symbol(at)
            .map_or("", |id| &source.0.module.symbols[id].name)
            .into()
    }),
    ("value", |_, source, at| number(source.value(at))),
    ("is_constant", |_, source, at| source.is_constant(at).into()),
    ("psect", |_, source, at| source.psect(at).into()),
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
    let value = number(symbol.number());
    map([
        ("name", symbol.name.as_str().into()),
        ("kind", kind.into()),
        ("is_global", symbol.global.into()),
        ("value", value),
    ])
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
