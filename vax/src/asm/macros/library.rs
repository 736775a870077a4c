//! The macros that are defined, and the libraries that are searched for the rest.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::definition::{self, Definition};
use super::template::Template;
use crate::asm::assembler::Assembler;
use crate::asm::cursor::Cursor;
use crate::asm::limits::{MAX_LIBRARIES, Resource};
use crate::asm::symbols::Symbols;
use crate::asm::word::Word;
use crate::asm::{File, FindLibrary, Parsed};
use crate::diagnostic::Diagnostic;
use crate::object::{Library, LibraryKind};
use crate::source::{self, Span};
use crate::starlet;

const FIRST_CREATED_LABEL: u32 = 30000;

pub(in crate::asm) struct Macros<'a> {
    defined: FxHashMap<Word, Rc<Definition>>,
    /// In the order named; the last is searched first.
    libraries: Vec<MacroLibrary>,
    /// The file specification of every `.LIBRARY` so far.
    named: Vec<String>,
    /// Those that were not found.
    missing: Vec<String>,
    find_library: Option<FindLibrary<'a>>,
    next_label: u32,
}

enum MacroLibrary {
    /// Source text, with the offset of each macro's `.MACRO`.
    Source {
        text: Vec<u8>,
        starts: FxHashMap<Word, usize>,
        /// Whether it defines symbols or tests conditions outside its macros.
        is_prefix: bool,
    },
    Binary(Library),
}

impl MacroLibrary {
    fn read(file: &File) -> Result<Self, String> {
        let binary = Library::parse(&file.bytes)
            .and_then(|library| library.map(|l| l.of_kind(LibraryKind::Macro)).transpose());
        match binary.map_err(|fault| fault.to_string())? {
            Some(library) => Ok(Self::Binary(library)),
            None => Self::index(source::clean(&file.bytes)),
        }
    }

    /// Finds the definitions. Like VMS's librarian, it passes over the text between them.
    fn index(text: Vec<u8>) -> Result<Self, String> {
        if let Some(kind) = source::foreign_format(&text) {
            return Err(format!("this is {kind}, not a macro library"));
        }
        let mut starts = FxHashMap::default();
        let mut is_prefix = false;
        let mut cursor = Cursor::new(&text, 0, 0);
        while cursor.at < text.len() {
            let start = cursor.at;
            let operator = cursor.word();
            is_prefix |= !operator.is_empty() && cursor.peek() == b'=';
            let name = cursor.word();
            cursor.next_line();
            match operator.bytes() {
                b".MACRO" => {
                    starts.insert(name, start);
                    definition::body(&text, &mut cursor, true)
                        .ok_or_else(|| format!("macro {name} has no .ENDM"))?;
                }
                b".IF" | b".IIF" | b".LIBRARY" | [.., b'D', b'E', b'F'] => is_prefix = true,
                _ => {}
            }
        }
        Ok(Self::Source {
            text,
            starts,
            is_prefix,
        })
    }

    fn find(&self, name: Word) -> Result<Option<Definition>, String> {
        match self {
            Self::Source { text, starts, .. } => starts
                .get(&name)
                .map(|&start| parse(&text[start..], false))
                .transpose(),
            Self::Binary(library) => {
                let text = library.macro_text(&name.to_string());
                let text = text.map_err(|fault| fault.to_string())?;
                text.map(|text| parse(&text, false)).transpose()
            }
        }
    }
}

/// The first definition in `text`.
fn parse(text: &[u8], system: bool) -> Result<Definition, String> {
    let mut cursor = Cursor::new(text, 0, 0);
    while cursor.word().bytes() != b".MACRO" && cursor.at < text.len() {
        cursor.next_line();
    }
    let (name, formals) =
        definition::header(&mut cursor, &Symbols::default()).map_err(|error| error.message)?;
    cursor.next_line();
    let body = definition::body(text, &mut cursor, true).ok_or("it has no .ENDM")?;
    Ok(Definition {
        name,
        body: Template::new(body, &formals),
        formals,
        system,
    })
}

impl<'a> Macros<'a> {
    pub fn new(find_library: Option<FindLibrary<'a>>) -> Self {
        Self {
            defined: FxHashMap::default(),
            libraries: Vec::new(),
            named: Vec::new(),
            missing: Vec::new(),
            find_library,
            next_label: FIRST_CREATED_LABEL,
        }
    }

    pub fn defined(&self, name: &Word) -> Option<Rc<Definition>> {
        self.defined.get(name).cloned()
    }

    pub(super) fn define(&mut self, definition: Definition) {
        self.defined.insert(definition.name, Rc::new(definition));
    }

    pub(super) fn create_label(&mut self) -> Vec<u8> {
        self.next_label += 1;
        format!("{}$", self.next_label - 1).into_bytes()
    }

    /// Adds a library, and says whether it is also a prefix file.
    pub fn add_library(&mut self, file: &File) -> Result<bool, String> {
        let library = self.libraries.push_mut(MacroLibrary::read(file)?);
        Ok(matches!(
            library,
            MacroLibrary::Source {
                is_prefix: true,
                ..
            }
        ))
    }

    /// Defines a macro from the libraries, or else from the system macros.
    pub fn load(&mut self, name: Word, span: Span) -> Parsed<Option<Rc<Definition>>> {
        let mut found = self
            .libraries
            .iter()
            .rev()
            .filter_map(|library| library.find(name).transpose());
        let Some(definition) = found.next().or_else(|| system_macro(name)) else {
            return Ok(None);
        };
        let definition = definition.map_err(|fault| {
            Diagnostic::error(
                span,
                format!("the library's macro {name} cannot be read: {fault}"),
            )
        })?;
        let definition = Rc::new(definition);
        self.defined.insert(name, Rc::clone(&definition));
        Ok(Some(definition))
    }

    pub fn unknown(&self, name: Word, span: Span) -> Diagnostic {
        let mut help =
            "if it is a macro, pass the .MLB or source file that defines it with `--library FILE`"
                .to_owned();
        if !self.missing.is_empty() {
            help += &format!(
                "; the source names {}, which was not found",
                self.missing.join(" and ")
            );
        }
        Diagnostic::error(
            span,
            format!("{name} is not an instruction, a directive or a known macro"),
        )
        .with_help(help)
    }

    /// `.MDELETE`
    pub fn delete_all(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        for (name, _) in cursor.names("a macro's name")? {
            self.defined.remove(&name);
        }
        Ok(())
    }
}

fn system_macro(name: Word) -> Option<Result<Definition, String>> {
    starlet::system_macro(name.as_str()).map(|text| parse(text.as_bytes(), true))
}

impl Assembler<'_> {
    /// `.MCALL`
    pub fn load_macros(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        for (name, span) in cursor.names("a macro's name")? {
            if self.macros.defined(&name).is_none() {
                match self.macros.load(name, span)? {
                    Some(loaded) => self.spend(Resource::Text, loaded.body.length(), span)?,
                    None if self.signatures.is_some() => {}
                    None => return Err(self.macros.unknown(name, span)),
                }
            }
        }
        Ok(())
    }

    /// `.LIBRARY`. One that is missing matters only if a macro turns out to be unknown.
    pub fn library(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let start = cursor.mark();
        let specification = String::from_utf8_lossy(cursor.delimited()?)
            .trim()
            .to_owned();
        let span = cursor.span_from(start);
        let macros = &mut self.macros;
        if macros.named.contains(&specification) {
            return Ok(());
        }
        if macros.named.len() == MAX_LIBRARIES {
            let message = format!("this exceeds the limit of {MAX_LIBRARIES} libraries");
            return Err(self.abandon(Diagnostic::error(span, message)));
        }
        macros.named.push(specification.clone());
        match macros.find_library.and_then(|find| find(&specification)) {
            Some(file) => {
                let added = macros.add_library(&file);
                added
                    .map_err(|fault| Diagnostic::error(span, format!("{}: {fault}", file.name)))?;
            }
            None if starlet::is_system_library(&specification) => {}
            None => macros.missing.push(specification),
        }
        Ok(())
    }
}
