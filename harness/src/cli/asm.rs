//! `vaxeq asm`: a listing, or the assembled modules as JSON.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use vaxeq_vax::asm::Listing;
use vaxeq_vax::diagnostic::render_all;
use vaxeq_vax::object::{Module, Psect, Symbol, SymbolKind, Value};

use super::{Format, print, print_json};
use crate::load::{self, AssemblyOptions};
use crate::report::Verdict;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// MACRO-32 source files, each a module
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    assembly: AssemblyOptions,
}

pub fn run(args: &Args, format: Format) -> Result<ExitCode> {
    let mut modules = Vec::new();
    let mut status = ExitCode::SUCCESS;
    for file in &args.files {
        let assembly = match load::assemble(file, &args.assembly) {
            Ok(assembly) => assembly,
            Err(error) => {
                let _ = writeln!(io::stderr(), "error: {error:#}");
                status = ExitCode::from(Verdict::Error.exit_status());
                continue;
            }
        };
        if !assembly.warnings.is_empty() {
            let _ = writeln!(
                io::stderr(),
                "{}",
                render_all(&assembly.warnings, &assembly.sources)
            );
        }
        match format {
            Format::Text => print(&Listing(&assembly).to_string())?,
            Format::Json => modules.push(assembly.module),
        }
    }
    if format == Format::Json {
        print_json(&Document {
            version: 1,
            modules: modules.iter().map(ModuleJson::new).collect(),
        })?;
    }
    Ok(status)
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    modules: Vec<ModuleJson<'a>>,
}

#[derive(Serialize)]
struct ModuleJson<'a> {
    name: &'a str,
    ident: &'a str,
    psects: Vec<PsectJson<'a>>,
    symbols: Vec<SymbolJson<'a>>,
    externals: Vec<&'a str>,
}

#[derive(Serialize)]
struct PsectJson<'a> {
    name: &'a str,
    size: usize,
    alignment: u32,
    attributes: [&'static str; 10],
    bytes: String,
    relocations: Vec<RelocationJson>,
}

#[derive(Serialize)]
struct RelocationJson {
    offset: u32,
    size: u8,
}

#[derive(Serialize)]
struct SymbolJson<'a> {
    name: &'a str,
    value: i32,
    psect: Option<&'a str>,
    global: bool,
}

impl<'a> ModuleJson<'a> {
    fn new(module: &'a Module) -> Self {
        let used = module
            .psects
            .iter()
            .filter(|psect| psect.size > 0 || psect.name != Psect::BLANK);
        let named = module
            .symbols
            .iter()
            .filter(|symbol| symbol.kind != SymbolKind::LocalLabel);
        let externals = named.clone().filter(|symbol| symbol.value.is_none());
        Self {
            name: &module.name,
            ident: &module.ident,
            psects: used.map(PsectJson::new).collect(),
            symbols: named
                .filter_map(|symbol| SymbolJson::new(symbol, module))
                .collect(),
            externals: externals.map(|symbol| symbol.name.as_str()).collect(),
        }
    }
}

impl<'a> PsectJson<'a> {
    fn new(psect: &'a Psect) -> Self {
        let fields = psect.relocations.iter();
        Self {
            name: &psect.name,
            size: psect.bytes.len(),
            alignment: psect.alignment,
            attributes: psect.attributes.keywords(),
            bytes: hex::encode(&psect.bytes),
            relocations: fields
                .map(|field| RelocationJson {
                    offset: field.offset,
                    size: field.size,
                })
                .collect(),
        }
    }
}

impl<'a> SymbolJson<'a> {
    /// `None` if only the linker can know its value.
    fn new(symbol: &'a Symbol, module: &'a Module) -> Option<Self> {
        let (value, psect) = match *symbol.value.as_ref()? {
            Value::Absolute(value) => (value, None),
            Value::Relative { psect, offset } => (offset, Some(module.psects[psect].name.as_str())),
            _ => return None,
        };
        Some(Self {
            name: &symbol.name,
            value,
            psect,
            global: symbol.global,
        })
    }
}
