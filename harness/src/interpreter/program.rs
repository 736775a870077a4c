//! The linked program: where to start it, and what lies at each address.

use std::cell::OnceCell;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use vaxeq_vax::asm::{Assembly, Statement, StatementKind, Unit};
use vaxeq_vax::diagnostic::render_all;
use vaxeq_vax::isa::DataType;
use vaxeq_vax::link::{self, Image, LinkError, Problem};
use vaxeq_vax::object::{Module, Symbol, SymbolKind, Value};
use vaxeq_vax::vms::library;

use super::host;
use crate::load::{self, AssemblyOptions};
use crate::objects::{self, Binary};

pub struct Program {
    /// In the order linked.
    assemblies: Vec<Assembly>,
    /// How many of them are the user's. The rest are from the VMS library.
    own: usize,
    pub image: Image,
    /// Made only when an address has to be explained.
    index: OnceCell<Index>,
}

#[derive(Clone, Copy)]
pub enum Entry {
    Procedure(u32),
    Subroutine(u32),
}

/// Labels and statements in order of address, each as its module and its place in that.
struct Index {
    labels: Vec<(u32, usize, usize)>,
    statements: Vec<(u32, usize, usize)>,
}

#[derive(Serialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    /// The statement as assembled, which for one from a macro is its expansion.
    pub text: String,
}

/// What some modules need of the VMS library, and what the host itself calls there.
fn library_modules(program: &[&Module]) -> Vec<Assembly> {
    let entries = [library::RAISE, library::EXIT].map(str::to_owned);
    let needed = library::needed(program, entries).into_iter();
    needed.map(|(_, assembly)| assembly).collect()
}

/// The host's part of the library, for a program that was linked without it. Assembling it takes
/// several times as long as starting a small module, so that waits until it is needed.
pub fn late_library() -> Image {
    let options = link::Options {
        base: host::HEAP_END,
        externals: host::addresses(),
        ..link::Options::default()
    };
    link::link(&modules(&library_modules(&[])), &options).expect("the library needs only the host")
}

impl Program {
    /// Links sources and objects, with what they and the routine `call` need from libraries.
    pub fn load(files: &[PathBuf], options: &AssemblyOptions, call: Option<&str>) -> Result<Self> {
        let (mut assemblies, mut libraries, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for file in files {
            let loaded = objects::read(file).and_then(|binary| {
                match binary {
                    Some(Binary::Modules(modules)) => {
                        assemblies.extend(modules.into_iter().map(Assembly::from))
                    }
                    Some(Binary::Library(path, library)) => libraries.push((path, library)),
                    None => assemblies.push(load::assemble(file, options)?),
                }
                Ok(())
            });
            errors.extend(loaded.err().map(|error| format!("{error:#}")));
        }
        if !errors.is_empty() {
            bail!(errors.join("\n\nerror: "));
        }
        for assembly in assemblies
            .iter()
            .filter(|assembly| !assembly.warnings.is_empty())
        {
            let _ = writeln!(
                io::stderr(),
                "{}",
                render_all(&assembly.warnings, &assembly.sources)
            );
        }
        let wanted = call.map(str::to_ascii_uppercase);
        let found = link::search(&modules(&assemblies), wanted, |symbol| {
            objects::find_definition(&libraries, symbol)
        })?;
        assemblies.extend(found.into_iter().map(Assembly::from));
        Self::link(assemblies, link::PAGE)
    }

    /// Links modules at an address, with what they need of the VMS library.
    pub fn link(mut assemblies: Vec<Assembly>, base: u32) -> Result<Self> {
        let own = assemblies.len();
        let symbols = assemblies
            .iter()
            .flat_map(|assembly| &assembly.module.symbols);
        if symbols
            .filter(|symbol| symbol.name.contains('$'))
            .any(|symbol| library::provides(&symbol.name))
        {
            assemblies.extend(library_modules(&modules(&assemblies)));
        }
        let options = link::Options {
            base,
            externals: host::addresses(),
            ..link::Options::default()
        };
        let image = link::link(&modules(&assemblies), &options)
            .map_err(|problems| explain(&problems, &assemblies))?;
        Ok(Self {
            assemblies,
            own,
            image,
            index: OnceCell::new(),
        })
    }

    /// Each defined symbol that has a name of its own, with its address, its module and its place.
    fn symbols(&self) -> impl Iterator<Item = (&Symbol, (u32, usize, usize))> {
        let modules = self.assemblies.iter().zip(&self.image.modules).enumerate();
        modules.flat_map(|(module, (assembly, placement))| {
            let symbols = assembly
                .module
                .symbols
                .iter()
                .zip(&placement.symbols)
                .enumerate();
            symbols
                .filter(|(_, (symbol, _))| symbol.kind != SymbolKind::LocalLabel)
                .filter(|(_, (symbol, _))| matches!(symbol.value, Some(Value::Relative { .. })))
                .map(move |(n, (symbol, &address))| (symbol, (address, module, n)))
        })
    }

    /// The routine of this name, a global one before any other, or else the transfer address.
    pub fn entry(&self, name: Option<&str>) -> Result<Entry> {
        let Some(name) = name else {
            return self.image.transfer.map(Entry::Procedure).context(
                "no module has a transfer address; name one on .END, or choose a routine with --call",
            );
        };
        let name = name.to_ascii_uppercase();
        let named = self
            .symbols()
            .filter(|(symbol, (_, module, _))| symbol.name == name && *module < self.own);
        let (symbol, (address, ..)) = named
            .min_by_key(|(symbol, _)| !symbol.global)
            .with_context(|| format!("no module has a routine named {name}"))?;
        if symbol.entry_mask.is_some() {
            return Ok(Entry::Procedure(address));
        }
        // Old code writes its entry mask with .WORD.
        match self
            .statement(address)
            .map(|(_, statement)| &statement.kind)
        {
            Some(
                StatementKind::Entry { .. }
                | StatementKind::Data {
                    unit: Unit::Plain(DataType::Word),
                    ..
                },
            ) => Ok(Entry::Procedure(address)),
            Some(StatementKind::Instruction(_)) | None => Ok(Entry::Subroutine(address)),
            Some(_) => bail!("{name} is the label of data, not of a routine"),
        }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let labels = self
                .symbols()
                .filter(|(symbol, _)| symbol.kind == SymbolKind::Label);
            let mut labels: Vec<_> = labels.map(|(_, label)| label).collect();
            let mut statements = Vec::new();
            for (module, assembly) in self.assemblies.iter().enumerate() {
                for (n, statement) in assembly.statements.iter().enumerate() {
                    let psect = &self.image.modules[module].psects[statement.psect];
                    if statement.size > 0 && !psect.is_empty() {
                        statements.push((psect.start + statement.offset, module, n));
                    }
                }
            }
            labels.sort_unstable();
            statements.sort_unstable();
            Index { labels, statements }
        })
    }

    fn statement(&self, address: u32) -> Option<(&Assembly, &Statement)> {
        let (start, module, n) = last_at_or_before(&self.index().statements, address)?;
        let assembly = &self.assemblies[module];
        let statement = &assembly.statements[n];
        (address - start < statement.size).then_some((assembly, statement))
    }

    pub fn source_line(&self, address: u32) -> Option<SourceLine> {
        let (assembly, statement) = self.statement(address)?;
        let position = assembly.sources.position(statement.span);
        let text = assembly.sources.text(statement.span);
        Some(SourceLine {
            file: position.file.to_owned(),
            line: position.line,
            text: text.split_ascii_whitespace().collect::<Vec<_>>().join(" "),
        })
    }

    /// An address as the label before it in its psect and an offset, or else in hexadecimal.
    pub fn name(&self, address: u32) -> String {
        let psect = |address| {
            self.image
                .locate(address)
                .map(|place| (place.module, place.psect))
        };
        let label = last_at_or_before(&self.index().labels, address)
            .filter(|&(start, ..)| psect(address).is_some() && psect(start) == psect(address));
        let Some((start, module, n)) = label else {
            return format!("{address:08X}");
        };
        let name = &self.assemblies[module].module.symbols[n].name;
        match address - start {
            0 => name.clone(),
            offset => format!("{name}+{offset}"),
        }
    }
}

fn explain(error: &LinkError, assemblies: &[Assembly]) -> anyhow::Error {
    let users: Vec<_> = assemblies.iter().map(Assembly::users).collect();
    let mut text = "the program does not link".to_owned();
    let mut help = "";
    for problem in &error.0 {
        text += &format!("\n{problem}");
        if let Problem::Undefined { symbol, .. } = problem {
            for place in users.iter().filter_map(|users| users.get(symbol)).flatten() {
                text += &format!("\n    by {place}");
            }
            if symbol.contains('$') {
                help =
                    "\nvaxeq's VMS library lacks these; name a source or object that defines them";
            }
        }
    }
    anyhow!(text + help)
}

fn modules(assemblies: &[Assembly]) -> Vec<&Module> {
    assemblies.iter().map(|assembly| &assembly.module).collect()
}

fn last_at_or_before(sorted: &[(u32, usize, usize)], address: u32) -> Option<(u32, usize, usize)> {
    let after = sorted.partition_point(|&(start, ..)| start <= address);
    sorted[..after].last().copied()
}
