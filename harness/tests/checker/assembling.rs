//! The `asm` command, and how every command finds libraries.

use serde_json::{Value, json};

use crate::support::Project;

fn modules(project: &Project, arguments: &[&str]) -> Value {
    let outcome = project.run(&[&["asm", "--format=json"], arguments].concat());
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    serde_json::from_str::<Value>(&outcome.stdout).unwrap()["modules"].take()
}

#[test]
fn json_has_psects_relocations_and_symbols() {
    let source =
        ".TITLE ACCT\n.PSECT DATA\n.BLKB 1\nTAG:: .ASCII /Z/\n1$: JMP G^AWAY\nSIZE=.-TAG+N\n.END";
    let project = Project::new(&[("ACCT.MAR;12", source)]);
    let module = &modules(&project, &["ACCT.MAR;12", "--define", "n=^X10"])[0];
    assert_eq!(module["name"], "ACCT");
    let psect = &module["psects"][0];
    assert_eq!(
        [&psect["name"], &psect["bytes"]],
        ["DATA", "005a170000000000"]
    );
    assert_eq!(psect["relocations"], json!([{"offset": 3, "size": 5}]));
    let symbols = json!([
        {"name": "N", "value": 16, "psect": null, "global": false},
        {"name": "TAG", "value": 1, "psect": "DATA", "global": true},
        {"name": "SIZE", "value": 23, "psect": null, "global": false},
    ]);
    assert_eq!(module["symbols"], symbols);
    assert_eq!(module["externals"], json!(["AWAY"]));
}

#[test]
fn vms_library_names_are_found_near_the_source() {
    let library = |name: &str, byte: u8| format!(".MACRO {name}\n.BYTE {byte}\n.ENDM\n");
    let source = ".LIBRARY /SYS$LIBRARY:LIB.MLB/\n.LIBRARY /DUA0:[USERS.KIT]NEAR/\n\
                  .LIBRARY \"[-.MACROS]FAR.MLB;1\"\nNEAR\nFAR\nGIVEN\n.END";
    let project = Project::new(&[
        ("src/m.mar", source),
        ("src/NEAR.MLB;9", &library("NEAR", 9)),
        ("src/near.mlb;10", &library("NEAR", 1)),
        ("Macros/far.mar", &library("FAR", 2)),
        ("given.txt", &library("GIVEN", 3)),
    ]);
    let modules = modules(&project, &["src/m.mar", "--library", "given.txt"]);
    assert_eq!(modules[0]["psects"][0]["bytes"], "010203");
}

#[test]
fn a_bad_file_gives_status_2_and_does_not_stop_the_others() {
    let project = Project::new(&[("bad.mar", "MOVL R0\n.END"), ("good.mar", "NOP\n.END")]);
    let outcome = project.run(&["asm", "bad.mar", "absent.mar", "good.mar"]);
    assert_eq!(outcome.status, 2);
    assert!(outcome.stderr.contains("bad.mar:1:1"), "{}", outcome.stderr);
    assert!(outcome.stderr.contains("cannot read absent.mar"));
    assert!(outcome.stdout.contains("00000000 01"));
    assert_eq!(
        project.run(&["asm", "good.mar", "--define", "1X=2"]).status,
        2
    );
}
