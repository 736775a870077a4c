//! The manual's recipes that need more around them than `examples` gives.

use crate::examples::example;
use crate::support::{Project, assert_contains, has_tool, outcome};

const ACCT: &str = "BAL:: .LONG 0\n.ENTRY POST,0\n ADDL2 4(AP),BAL\n MOVL BAL,R0\n RET\n.END\n";
const PORT: &str = "unsigned bal; unsigned post(unsigned cents) { return bal += cents; }\n";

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

#[test]
fn the_worked_example_passes_once_its_numbers_are_unsigned() {
    let port = example("docs/checking.md", "struct item {");
    let port = port
        .replace("int count", "unsigned count")
        .replace("int part", "unsigned part");
    let source = example("docs/checking.md", ".ENTRY  TAKE");
    succeeds(
        &Project::new(&[("stock.mar", &source), ("stock.c", &port)]),
        "vaxeq check stock.mar",
    );
}
