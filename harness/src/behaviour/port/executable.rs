//! Links the C under check with the driver, and reads where things went.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use goblin::elf::{Elf, sym::STT_OBJECT};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{glue, protocol};
use crate::behaviour::contract::Contract;
use crate::build::Compiler;

/// Padding of up to this many bytes after an object is watched for overruns.
const WATCHED_PADDING: u64 = 64;

/// Addresses are as linked, before the program is loaded.
pub struct Executable {
    pub path: PathBuf,
    /// It has the wrappers' objects, through which statics can be found.
    pub wrapped: bool,
    pub symbols: FxHashMap<String, Range<u64>>,
    /// The C's writable objects, in order.
    pub objects: Vec<(Range<u64>, String)>,
    /// Those objects and the padding between them.
    pub writable: Vec<Range<u64>>,
}

/// The objects that every executable of a case has.
pub struct Support {
    glue: PathBuf,
    /// It follows the C under check, and starts with room for the last object's overruns.
    driver: PathBuf,
}

impl Support {
    pub fn build(contract: &Contract) -> Result<Self> {
        let subject = contract.subject;
        let folder = subject.scratch.path();
        fs::write(folder.join("driver.h"), include_str!("driver.h"))?;
        let mut command = own_command(&subject.compiler);
        command.args(
            subject
                .program
                .runtime_headers
                .iter()
                .flat_map(|headers| [Path::new("-I"), headers]),
        );
        let glue = compile(
            &subject.compiler,
            command.arg("-O1"),
            &folder.join("vaxeq-glue.c"),
            &glue::write(contract),
        )?;
        Ok(Self {
            glue,
            driver: driver_object(&subject.compiler)?,
        })
    }
}

/// The user's flags could change the layout of the system's structs, so only those that choose the target apply.
fn own_command(compiler: &Compiler) -> Command {
    let user = compiler.command();
    let mut command = Command::new(user.get_program());
    command.envs(
        user.get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let mut is_operand = false;
    for (index, flag) in compiler.flags.iter().enumerate() {
        let names_target = [
            "-m",
            "--target",
            "-target",
            "--sysroot",
            "--gcc-toolchain",
            "-B",
        ]
        .iter()
        .any(|start| flag.starts_with(start));
        if is_operand
            || names_target
            || index + 1 < compiler.options.cc.len() && !flag.starts_with('-')
        {
            command.arg(flag);
        }
        is_operand = ["-target", "--sysroot", "-B"].contains(&flag.as_str());
    }
    command.args([
        "-std=gnu11",
        "-fPIE",
        "-U_FORTIFY_SOURCE",
        "-Wall",
        "-Wextra",
        "-Werror",
    ]);
    command
}

fn compile(
    compiler: &Compiler,
    command: &mut Command,
    source: &Path,
    text: &str,
) -> Result<PathBuf> {
    let object = source.with_extension("o");
    fs::write(source, text)?;
    compiler
        .run(command.arg("-c").arg(source).arg("-o").arg(&object))
        .context("the driver does not compile")?;
    Ok(object)
}

/// Compiled once for each compiler.
fn driver_object(compiler: &Compiler) -> Result<PathBuf> {
    compiler.shared.get("driver", || {
        let folder = compiler.scratch();
        fs::write(folder.join("driver.h"), include_str!("driver.h"))?;
        fs::write(folder.join("protocol.h"), protocol::header())?;
        compile(
            compiler,
            own_command(compiler).arg("-O2"),
            &folder.join("vaxeq-driver.c"),
            include_str!("driver.c"),
        )
    })
}

impl Executable {
    /// With `low`, all addresses fit in 32 bits. `None` if there are no untouched objects to link.
    pub fn link(
        contract: &Contract,
        support: &Support,
        wrapped: bool,
        low: bool,
    ) -> Result<Option<Self>> {
        let (subject, program) = (contract.subject, &contract.subject.program);
        let units = program.units.iter().map(|unit| {
            if wrapped {
                Some(&unit.wrapped)
            } else {
                unit.untouched.as_ref()
            }
        });
        let Some(units) = units.collect::<Option<Vec<&PathBuf>>>() else {
            return Ok(None);
        };
        let path = subject.scratch.path().join(if wrapped {
            "vaxeq-wrapped"
        } else {
            "vaxeq-untouched"
        });
        let mut command = subject.compiler.command();
        command
            .arg(&support.glue)
            .args(&units)
            .arg(&support.driver)
            .args(&program.runtime)
            .arg("-o")
            .arg(&path);
        command
            .args(["-lm", "-Wl,-z,now,--no-gc-sections"])
            .args(low.then_some("-no-pie"));
        for (index, name) in glue::replaced(contract) {
            let (wrap, define) = (
                format!("--wrap={name}"),
                format!("--defsym=__wrap_{name}={}", glue::symbol(index)),
            );
            command.args(["-Xlinker", &wrap, "-Xlinker", &define]);
        }
        subject
            .compiler
            .run(&mut command)
            .context("the C does not link")?;
        let mut own: FxHashSet<String> = contract
            .registers
            .iter()
            .map(|(register, _)| register.name.clone())
            .collect();
        own.extend((0..contract.externals.len()).map(glue::symbol));
        own.extend(program.objects.iter().map(|object| object.name.clone()));
        for unit in units {
            own.extend(defined_names(&fs::read(unit)?));
        }
        Self::read(path, wrapped, &own).map(Some)
    }

    /// `own` names the objects of the C under check.
    fn read(path: PathBuf, wrapped: bool, own: &FxHashSet<String>) -> Result<Self> {
        let bytes = fs::read(&path)?;
        let elf = Elf::parse(&bytes).context("the linker did not write an ELF file")?;
        let (mut symbols, mut data) = (FxHashMap::default(), Vec::new());
        for symbol in elf.syms.iter().filter(|symbol| symbol.st_shndx != 0) {
            let name = elf.strtab.get_at(symbol.st_name).unwrap_or_default();
            let range = symbol.st_value..symbol.st_value + symbol.st_size;
            let writable = elf
                .section_headers
                .get(symbol.st_shndx)
                .is_some_and(|section| section.is_writable());
            if writable && symbol.st_type() == STT_OBJECT && !range.is_empty() {
                data.push((range.clone(), name, symbol.st_shndx));
            }
            // Globals come last, and so win over statics of the same name.
            symbols.insert(name.to_owned(), range);
        }
        data.sort_by_key(|(range, name, _)| (range.start, !own.contains(*name)));
        // An alias for a place inside an object has the whole object's size.
        data.dedup_by(|later, earlier| later.0.start < earlier.0.end);
        let mut writable: Vec<Range<u64>> = Vec::new();
        for (index, (range, _, section)) in data
            .iter()
            .enumerate()
            .filter(|(_, each)| own.contains(each.1))
        {
            let header = &elf.section_headers[*section];
            let next = data.get(index + 1).filter(|next| next.2 == *section);
            let free = next.map_or(header.sh_addr + header.sh_size, |next| next.0.start);
            let end = free.clamp(range.end, range.end + WATCHED_PADDING);
            match writable.last_mut() {
                Some(last) if last.end >= range.start => last.end = last.end.max(end),
                _ => writable.push(range.start..end),
            }
        }
        let objects = data.into_iter().filter(|(_, name, _)| own.contains(*name));
        Ok(Self {
            objects: objects
                .map(|(range, name, _)| (range, name.to_owned()))
                .collect(),
            path,
            wrapped,
            symbols,
            writable,
        })
    }
}

/// The data that an object file defines, with the statics inside functions.
fn defined_names(object: &[u8]) -> Vec<String> {
    let Ok(elf) = Elf::parse(object) else {
        return Vec::new();
    };
    let data = elf
        .syms
        .iter()
        .filter(|symbol| symbol.st_type() == STT_OBJECT);
    data.filter_map(|symbol| elf.strtab.get_at(symbol.st_name))
        .map(str::to_owned)
        .collect()
}
