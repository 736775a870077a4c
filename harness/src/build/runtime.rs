//! Compiles the translator's run-time: each file once for a compiler, however many cases need it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use vaxeq_translate::runtime::{FILES, RuntimeFile, wrapper_files};

use super::{Build, Compiler, Survey, as_argument};
use crate::inspect::{ObjectFile, Program};
use crate::memo::Memo;

/// Every translation includes this header.
const CORE_HEADER: &str = "vaxrt.h";

#[derive(Debug)]
pub struct Runtime {
    folder: PathBuf,
    /// By their places in [`FILES`].
    objects: Memo<usize, Compiled>,
}

#[derive(Clone, Debug)]
struct Compiled {
    object: PathBuf,
    exports: Vec<String>,
    imports: Vec<String>,
}

impl Runtime {
    pub fn unpack(scratch: &Path) -> Result<Self> {
        let folder = scratch.join("runtime");
        std::fs::create_dir(&folder)?;
        for file in FILES {
            std::fs::write(folder.join(file.name), file.text)
                .context("cannot write to the scratch folder")?;
        }
        Ok(Self {
            folder,
            objects: Memo::default(),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }
}

impl Survey {
    /// Where its run-time is, if the file is our translation or an edited copy of one.
    pub fn runtime_folder(&self) -> Option<&Path> {
        self.files.iter().find_map(|file| runtime_folder(file))
    }
}

/// The folder of a copy of the run-time, if `file` is its main header.
pub fn runtime_folder(file: &Path) -> Option<&Path> {
    file.parent().filter(|_| file.ends_with(CORE_HEADER))
}

/// Whether a path names a source file of the run-time.
pub fn is_runtime_source(path: &Path) -> bool {
    FILES
        .iter()
        .any(|file| file.is_source() && path.ends_with(file.name))
}

impl Build<'_> {
    /// Adds the run-time files that a translation `needs`, and any others that edits made it need.
    /// If the user has changed the run-time in `folder`, that is the one that is compiled.
    pub fn add_runtime(
        &self,
        program: &mut Program,
        needs: &[&RuntimeFile],
        folder: Option<&Path>,
    ) -> Result<()> {
        let differs = |folder: &Path, file: &RuntimeFile| {
            std::fs::read(folder.join(file.name)).is_ok_and(|text| text != file.text.as_bytes())
        };
        let edited = folder.filter(|folder| FILES.iter().any(|file| differs(folder, file)));
        let (needed, mut others): (Vec<_>, Vec<_>) = (0..FILES.len())
            .filter(|&index| FILES[index].is_source())
            .partition(|&index| needs.iter().any(|file| file.name == FILES[index].name));
        let mut objects = needed
            .iter()
            .map(|&index| self.runtime_object(index, edited))
            .collect::<Result<Vec<_>>>()?;
        if folder.is_some() && lacks_runtime(program, &objects) {
            others.retain(|&index| wrapper_files().all(|file| *file != FILES[index]));
            objects.extend(
                others
                    .iter()
                    .map(|&index| self.runtime_object(index, edited))
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        program.externs.retain(|each| {
            !objects
                .iter()
                .any(|object| object.exports.contains(&each.name))
        });
        program.runtime = objects
            .into_iter()
            .map(|compiled| compiled.object)
            .collect();
        program.runtime_headers = Some(edited.unwrap_or(self.compiler.runtime.folder()).to_owned());
        Ok(())
    }

    fn runtime_object(&self, index: usize, edited: Option<&Path>) -> Result<Compiled> {
        let Runtime { folder, objects } = &self.compiler.runtime;
        let name = FILES[index].name;
        if let Some(source) = edited
            .map(|edited| edited.join(name))
            .filter(|source| source.exists())
        {
            return compile(self.compiler, &source, self.scratch);
        }
        objects.get(index, || compile(self.compiler, &folder.join(name), folder))
    }
}

/// Whether some name of the run-time's is used and not yet defined.
fn lacks_runtime(program: &Program, objects: &[Compiled]) -> bool {
    let used = program
        .externs
        .iter()
        .map(|each| &each.name)
        .chain(objects.iter().flat_map(|object| &object.imports));
    let mut ours = used.filter(|name| name.starts_with("vax_"));
    ours.any(|name| !objects.iter().any(|object| object.exports.contains(name)))
}

fn compile(compiler: &Compiler, source: &Path, into: &Path) -> Result<Compiled> {
    let object = into
        .join(source.file_name().unwrap_or_default())
        .with_extension("o");
    let mut command = compiler.command();
    command
        .args(["-fno-lto", "-c", "-o"])
        .arg(&object)
        .arg(as_argument(source));
    compiler
        .run(&mut command)
        .map_err(|failure| anyhow!("the run-time does not compile:\n{failure}"))?;
    let bytes = std::fs::read(&object)?;
    let file = ObjectFile::parse(&bytes)?;
    let imports = file
        .symbols()
        .filter(|symbol| !symbol.is_defined())
        .map(|symbol| symbol.name.to_owned());
    Ok(Compiled {
        exports: file.exports(),
        imports: imports.collect(),
        object,
    })
}
