//! A program: its modules, linked with what they need from libraries, and where to start it.

use std::cell::OnceCell;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use vaxeq_vax::asm::{Assembly, StatementKind, Unit};
use vaxeq_vax::diagnostic::render_all;
use vaxeq_vax::isa::DataType;
use vaxeq_vax::link::{self, Image, LinkError, Problem};
use vaxeq_vax::object::{Library, Module};
use vaxeq_vax::vms::library;

use super::host;
use super::places::{self, Places, SourceLine};
use crate::load::{self, AssemblyOptions};
use crate::objects::{self, Binary};

pub struct Program {
    /// In the order linked.
    assemblies: Vec<Assembly>,
    /// How many of them are the user's. The rest are from the VMS library.
    own: usize,
    pub image: Image,
    /// Made only when an address has to be explained.
    places: OnceCell<Places>,
}

#[derive(Clone, Copy)]
pub enum Entry {
    Procedure(u32),
    Subroutine(u32),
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
    link_to_host(&library_modules(&[]), host::HEAP_END).expect("the library needs only the host")
}

fn link_to_host(assemblies: &[Assembly], base: u32) -> Result<Image, LinkError> {
    let options = link::Options {
        base,
        externals: host::addresses(),
        ..link::Options::default()
    };
    link::link(&modules(assemblies), &options)
}

impl Program {
    /// Links sources and objects, with what they and the routine `call` need from libraries.
    pub fn load(files: &[PathBuf], options: &AssemblyOptions, call: Option<&str>) -> Result<Self> {
        let (mut assemblies, libraries) = read_all(files, options)?;
        for assembly in assemblies.iter().filter(|each| !each.warnings.is_empty()) {
            let warnings = render_all(&assembly.warnings, &assembly.sources);
            let _ = writeln!(io::stderr(), "{warnings}");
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
        let image =
            link_to_host(&assemblies, base).map_err(|error| explain(&error, &assemblies))?;
        Ok(Self {
            assemblies,
            own,
            image,
            places: OnceCell::new(),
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
        let labels = places::labels(&self.assemblies[..self.own], &self.image);
        let (address, symbol) = labels
            .filter(|(_, symbol)| symbol.name == name)
            .min_by_key(|(_, symbol)| !symbol.global)
            .with_context(|| format!("no module has a routine named {name}"))?;
        if symbol.entry_mask.is_some() {
            return Ok(Entry::Procedure(address));
        }
        // Old code writes its entry mask with .WORD.
        let statement = self.places().statement(&self.assemblies, address);
        match statement.map(|(_, statement)| &statement.kind) {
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

    fn places(&self) -> &Places {
        self.places
            .get_or_init(|| Places::new(&self.assemblies, &self.image))
    }

    pub fn source_line(&self, address: u32) -> Option<SourceLine> {
        let (assembly, statement) = self.places().statement(&self.assemblies, address)?;
        Some(SourceLine::new(assembly, statement))
    }

    /// An address as the label before it in its psect and an offset, or else in hexadecimal.
    pub fn name(&self, address: u32) -> String {
        match self.places().label(&self.image, address) {
            Some((label, 0)) => label.to_owned(),
            Some((label, offset)) => format!("{label}+{offset}"),
            None => format!("{address:08X}"),
        }
    }
}

type Libraries = Vec<(PathBuf, Library)>;

/// The assemblies and object modules in some files, and the object libraries among them.
fn read_all(files: &[PathBuf], options: &AssemblyOptions) -> Result<(Vec<Assembly>, Libraries)> {
    let (mut assemblies, mut libraries, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for file in files {
        let loaded = objects::read(file).and_then(|binary| {
            match binary {
                Some(Binary::Modules(modules)) => {
                    assemblies.extend(modules.into_iter().map(Assembly::from));
                }
                Some(Binary::Library(path, library)) => libraries.push((path, library)),
                None => assemblies.push(load::assemble(file, options)?),
            }
            Ok(())
        });
        errors.extend(loaded.err().map(|error| format!("{error:#}")));
    }
    ensure!(errors.is_empty(), errors.join("\n\nerror: "));
    Ok((assemblies, libraries))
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
