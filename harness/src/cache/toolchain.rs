//! Identifies a compiler with all that it uses: its flags, environment, programs and C library.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use goblin::elf::{Elf, note::NT_GNU_BUILD_ID};
use memmap2::Mmap;

use crate::build::Compiler;
use crate::digest;

/// How the variables start that change what a compiler builds, or how the result runs.
const VARIABLES: [&str; 13] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "LIBRARY_PATH",
    "COMPILER_PATH",
    "SOURCE_DATE_EPOCH",
    "GCC_",
    "CCC_",
    "LD_",
    "ASAN_",
    "UBSAN_",
    "QEMU_",
    "GLIBC_",
    "MALLOC_",
];

/// What the compiler is asked for, besides itself.
const PARTS: [&str; 3] = [
    "-print-prog-name=as",
    "-print-prog-name=ld",
    "-print-file-name=libc.so.6",
];

/// Fails if its flags make the linker search for files, which cannot be watched.
pub fn identify(compiler: &Compiler) -> Result<String> {
    let links_more = |flag: &String| {
        flag != "-lm"
            && ["-l", "-Wl,", "-Xlinker"]
                .iter()
                .any(|start| flag.starts_with(start))
    };
    ensure!(!compiler.flags.iter().any(links_more), "it links more");
    let variables: BTreeMap<_, _> = std::env::vars_os()
        .filter(|(name, _)| {
            VARIABLES
                .iter()
                .any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
        })
        .collect();
    let stamps: Vec<_> = files(compiler)?
        .iter()
        .filter_map(|file| stamp(file))
        .collect();
    // clang names the working folder, which moves with the tree.
    let here = format!("={}", std::env::current_dir()?.display());
    Ok(digest::of_value(&(
        compiler.to_string(),
        &compiler.options,
        compiler.description.replace(&here, "="),
        variables,
        stamps,
    )))
}

/// Every name that may be a program or library that it uses.
fn files(compiler: &Compiler) -> Result<Vec<PathBuf>> {
    let mut names = vec![compiler.program.clone()];
    // clang is slow to start, and an unchanged run does little else.
    let answers = std::thread::scope(|scope| {
        let asked =
            PARTS.map(|part| scope.spawn(move || compiler.run(compiler.command().arg(part))));
        asked.map(|thread| thread.join().expect("asking does not panic"))
    });
    for answer in answers {
        names.push(answer?.trim().into());
    }
    names.extend(names.last().map(|libc| libc.with_file_name("libm.so.6")));
    // The commands that it shows start with the compiler proper.
    let commands = compiler
        .description
        .lines()
        .filter(|line| line.starts_with(' '));
    names.extend(commands.filter_map(|line| Some(shlex::Shlex::new(line).next()?.into())));
    // A word can name a file, as `@flags`, `-specs=file` and `extra.o` do, or a program behind a launcher.
    let words = compiler.flags.iter().chain(&compiler.options.runner);
    names.extend(
        words
            .filter_map(|word| word.rsplit(['=', '@']).next())
            .map(PathBuf::from),
    );
    let found: Vec<_> = names.iter().filter_map(|name| on_path(name)).collect();
    Ok([names, found].concat())
}

/// A file's size, date and contents. Programs are too large to read in each run, so the digest
/// that the linker left in one stands for its contents.
pub fn stamp(path: &Path) -> Option<(u64, SystemTime, String)> {
    let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    // SAFETY: programs and libraries are replaced whole, and not rewritten while they are in use.
    let bytes = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
    let contents = digest::of_bytes(build_id(&bytes).unwrap_or(&bytes));
    Some((metadata.len(), metadata.modified().ok()?, contents))
}

fn build_id(bytes: &[u8]) -> Option<&[u8]> {
    let elf = Elf::parse(bytes).ok()?;
    let mut notes = elf.iter_note_headers(bytes)?.map_while(Result::ok);
    let note = notes.find(|note| note.n_type == NT_GNU_BUILD_ID && note.name == "GNU")?;
    Some(note.desc)
}

fn on_path(program: &Path) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .filter(|_| program.components().count() == 1)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}
