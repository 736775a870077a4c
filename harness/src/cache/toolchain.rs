//! Identifies a compiler with all that it uses: its flags, environment, programs and C library.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::build::Compiler;
use crate::digest;

/// The variables that change what a compiler builds, or how the result runs.
const VARIABLES: [&str; 12] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "LIBRARY_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "SOURCE_DATE_EPOCH",
    "CCC_OVERRIDE_OPTIONS",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "ASAN_OPTIONS",
    "UBSAN_OPTIONS",
    "QEMU_LD_PREFIX",
];

/// `None` if its flags make the linker search for files, which cannot be watched.
pub fn identify(compiler: &Compiler) -> Option<String> {
    let links_more = |flag: &String| {
        flag != "-lm"
            && ["-l", "-Wl,", "-Xlinker"]
                .iter()
                .any(|start| flag.starts_with(start))
    };
    if compiler.flags.iter().any(links_more) {
        return None;
    }
    let libc = PathBuf::from(
        compiler
            .run(compiler.command().arg("-print-file-name=libc.so.6"))
            .ok()?
            .trim(),
    );
    let commands = [compiler.program.as_path(), Path::new("as"), Path::new("ld")]
        .into_iter()
        .chain(compiler.options.runner.first().map(Path::new));
    // A flag can name a file, as `@flags`, `-specs=file` and `extra.o` do, or the compiler behind a launcher.
    let named = compiler
        .flags
        .iter()
        .filter_map(|flag| flag.rsplit(['=', '@']).next())
        .map(Path::new);
    let files = commands
        .chain(named.clone())
        .filter_map(on_path)
        .chain(named.map(Path::to_owned))
        .chain([libc.with_file_name("libm.so.6"), libc]);
    let stamps: Vec<_> = files.filter_map(|file| stamp(&file)).collect();
    Some(digest::of_value(&(
        compiler.to_string(),
        &compiler.options,
        &compiler.description,
        VARIABLES.map(std::env::var_os),
        stamps,
    )))
}

/// A program or library is too large to read in each run, and is replaced as a whole.
pub fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn on_path(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return Some(program.to_owned());
    }
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}
