//! A command definition (`.CLD`), as the tables that `CLIDEF` in `common.mar` describes.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::scanner::Scanner;
use super::{Result, counted};

const NEGATABLE: u32 = 1;
const DEFAULT: u32 = 2;
const VALUE: u32 = 4;
const REQUIRED: u32 = 8;
const LIST: u32 = 16;
const CONCATENATE: u32 = 32;
/// The types whose values are not plain text, numbered from 1.
const TYPES: [&str; 5] = [
    "$NUMBER",
    "$REST_OF_LINE",
    "$QUOTED_STRING",
    "$DATETIME",
    "$DELTATIME",
];
/// The steps of a DISALLOW that are not a number of true terms.
const IS_GIVEN: i32 = -1;
const IS_NEGATED: i32 = -2;
const NOT: i32 = -3;
const DEEPEST_EXPRESSION: u32 = 50;

/// A verb, parameter, qualifier or keyword. Each string is a label, or empty.
#[derive(Clone, Default)]
struct Entity {
    name: String,
    label: String,
    default: String,
    prompt: String,
    keywords: String,
    syntax: String,
    flags: u32,
}

struct Compiler<'a> {
    scanner: Scanner<'a>,
    tables: String,
    labels: usize,
    /// The label of each type and syntax, and whether it has been defined.
    named: BTreeMap<(&'static str, String), (String, bool)>,
    verbs: String,
    /// Whether it is for `CLI$DCL_PARSE`, and not the command that starts the program.
    is_module: bool,
}

pub fn compile(scanner: Scanner, mut name: String) -> Result<String> {
    let mut compiler = Compiler {
        scanner,
        tables: String::new(),
        labels: 0,
        named: BTreeMap::new(),
        verbs: String::new(),
        is_module: false,
    };
    while compiler.scanner.peek().is_some() {
        match compiler.scanner.keyword(&["DEFINE", "IDENT", "MODULE"])? {
            "DEFINE" => compiler.definition()?,
            "IDENT" => _ = compiler.scanner.text()?,
            _ => (name, compiler.is_module) = (compiler.scanner.word()?, true),
        }
    }
    if let Some(((kind, name), _)) = compiler.named.iter().find(|(_, (_, defined))| !defined) {
        return compiler
            .scanner
            .fail(format!("the {kind} {name} is never defined"));
    }
    let Compiler { tables, verbs, .. } = compiler;
    let symbol = if compiler.is_module {
        &name
    } else {
        "CLI$$OWN_VERB"
    };
    Ok(format!(
        "\t.TITLE\t{name}\n\t.PSECT\tCLI$TABLES,NOWRT,NOEXE\n\
         {symbol}::\n{verbs}\t.LONG\t0\n{tables}\t.END\n"
    ))
}

fn addresses(labels: &[&String]) -> String {
    let labels = labels
        .iter()
        .map(|label| if label.is_empty() { "0" } else { label });
    format!("\t.ADDRESS {}\n", labels.collect::<Vec<_>>().join(","))
}

impl Entity {
    fn row(&self) -> String {
        let Self {
            name,
            label,
            default,
            prompt,
            keywords,
            syntax,
            flags,
        } = self;
        addresses(&[name, label, default, prompt, keywords, syntax])
            + &format!("\t.LONG\t{flags}\n")
    }
}

impl Compiler<'_> {
    fn new_label(&mut self) -> String {
        self.labels += 1;
        format!("TABLE_{}", self.labels)
    }

    fn store(&mut self, rows: &str) -> String {
        let label = self.new_label();
        _ = write!(self.tables, "{label}:\n{rows}");
        label
    }

    fn store_list(&mut self, rows: Option<String>) -> String {
        rows.map_or(String::new(), |rows| self.store(&(rows + "\t.LONG\t0\n")))
    }

    fn label_of(&mut self, kind: &'static str, name: String, defines: bool) -> String {
        let fresh = self.new_label();
        let (label, defined) = self.named.entry((kind, name)).or_insert((fresh, false));
        *defined |= defines;
        label.clone()
    }

    /// Passes a word if it is next, with any comma before it and `=` after it.
    fn clause(&mut self, word: &str) -> bool {
        self.scanner.eat(',');
        let is_next = self.scanner.eat_word(word);
        _ = is_next && self.scanner.eat('=');
        is_next
    }

    fn stored_text(&mut self) -> Result<String> {
        let text = self.scanner.text()?;
        Ok(self.store(&counted(&text)))
    }

    fn definition(&mut self) -> Result<()> {
        let kind = self.scanner.keyword(&["SYNTAX", "TYPE", "VERB"])?;
        let mut names = vec![self.scanner.word()?];
        let label = self.label_of(kind, names[0].clone(), true);
        let mut rows = String::new();
        if kind == "TYPE" {
            while self.clause("KEYWORD") {
                rows += &self.entity(0)?;
            }
            rows += "\t.LONG\t0\n";
        } else {
            rows = self.syntax(&mut names)?;
        }
        _ = write!(self.tables, "{label}:\n{rows}");
        for name in names.iter().filter(|_| kind == "VERB") {
            let verb = Entity {
                name: self.store(&counted(name)),
                syntax: label.clone(),
                ..Entity::default()
            };
            self.verbs += &verb.row();
        }
        Ok(())
    }

    /// A part that it does not mention is kept from the syntax before it.
    fn syntax(&mut self, synonyms: &mut Vec<String>) -> Result<String> {
        let [mut parameters, mut qualifiers, mut rules] = [const { None::<String> }; 3];
        let mut routine = String::new();
        loop {
            if self.clause("PARAMETER") {
                *parameters.get_or_insert_default() += &self.entity(VALUE)?;
            } else if self.clause("QUALIFIER") {
                *qualifiers.get_or_insert_default() += &self.entity(NEGATABLE)?;
            } else if self.clause("DISALLOW") {
                *rules.get_or_insert_default() += &self.either(0)?;
            } else if self.clause("NOPARAMETERS") {
                parameters.get_or_insert_default();
            } else if self.clause("NOQUALIFIERS") {
                qualifiers.get_or_insert_default();
            } else if self.clause("NODISALLOWS") {
                rules.get_or_insert_default();
            } else if self.clause("ROUTINE") {
                (routine, self.is_module) = (self.scanner.word()?, true);
            } else if self.clause("SYNONYM") {
                synonyms.push(self.scanner.word()?);
            } else if self.clause("IMAGE") {
                self.scanner.text()?;
            } else {
                let [parameters, qualifiers, rules] =
                    [parameters, qualifiers, rules].map(|rows| self.store_list(rows));
                return Ok(addresses(&[&parameters, &qualifiers, &rules, &routine]));
            }
        }
    }

    fn entity(&mut self, flags: u32) -> Result<String> {
        let name = self.scanner.word()?;
        let name = self.store(&counted(&name));
        let mut entity = Entity {
            label: name.clone(),
            prompt: name.clone(),
            name,
            flags,
            ..Entity::default()
        };
        loop {
            if self.clause("LABEL") {
                entity.label = self.stored_text()?;
            } else if self.clause("PROMPT") {
                entity.prompt = self.stored_text()?;
            } else if self.clause("SYNTAX") {
                let name = self.scanner.word()?;
                entity.syntax = self.label_of("SYNTAX", name, false);
            } else if self.clause("DEFAULT") {
                entity.flags |= DEFAULT;
            } else if self.clause("NEGATABLE") {
                entity.flags |= NEGATABLE;
            } else if self.clause("NONNEGATABLE") {
                entity.flags &= !NEGATABLE;
            } else if self.clause("VALUE") {
                self.value(&mut entity, flags == VALUE)?;
            } else if self.clause("PLACEMENT") {
                if !self.scanner.eat_word("GLOBAL") {
                    return self.scanner.fail("only PLACEMENT=GLOBAL is supported");
                }
            } else if !self.clause("BATCH") {
                return Ok(entity.row());
            }
        }
    }

    fn value(&mut self, entity: &mut Entity, is_parameter: bool) -> Result<()> {
        const CLAUSES: [&str; 6] = [
            "CONCATENATE",
            "DEFAULT",
            "LIST",
            "NOCONCATENATE",
            "REQUIRED",
            "TYPE",
        ];
        entity.flags |= VALUE;
        let mut may_join = is_parameter;
        let is_open = self.scanner.eat('(');
        while is_open && !self.scanner.eat(')') {
            let clause = self.scanner.keyword(&CLAUSES)?;
            self.scanner.eat('=');
            match clause {
                "CONCATENATE" => entity.flags |= CONCATENATE,
                "NOCONCATENATE" => may_join = false,
                "DEFAULT" => entity.default = self.stored_text()?,
                "LIST" => entity.flags |= LIST,
                "REQUIRED" => entity.flags |= REQUIRED,
                _ => self.value_type(entity)?,
            }
            self.scanner.eat(',');
        }
        if may_join && entity.flags & LIST != 0 {
            entity.flags |= CONCATENATE;
        }
        if is_parameter && !entity.default.is_empty() {
            entity.flags |= DEFAULT;
        }
        Ok(())
    }

    fn value_type(&mut self, entity: &mut Entity) -> Result<()> {
        let name = self.scanner.word()?;
        if let Some(index) = TYPES.iter().position(|each| *each == name) {
            entity.flags |= (index as u32 + 1) << 8;
        } else if !name.starts_with('$') {
            entity.keywords = self.label_of("TYPE", name, false);
        }
        Ok(())
    }

    /// An expression, as steps in postfix order.
    fn either(&mut self, depth: u32) -> Result<String> {
        let mut steps = self.both(depth)?;
        while self.scanner.eat_word("OR") {
            steps += &(self.both(depth)? + &step(1, 2));
        }
        Ok(steps)
    }

    fn both(&mut self, depth: u32) -> Result<String> {
        let mut steps = self.term(depth)?;
        while self.scanner.eat_word("AND") {
            steps += &(self.term(depth)? + &step(2, 2));
        }
        Ok(steps)
    }

    fn term(&mut self, depth: u32) -> Result<String> {
        if depth > DEEPEST_EXPRESSION {
            return self.scanner.fail("this expression is nested too deeply");
        }
        if self.scanner.eat_word("NOT") {
            return Ok(self.term(depth + 1)? + &step(NOT, 0));
        }
        let is_any_two = self.scanner.eat_word("ANY2");
        if self.scanner.eat('(') {
            let mut terms = vec![self.either(depth + 1)?];
            while is_any_two && self.scanner.eat(',') {
                terms.push(self.either(depth + 1)?);
            }
            self.scanner.expect(')')?;
            return Ok(terms.concat() + &step(1 + i32::from(is_any_two), terms.len()));
        }
        let test = if self.scanner.eat_word("NEG") {
            IS_NEGATED
        } else {
            IS_GIVEN
        };
        let path = self.scanner.word_with(".")?;
        Ok(step(test, self.store(&counted(&path))))
    }
}

fn step(operation: i32, operand: impl std::fmt::Display) -> String {
    format!("\t.LONG\t{operation}\n\t.ADDRESS {operand}\n")
}
