//! Writes translations into a folder without ever losing what someone else put there.
//!
//! A manifest in the folder holds a digest of each file as it was written. A file is replaced only
//! if it still has that digest, and nothing is changed unless everything can be.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use vaxeq_translate::makefile::{Target, makefile};
use vaxeq_translate::{Translation, runtime};

const MANIFEST: &str = ".vaxeq-translate.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
    /// The digest of each file, by name.
    files: BTreeMap<String, String>,
    /// Every module in the folder, in link order.
    modules: Vec<Target>,
}

/// Adds the modules to those that the folder already has, and gives all of them.
pub fn write(folder: &Path, modules: &[(Translation, Target)]) -> Result<Vec<Target>> {
    let cannot_write = || format!("cannot write to the folder {}", folder.display());
    fs::create_dir_all(folder).with_context(cannot_write)?;
    // Held to the end, so that runs into one folder take turns.
    let lock = File::open(folder).with_context(cannot_write)?;
    lock.lock().with_context(cannot_write)?;

    let mut manifest = Manifest::read(folder)?;
    let stems: BTreeSet<&String> = modules.iter().map(|(new, _)| &new.stem).collect();
    let is_replaced = |old: &Target| stems.contains(&old.stem);
    manifest
        .modules
        .retain(|old| !is_replaced(old) && folder.join(format!("{}.c", old.stem)).exists());
    manifest
        .modules
        .extend(modules.iter().map(|(_, target)| target.clone()));

    let makefile = makefile(&manifest.modules);
    let mut files = BTreeMap::from([("Makefile".to_owned(), makefile.as_str())]);
    files.extend(
        modules
            .iter()
            .flat_map(|(translation, _)| translation.files()),
    );
    let needed = modules
        .iter()
        .flat_map(|(translation, _)| &translation.runtime)
        .copied();
    let has_wrappers = modules.iter().any(|(_, target)| target.has_wrappers);
    let runtime = needed.chain(runtime::wrapper_files().filter(|_| has_wrappers));
    files.extend(runtime.map(|file| (file.name.to_owned(), file.text)));
    let mut changes = manifest.changes(folder, files)?;
    let record = serde_json::to_string_pretty(&manifest)? + "\n";
    changes.push((MANIFEST.to_owned(), &record));
    replace_all(folder, &changes).with_context(cannot_write)?;
    Ok(manifest.modules)
}

impl Manifest {
    fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Self {
                    version: VERSION,
                    files: BTreeMap::new(),
                    modules: Vec::new(),
                });
            }
            result => result.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let manifest: Self = serde_json::from_slice(&bytes)
            .with_context(|| format!("{} is damaged", path.display()))?;
        ensure!(
            manifest.version <= VERSION,
            "{} was written by a later vaxeq",
            path.display()
        );
        let is_safe = |module: &Target| module.stem == vaxeq_translate::safe_stem(&module.stem);
        ensure!(
            manifest.modules.iter().all(is_safe),
            "{} is damaged",
            path.display()
        );
        Ok(manifest)
    }

    /// The files that have to be written, now noted. Fails if any is not ours to replace.
    fn changes<'a>(
        &mut self,
        folder: &Path,
        files: BTreeMap<String, &'a str>,
    ) -> Result<Vec<(String, &'a str)>> {
        let mut changes = Vec::new();
        let mut refusals = String::new();
        for (name, text) in files {
            let path = folder.join(&name);
            let old = match fs::symlink_metadata(&path) {
                Ok(found) if found.is_file() => Some(crate::digest::of_bytes(
                    &fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?,
                )),
                Ok(_) => Some(String::new()),
                Err(_) => None,
            };
            let new = crate::digest::of_bytes(text.as_bytes());
            match (old, self.files.insert(name.clone(), new.clone())) {
                (Some(old), _) if old == new => {}
                (Some(old), Some(written)) if old != written => {
                    refusals += &format!(
                        "\n  {} has been edited since vaxeq wrote it",
                        path.display()
                    );
                }
                (Some(_), None) => {
                    refusals += &format!("\n  {} was not written by vaxeq", path.display())
                }
                _ => changes.push((name, text)),
            }
        }
        if !refusals.is_empty() {
            bail!(
                "nothing was written, because it would overwrite:{refusals}\nMove these away, or give another folder."
            );
        }
        Ok(changes)
    }
}

/// Writes every file under a temporary name before any takes its real one.
fn replace_all(folder: &Path, files: &[(String, &str)]) -> Result<()> {
    let mut staged = Vec::new();
    for (name, text) in files {
        let mut file = tempfile::Builder::new()
            .prefix(".vaxeq")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        staged.push((file.into_temp_path(), folder.join(name)));
    }
    for (file, path) in staged {
        file.persist(path)?;
    }
    Ok(())
}
