//! The examples in the README and the manual, run as they are written.

use std::path::{Path, PathBuf};

use vaxeq::config::Config;

use crate::support::{Project, assert_contains, has_tool, outcome};

const ACCT: &str = "BAL:: .LONG 0\n.ENTRY POST,0\n ADDL2 4(AP),BAL\n MOVL BAL,R0\n RET\n.END\n";
const PORT: &str = "unsigned bal; unsigned post(unsigned cents) { return bal += cents; }\n";

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn blocks(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    text.split("```")
        .skip(1)
        .step_by(2)
        .map(str::to_owned)
        .collect()
}

/// The block of code that has these words, without the name of its language.
fn example(page: &str, words: &str) -> String {
    let block = blocks(&in_checkout(page))
        .into_iter()
        .find(|block| block.contains(words));
    block.unwrap().split_once('\n').unwrap().1.to_owned()
}

#[track_caller]
fn succeeds(project: &Project, commands: &str) -> String {
    let outcome = outcome(&mut project.shell(commands));
    assert_eq!(
        outcome.status, 0,
        "{commands}\n{}{}",
        outcome.stdout, outcome.stderr
    );
    outcome.stdout
}

/// Five cases that pass.
fn tree() -> Project {
    let project = Project::new(&[]);
    for number in 0..5 {
        project.write(&format!("m{number}.mar"), "V: .LONG 1\n");
        project.write(&format!("m{number}.c"), "int v = 1;");
    }
    project
}

#[track_caller]
fn assert_reports_all(project: &Project) {
    assert_contains(&project.read("report.html"), "<b>5</b> equivalent");
}

#[test]
fn the_commands_of_the_readme() {
    let project = Project::new(&[("acct.mar", ACCT), ("acct.c", PORT), ("src/acct.mar", ACCT)]);
    succeeds(&project, &example("README.md", "vaxeq layout"));
    assert_contains(&project.read("report.html"), "<b>1</b> equivalent");
}

#[test]
fn every_piece_of_toml_is_valid() {
    let project = Project::new(&[]);
    let pages = std::fs::read_dir(in_checkout("docs")).unwrap();
    let blocks = pages.flat_map(|page| blocks(&page.unwrap().path()));
    let pieces: Vec<_> = blocks
        .filter_map(|block| Some(block.strip_prefix("toml")?.replace("version = 1\n", "")))
        .collect();
    assert!(pieces.len() > 5);
    for piece in pieces {
        project.write("vaxeq.toml", format!("version = 1{piece}"));
        Config::read(&project.path().join("vaxeq.toml")).expect(&piece);
    }
}

#[test]
fn the_project_file() {
    let project = Project::new(&[
        ("vaxeq.toml", &example("docs/configuration.md", "sources =")),
        ("macro/acct.mar", &format!("TABLE:: RECORD DEBUG\n{ACCT}")),
        ("macro/records.mlb", ".MACRO RECORD N\n.LONG N\n.ENDM\n"),
        ("port/acct.c", &PORT.replace("post", "acct_post")),
        ("port/tables.c", "#include <zero.h>\nint table = ZERO;\n"),
        ("port/include/zero.h", "#define ZERO 0\n"),
    ]);
    assert_contains(
        &succeeds(&project, "vaxeq check . --trials 50"),
        "cc -O0 -ffunction-sections -fdata-sections -w -O2",
    );
}

/// Plain `char` is signed on x86-64, as on the VAX, and unsigned on aarch64.
#[test]
fn the_cross_compiler_finds_what_differs_only_on_its_machine() {
    if !["qemu-aarch64", "aarch64-linux-gnu-ld", "clang"]
        .into_iter()
        .all(has_tool)
    {
        return;
    }
    let source = ".ENTRY WIDEN,0\n CVTBL 4(AP),R0\n RET\n.END\n";
    let project = Project::new(&[
        (
            "vaxeq.toml",
            &format!(
                "version = 1\n{}",
                example("docs/configuration.md", "runner =")
            ),
        ),
        ("ours.mar", source),
        ("plain.mar", source),
        ("plain.c", "int widen(int x) { return (char)x; }"),
        ("signed.mar", source),
        ("signed.c", "int widen(int x) { return (signed char)x; }"),
    ]);
    let cases = project.report(&["check", ".", "--trials=200"]).cases;
    let verdicts: Vec<_> = cases.iter().map(|case| case.verdict.to_string()).collect();
    assert_eq!(verdicts, ["equivalent", "differs", "equivalent"]);
    let unnamed = project.run(&["check", "signed.mar", "--runner=absent"]);
    assert_contains(&unnamed.stdout, "cannot start the runner `absent`");
}

#[test]
fn the_recipe_for_gnu_parallel() {
    if has_tool("parallel") {
        let project = tree();
        succeeds(&project, &example("docs/scale.md", "| parallel"));
        assert_reports_all(&project);
    }
}

/// Its two scripts are run as GitLab would run them.
#[test]
fn the_recipe_for_a_ci_matrix() {
    let recipe = example("docs/scale.md", "CI_NODE_INDEX");
    let scripts: Vec<_> = recipe
        .lines()
        .filter_map(|line| line.strip_prefix("  script: "))
        .collect();
    let project = tree();
    succeeds(
        &project,
        &format!(
            "CI_NODE_TOTAL=3; for CI_NODE_INDEX in 1 2 3; do {}; done; {}",
            scripts[0], scripts[1]
        ),
    );
    assert_reports_all(&project);
}

/// A stand-in for `sbatch` runs each task at once.
#[test]
fn the_recipe_for_slurm() {
    let project = tree();
    project.script(
        "bin/sbatch",
        r#"last=1 output=last.out
        for option; do case $option in
            --array=1-*) last=${option#*=1-};; --output=*) output=${option#*=};; --wrap=*) job=${option#*=};;
        esac; done
        for task in $(seq $last); do SLURM_ARRAY_TASK_ID=$task sh -c "$job" > $(echo $output | sed s/%a/$task/); done
        echo 1"#,
    );
    succeeds(&project, &example("docs/scale.md", "sbatch"));
    assert_reports_all(&project);
}

#[test]
fn the_manual_page_and_completions_know_each_option() {
    let project = Project::new(&[]);
    succeeds(&project, &example("docs/scale.md", "vaxeq completions"));
    let page = project.read(".local/share/man/man1/vaxeq.1");
    assert_contains(&page, ".SH \"VAXEQ CHECK\"");
    assert_contains(&page, "\\-\\-no\\-cache");
    let complete = ". .local/share/bash-completion/completions/vaxeq; COMP_WORDS=(vaxeq check --no-c); COMP_CWORD=2; _vaxeq vaxeq --no-c check; echo $COMPREPLY";
    assert_eq!(
        succeeds(&project, &format!("bash -c '{complete}'")),
        "--no-cache\n"
    );
}
