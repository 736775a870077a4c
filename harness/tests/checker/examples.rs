//! Runs the examples in the README and the manual as they are written. docs/testing.md says how.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use vaxeq::config::Config;

use crate::support::{Project, outcome};

/// A fenced block of a page.
struct Block {
    /// Such as `docs/rules.md:17`.
    place: String,
    language: String,
    attributes: HashMap<String, String>,
    text: String,
}

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn pages() -> Vec<String> {
    let docs = fs::read_dir(in_checkout("docs")).unwrap();
    let docs = docs.map(|page| format!("docs/{}", page.unwrap().file_name().display()));
    docs.chain(["README.md".to_owned()]).collect()
}

fn blocks(page: &str) -> Vec<Block> {
    let text = fs::read_to_string(in_checkout(page)).unwrap();
    let mut lines = text.lines().zip(1..);
    let mut blocks = Vec::new();
    while let Some((opening, number)) = lines.find(|(line, _)| line.starts_with("```")) {
        let mut words = shlex::split(&opening["```".len()..]).unwrap().into_iter();
        let attribute = |word: String| {
            let (key, value) = word.split_once('=').unwrap_or((&word, ""));
            (key.to_owned(), value.to_owned())
        };
        let inside = lines.by_ref().take_while(|(line, _)| *line != "```");
        blocks.push(Block {
            place: format!("{page}:{number}"),
            language: words.next().unwrap_or_default(),
            attributes: words.map(attribute).collect(),
            text: inside.flat_map(|(line, _)| [line, "\n"]).collect(),
        });
    }
    blocks
}

/// The text of the first block of a page that has these words.
pub fn example(page: &str, words: &str) -> String {
    let mut blocks = blocks(page).into_iter();
    blocks
        .find(|block| block.text.contains(words))
        .unwrap()
        .text
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Block {
    fn get(&self, key: &str) -> Option<&str> {
        self.attributes.get(key).map(String::as_str)
    }

    fn command(&self) -> Option<&str> {
        let is_commands = self.language == "sh" && self.get("apart").is_none();
        self.get("run").or(is_commands.then_some(&self.text))
    }

    /// Each line, as its part of a file and its part of some output.
    fn columns(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_input = self.language == "sh" || self.get("file").is_some();
        let width = self.get("columns").map(|width| width.parse().unwrap());
        let width = width.unwrap_or(if is_input { usize::MAX } else { 0 });
        self.text
            .lines()
            .map(move |line| line.split_at(width.min(line.len())))
    }

    fn save(&self, project: &Project) {
        if let Some(name) = self.get("file") {
            project.write(
                name,
                String::from_iter(self.columns().flat_map(|(line, _)| [line, "\n"])),
            );
        }
    }

    fn run(&self, command: &str, project: &Project) -> Result<(), String> {
        self.save(project);
        let ran = outcome(&mut project.shell(command));
        let output = ran.stdout + &ran.stderr;
        let all = squeezed(&output);
        let mut wanted = self.columns().map(|(_, line)| squeezed(line));
        let fault = match wanted.find(|line| !all.contains(line)) {
            Some(line) => format!("`{line}` is not in the output"),
            None if ran.status.to_string() == self.get("status").unwrap_or("0") => return Ok(()),
            None => format!("the status is {}", ran.status),
        };
        Err(format!("{}: {fault}\n{output}", self.place))
    }
}

fn copy(from: &Path, to: &str, project: &Project) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let name = format!("{to}/{}", entry.file_name().display());
        match entry.path().is_dir() {
            true => copy(&entry.path(), &name, project),
            false => project.write(&name, fs::read(entry.path()).unwrap()),
        }
    }
}

#[test]
fn each_page_runs_from_top_to_bottom() {
    let pages: Vec<_> = pages().iter().map(|page| blocks(page)).collect();
    let mut faults = Vec::new();
    for page in &pages {
        let project = Project::new(&[]);
        copy(&in_checkout("harness/tests/manual"), ".", &project);
        copy(&in_checkout("examples"), "examples", &project);
        let files = pages
            .iter()
            .flatten()
            .filter(|block| block.command().is_none());
        files.for_each(|block| block.save(&project));
        faults.extend(
            page.iter()
                .filter_map(|block| block.run(block.command()?, &project).err()),
        );
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn commands_and_scripts_are_marked_to_be_run() {
    for block in pages().iter().flat_map(|page| blocks(page)) {
        let has_command = block.text.lines().any(|line| line.starts_with("vaxeq "));
        let is_marked =
            block.language == "sh" || block.command().is_some() || block.get("file").is_some();
        assert!(
            is_marked || !(has_command || block.language == "rhai"),
            "{} is not run",
            block.place
        );
    }
}

#[test]
fn every_piece_of_toml_is_valid() {
    let project = Project::new(&[]);
    let all = pages().into_iter().flat_map(|page| blocks(&page));
    let pieces: Vec<_> = all.filter(|block| block.language == "toml").collect();
    assert!(pieces.len() > 5);
    for piece in pieces {
        let settings = piece.text.replace("version = 1\n", "");
        project.write("vaxeq.toml", format!("version = 1\n{settings}"));
        Config::read(&project.path().join("vaxeq.toml")).expect(&piece.place);
    }
}
