//! The Makefile that builds a folder of translations with nothing but a C compiler.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde::{Deserialize, Serialize};
use vaxeq_vax::asm::Assembly;

use crate::{Translation, runtime};

/// What building needs to know about a translated module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub stem: String,
    pub is_program: bool,
    /// The run-time's files that it is built with.
    pub runtime: Vec<String>,
    /// The global symbols that it defines, and those that it must be linked with.
    pub defines: Vec<String>,
    pub needs: Vec<String>,
    /// Where it uses each of those. It is known only of a module that has just been translated.
    #[serde(skip)]
    pub users: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    pub has_wrappers: bool,
}

impl Target {
    pub fn new(assembly: &Assembly, translation: &Translation) -> Self {
        let symbols = &assembly.module.symbols;
        let defined = symbols
            .iter()
            .filter(|symbol| symbol.global && symbol.value.is_some());
        let weak: BTreeSet<&str> = symbols
            .iter()
            .filter(|symbol| symbol.weak)
            .map(|symbol| symbol.name.as_str())
            .collect();
        let needed = translation
            .names
            .externals
            .iter()
            .filter(|external| !weak.contains(external.symbol.as_str()));
        Self {
            stem: translation.stem.clone(),
            is_program: translation.is_program,
            runtime: translation
                .runtime
                .iter()
                .map(|file| file.name.to_owned())
                .collect(),
            defines: defined.map(|symbol| symbol.name.clone()).collect(),
            needs: needed.map(|external| external.symbol.clone()).collect(),
            users: assembly.users(),
            has_wrappers: translation.wrappers.is_some(),
        }
    }
}

/// The modules that `program` is linked from, in order. A lone program takes them all, since a
/// module may give it nothing but part of a psect. One of several takes those that it refers to.
pub fn linked_with<'a>(program: &Target, targets: &'a [Target]) -> Vec<&'a Target> {
    if targets.iter().filter(|target| target.is_program).count() == 1 {
        return targets.iter().collect();
    }
    let libraries = targets.iter().rev().filter(|target| !target.is_program);
    let definers: BTreeMap<&String, &Target> = libraries
        .flat_map(|target| target.defines.iter().map(move |name| (name, target)))
        .collect();
    let mut chosen = BTreeSet::new();
    let mut pending = vec![program];
    while let Some(target) = pending.pop() {
        if chosen.insert(&target.stem) {
            let needs = target
                .needs
                .iter()
                .filter(|name| !program.defines.contains(name));
            pending.extend(needs.filter_map(|name| definers.get(name)));
        }
    }
    targets
        .iter()
        .filter(|target| chosen.contains(&target.stem))
        .collect()
}

/// The symbols that none of `modules` defines, each with the modules that need it, and where.
pub fn undefined<'a>(modules: &[&'a Target]) -> BTreeMap<&'a str, Vec<String>> {
    let defined: BTreeSet<&String> = modules.iter().flat_map(|module| &module.defines).collect();
    let mut undefined: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for module in modules {
        for name in module.needs.iter().filter(|name| !defined.contains(name)) {
            let places = module
                .users
                .get(name)
                .map(|places| format!(" ({})", places.join(", ")));
            let user = format!("{}{}", module.stem, places.unwrap_or_default());
            undefined.entry(name).or_default().push(user);
        }
    }
    undefined
}

fn objects<'a>(modules: impl Iterator<Item = &'a Target> + Clone) -> Vec<String> {
    let runtime: BTreeSet<&str> = modules
        .clone()
        .flat_map(|module| &module.runtime)
        .filter_map(|name| name.strip_suffix(".c"))
        .collect();
    modules
        .map(|module| module.stem.as_str())
        .chain(runtime)
        .map(|stem| format!("{stem}.o"))
        .collect()
}

/// What only a host's own program is linked with.
fn wrapper_objects(targets: &[Target]) -> Vec<String> {
    let stems = targets
        .iter()
        .filter(|target| target.has_wrappers)
        .map(|target| format!("{}{}", target.stem, runtime::WRAPPER_SUFFIX));
    let mut objects: Vec<String> = stems.map(|stem| stem + ".o").collect();
    if !objects.is_empty() {
        objects.extend(
            runtime::wrapper_files()
                .filter_map(|file| Some(format!("{}.o", file.name.strip_suffix(".c")?))),
        );
    }
    objects
}

/// File names as make reads them. A safe stem holds nothing special but `$`.
fn words<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    names
        .into_iter()
        .map(|name| format!(" {}", name.as_ref().replace('$', "$$")))
        .collect()
}

/// The targets are in link order.
pub fn makefile(targets: &[Target]) -> String {
    let programs = || targets.iter().filter(|target| target.is_program);
    let phony = |wanted: &str| {
        let mut name = wanted.to_owned();
        while programs().any(|program| program.stem == name) {
            name.push('_');
        }
        name
    };
    let for_wrappers =
        runtime::wrapper_files().filter(|_| targets.iter().any(|target| target.has_wrappers));
    let headers: BTreeSet<&str> = targets
        .iter()
        .flat_map(|target| &target.runtime)
        .map(String::as_str)
        .chain(for_wrappers.map(|file| file.name))
        .filter(|name| name.ends_with(".h"))
        .collect();
    let mut text = format!(
        "# Builds the translated modules. Name objects of your own in LDLIBS to link them in.\n\
         CFLAGS ?= -O2 -Wall -Wextra\n\n\
         OBJECTS ={objects}\n\
         PROGRAMS ={programs}\n\
         HEADERS ={headers}\n\n\
         # The shell must not expand the $ in a VMS name.\n\
         quoted = $(foreach name,$(1),'$(name)')\n\n\
         .SUFFIXES:\n\
         .PHONY: {all} {clean}\n\n\
         {all}: $(OBJECTS) $(PROGRAMS)\n\n\
         {clean}:\n\trm -f $(call quoted,$(OBJECTS) $(PROGRAMS))\n\n\
         %.o: %.c $(HEADERS)\n\t$(CC) -std=c11 $(CPPFLAGS) $(CFLAGS) -c -o '$@' '$<'\n\n",
        objects = words([objects(targets.iter()), wrapper_objects(targets)].concat()),
        programs = words(programs().map(|program| &program.stem)),
        headers = words(headers),
        all = phony("all"),
        clean = phony("clean"),
    );
    for target in targets {
        _ = writeln!(text, "{0}.o: {0}.h", words([&target.stem]).trim_start());
        if target.has_wrappers {
            let stem = words([&target.stem]);
            _ = writeln!(
                text,
                "{0}.o {0}{1}.o: {0}{1}.h",
                stem.trim_start(),
                runtime::WRAPPER_SUFFIX
            );
        }
    }
    for program in programs() {
        let objects = words(objects(linked_with(program, targets).into_iter()));
        _ = writeln!(text, "\n{}:{objects}", words([&program.stem]).trim_start());
        text.push_str("\t$(CC) $(CFLAGS) $(LDFLAGS) -o '$@' $(call quoted,$^) $(LDLIBS)\n");
    }
    text
}
