//! Rules in Rhai. A script runs once for each module, and can reach nothing but that module.

use std::any::TypeId;
use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rhai::packages::{Package, StandardPackage};
use rhai::{Dynamic, Engine, EvalAltResult, NativeCallContext, Position, Shared};
use vaxeq_translate::rules::{Action, Kind, Node};
use vaxeq_vax::asm::{Assembly, File};
use vaxeq_vax::diagnostic::Diagnostic;

use super::limits::Limits;
use super::statement::{self, Statement, Subject};

/// More nodes than this are given as an array.
const MOST_ARGUMENTS: usize = 12;

thread_local! {
    static LIBRARY: Shared<rhai::Module> = StandardPackage::new().as_shared_module();
}

pub struct Script {
    name: String,
    text: String,
}

/// The actions that a script has taken, and how many more nodes they may have.
#[derive(Default)]
struct Taken {
    actions: Vec<Action>,
    room: u64,
}

impl Taken {
    fn add(&mut self, action: Action) -> Result<(), &'static str> {
        let left = self.room.checked_sub(action.node.count().into());
        self.room = left.ok_or("the rule builds too much C, and was stopped")?;
        self.actions.push(action);
        Ok(())
    }
}

fn engine() -> Engine {
    let mut engine = Engine::new_raw();
    engine.register_global_module(LIBRARY.with(Shared::clone));
    engine.set_max_call_levels(48).set_max_expr_depths(96, 96);
    // Loops are counted in steps, which a pause would not use up.
    engine.register_fn("sleep", |_: rhai::INT| -> Result<(), Box<EvalAltResult>> {
        Err("a rule cannot sleep".into())
    });
    engine.disable_symbol("eval");
    engine.on_print(|text| _ = writeln!(io::stderr(), "{text}"));
    engine.on_debug(|text, _, _| _ = writeln!(io::stderr(), "{text}"));
    engine
}

impl Script {
    pub fn new(file: &File) -> Result<Self> {
        let text = str::from_utf8(&file.bytes)
            .with_context(|| format!("{} is not UTF-8 text", file.name))?;
        let script = Self {
            name: file.name.clone(),
            text: text.trim_start_matches('\u{FEFF}').to_owned(),
        };
        engine()
            .compile(&script.text)
            .map_err(|error| anyhow!(script.describe(error.position(), error.err_type())))?;
        Ok(script)
    }

    pub fn run(&self, assembly: &Arc<Assembly>) -> Result<Vec<Action>> {
        let limits = Limits::for_module(assembly);
        limits.on_own_stack(|| {
            let mut engine = engine();
            limits.impose(&mut engine);
            let subject = Subject::new(assembly);
            let taken = Rc::new(RefCell::new(Taken {
                actions: Vec::new(),
                room: limits.nodes(),
            }));
            statement::register(&mut engine, &subject);
            engine.register_type_with_name::<Node>("node");
            for &kind in Kind::ALL {
                self.register(&mut engine, kind, &taken);
            }
            let outcome = engine.run(&self.text);
            subject.forget_marks();
            outcome
                .map(|()| taken.take().actions)
                .map_err(|error| self.failure(*error, &subject))
        })
    }

    /// A function that makes a node takes its number, then its text, then its children.
    fn register(&self, engine: &mut Engine, kind: Kind, taken: &Rc<RefCell<Taken>>) {
        let signature = kind.signature();
        let leading = usize::from(signature.has_number) + usize::from(signature.has_text);
        for count in leading..=leading + MOST_ARGUMENTS.min(*signature.children.end()) {
            let (taken, name) = (taken.clone(), self.name.clone());
            let make = move |context: NativeCallContext, arguments: &mut [&mut Dynamic]| {
                let node = node(kind, arguments)?;
                if !kind.is_action() {
                    return Ok(Dynamic::from(node));
                }
                let origin = format!("{name}:{}", context.call_position().line().unwrap_or(0));
                taken.borrow_mut().add(Action { node, origin })?;
                Ok(Dynamic::UNIT)
            };
            engine.register_raw_fn(signature.name, vec![TypeId::of::<Dynamic>(); count], make);
        }
    }

    fn describe(&self, position: Position, problem: impl std::fmt::Display) -> String {
        let Some(line) = position.line() else {
            return format!("{}: {problem}", self.name);
        };
        let written = self.text.lines().nth(line - 1).unwrap_or_default().trim();
        format!("{}:{line}: {problem}\n  {line} | {written}", self.name)
    }

    fn failure(&self, mut error: EvalAltResult, subject: &Subject) -> anyhow::Error {
        let mut position = error.take_position();
        while let EvalAltResult::ErrorInFunctionCall(.., mut inner, _) = error {
            position = inner.take_position().or_else(position);
            error = *inner;
        }
        let problem = match error {
            EvalAltResult::ErrorRuntime(value, _) | EvalAltResult::ErrorTerminated(value, _) => {
                value.to_string()
            }
            EvalAltResult::ErrorStackOverflow(_) => {
                "the rule's calls nest too deeply, and it was stopped".to_owned()
            }
            error => error.to_string(),
        };
        let sources = &subject.assembly.sources;
        let place = match subject.current.get() {
            Some(index) => Diagnostic::error(
                subject.assembly.statements[index].span,
                "the rule was at this statement",
            )
            .render(sources),
            None => format!(
                "The rule had looked at no statement of the module {}",
                subject.assembly.module.name
            ),
        };
        anyhow!("{}\n\n{place}", self.describe(position, problem))
    }
}

fn node(kind: Kind, arguments: &[&mut Dynamic]) -> Result<Node, String> {
    let signature = kind.signature();
    let wrong = |wanted: &str, given: &Dynamic| {
        format!(
            "`{}` needs {wanted}, and was given {}",
            signature.name,
            describe(given)
        )
    };
    let mut arguments = arguments.iter().map(|argument| argument.flatten_clone());
    let number = match signature.has_number.then(|| arguments.next()).flatten() {
        Some(ref value) if let Some(statement) = value.read_lock::<Statement>() => {
            statement.visit() as i64
        }
        Some(value) => value
            .as_int()
            .map_err(|_| wrong("a number or a statement", &value))?,
        None => 0,
    };
    let text = match signature.has_text.then(|| arguments.next()).flatten() {
        Some(value) => value
            .clone()
            .into_immutable_string()
            .map_err(|_| wrong("a string", &value))?,
        None => "".into(),
    };
    let mut children = Vec::new();
    for argument in arguments {
        let nodes = nodes(argument.clone()).map_err(|given| wrong("nodes", &given))?;
        // Where a statement or a list of parameters is due, an array is one block.
        if argument.is_array() && matches!(kind, Kind::If | Kind::While | Kind::Function) {
            children.push(Node::new(Kind::Block, 0, b"", nodes)?);
        } else {
            children.extend(nodes);
        }
    }
    Node::new(kind, number, text.as_bytes(), children)
}

/// A node, a number or an array of those; or else the value that is none of them.
fn nodes(value: Dynamic) -> Result<Vec<Node>, Dynamic> {
    if let Ok(number) = value.as_int() {
        return Ok(Node::new(Kind::Number, number, b"", Vec::new())
            .into_iter()
            .collect());
    }
    match value.try_cast_result::<rhai::Array>() {
        Ok(values) => Ok(values
            .into_iter()
            .map(nodes)
            .collect::<Result<Vec<_>, _>>()?
            .concat()),
        Err(value) => value.try_cast_result::<Node>().map(|node| vec![node]),
    }
}

fn describe(value: &Dynamic) -> String {
    match value {
        _ if value.is::<Node>() => "a node".to_owned(),
        _ if value.is::<Statement>() => "a statement".to_owned(),
        _ if value.is_string() => format!("the string {value:?}"),
        _ => format!("{value:?}"),
    }
}
