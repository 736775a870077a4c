//! Builds the C of a whole program: anyone's, our translation, or some of each.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;
use vaxeq_translate::Input;
use vaxeq_translate::library::translate_with_library;
use vaxeq_translate::makefile::Target;

use super::Module;
use crate::build::{Build, Compiler, Object, is_header, runtime_folder};
use crate::cleanup::Scratch;
use crate::report::Origin;
use crate::{load, output, rules};

const CLOCK: &str = include_str!("clock.c");

pub struct Port<'a> {
    pub compiler: &'a Compiler,
    pub executable: PathBuf,
    /// The user's C files.
    pub sources: Vec<PathBuf>,
    pub objects: Vec<Object>,
    /// Files that would have been compiled if they were there.
    pub sought: Vec<PathBuf>,
    /// Whether it is our translation or an edited copy, and so has the VMS library.
    pub is_ours: bool,
    /// The modules for which a fresh translation was compiled, by index.
    pub translated: Vec<usize>,
    pub scratch: Scratch,
}

impl<'a> Port<'a> {
    /// The main module comes first.
    pub fn build(modules: &[Module], compiler: &'a Compiler) -> Result<Self> {
        let scratch = Scratch::new().context("cannot make a scratch folder")?;
        let folder = scratch.path().to_owned();
        let build = Build {
            compiler,
            scratch: &folder,
            includes: includes(modules),
        };
        let mut port = Self {
            compiler,
            executable: folder.join("program"),
            sources: Vec::new(),
            objects: Vec::new(),
            sought: Vec::new(),
            is_ours: false,
            translated: Vec::new(),
            scratch,
        };
        let main = &modules[0].case;
        port.add(&build, &main.settings.c)?;
        let own_files = port.objects.iter().flat_map(|object| &object.own_files);
        let edited = own_files.filter_map(|file| runtime_folder(file)).next();
        let edited = edited.map(Path::to_owned);
        port.is_ours = main.origin == Origin::Translated || edited.is_some();
        // A list of files for a port by hand is the whole of it.
        if port.is_ours || main.origin == Origin::Beside {
            let others = modules[1..]
                .iter()
                .flat_map(|module| &module.case.settings.c);
            port.add(&build, others)?;
        }
        if port.is_ours {
            port.add_translation(&build, modules, edited.as_deref())?;
        }
        port.link()?;
        Ok(port)
    }

    fn add<'p>(
        &mut self,
        build: &Build,
        files: impl IntoIterator<Item = &'p PathBuf>,
    ) -> Result<()> {
        let mut new = Vec::new();
        for file in files.into_iter().filter(|file| !is_header(file)) {
            let real = |path: &Path| path.canonicalize().ok();
            if self.sources.iter().all(|other| real(other) != real(file)) {
                if !self.is_scratch(file) {
                    self.sources.push(file.clone());
                }
                new.push((self.objects.len() + new.len(), file));
            }
        }
        let objects = new
            .into_par_iter()
            .map(|(number, file)| build.object(file, number));
        self.objects.extend(objects.collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    /// Adds what `vaxeq translate` would write and the user has not given. A file in the folder of
    /// an `edited` translation may have been edited too, so it is preferred to a fresh one.
    fn add_translation(
        &mut self,
        build: &Build,
        modules: &[Module],
        edited: Option<&Path>,
    ) -> Result<()> {
        let folder = build.scratch.join("translation");
        let targets = translate(modules, &folder)?;
        let runtime = targets.iter().flat_map(|target| target.runtime.clone());
        let runtime: BTreeSet<_> = runtime.filter(|name| name.ends_with(".c")).collect();
        let names = targets.iter().map(|target| format!("{}.c", target.stem));
        let mut files = Vec::new();
        for (index, name) in names.chain(runtime).enumerate() {
            let module = modules.get(index);
            if module.is_some_and(|module| module.case.origin != Origin::Translated)
                || self.sources.iter().any(|given| given.ends_with(&name))
            {
                continue;
            }
            let copy = edited.map(|edited| edited.join(&name));
            self.sought.extend(copy.clone());
            files.push(copy.filter(|copy| copy.exists()).unwrap_or_else(|| {
                self.translated.extend(module.map(|_| index));
                folder.join(name)
            }));
        }
        self.add(build, &files)
    }

    fn link(&self) -> Result<()> {
        let [clock, clock_object] =
            ["clock.c", "clock.o"].map(|name| self.scratch.path().join(name));
        std::fs::write(&clock, CLOCK).context("cannot write to the scratch folder")?;
        let mut command = self.compiler.command();
        command.args(self.is_sanitized().then_some("-DSANITIZED"));
        command.args(["-w", "-std=gnu11", "-fno-lto", "-c", "-o"]);
        self.compiler.run(command.args([&clock_object, &clock]))?;

        let mut command = self.compiler.command();
        command.arg("-o").arg(&self.executable);
        command.args(self.objects.iter().map(|object| &object.path));
        // The linker looks in a library only for what comes before it.
        let flags = self.compiler.flags.iter();
        let libraries = flags.filter(|flag| flag.starts_with("-l") || flag.ends_with(".a"));
        command.arg(clock_object).args(libraries).arg("-lm");
        let linked = self.compiler.run(&mut command);
        linked
            .map(drop)
            .map_err(|failure| anyhow!("the C does not link as a program:\n{failure}"))
    }

    pub fn is_sanitized(&self) -> bool {
        let mut flags = self.compiler.flags.iter();
        flags.any(|flag| flag.starts_with("-fsanitize="))
    }

    /// Whether a file is ours, and gone when the run ends.
    pub fn is_scratch(&self, path: &Path) -> bool {
        path.starts_with(self.scratch.path()) || path.starts_with(self.compiler.scratch())
    }
}

/// The folders to search for headers.
pub fn includes(modules: &[Module]) -> Vec<PathBuf> {
    let settings = modules.iter().map(|module| &module.case.settings);
    settings
        .flat_map(|settings| settings.header_folders())
        .collect()
}

/// Writes the modules, and then those of the library, as C.
fn translate(modules: &[Module], folder: &Path) -> Result<Vec<Target>> {
    let mut stems: Vec<String> = Vec::new();
    for module in modules {
        let mut stem = vaxeq_translate::safe_stem(&load::stem(&module.case.source));
        while stems.contains(&stem) {
            stem.push('_');
        }
        stems.push(stem);
    }
    let edits = modules
        .iter()
        .map(|module| module.rules.edits(&module.source));
    let edits = edits.collect::<Result<Vec<_>>>()?;
    let inputs = (0..modules.len()).map(|index| Input {
        assembly: &modules[index].source,
        stem: &stems[index],
        edits: &edits[index],
    });
    let (own, library) = translate_with_library(&inputs.collect::<Vec<_>>());
    let mut all = Vec::new();
    for (Module { case, source, .. }, translation) in modules.iter().zip(own) {
        let translation =
            translation.map_err(|errors| rules::refusal(&case.source, source, &errors))?;
        let target = Target::new(source, &translation);
        all.push((translation, target));
    }
    all.extend(library);
    output::write(folder, &all)
}
