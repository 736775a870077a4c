//! Reading object files.

use vaxeq_vax::link;
use vaxeq_vax::object::{Module, ReadError, Value, is_object, read_modules};

use crate::writer::*;
use crate::{assemble, damaged, linked_bytes};

fn read(declarations: &[Vec<u8>], commands: &[Vec<u8>]) -> Result<Module, ReadError> {
    Ok(read_modules(&variable_length(&module("M", declarations, commands)))?.remove(0))
}

/// Checks that linker commands store what a source assembles to.
#[track_caller]
fn stores(commands: &[Vec<u8>], source: &str) {
    let expected = assemble(&format!(".PSECT P,LONG|START:|{source}")).module;
    let expected = linked_bytes(&expected, "P");
    let object = read(&[psect("P", expected.len() as u32)], commands).unwrap();
    assert_eq!(linked_bytes(&object, "P"), expected, "{source}");
}

fn sample() -> Vec<Record> {
    let declarations = [
        psect("CODE", 16),
        entry_point("MAIN", 0, 0x0C),
        constant("LIMIT", 77),
        reference("HELPER", false),
        reference("OPTION", true),
    ];
    let commands = [
        immediate(&[0x0C, 0, 0xFB, 0]),
        push_symbol("HELPER"),
        vec![28],
        vec![4, 0, 2, 1, 3, 51, 27],
        vec![7, 4, 1, 3, 39],
    ];
    let mut records = module("SAMPLE", &declarations, &commands);
    records.last_mut().unwrap().extend([0; 5]);
    records
}

#[test]
fn a_module_has_its_names_symbols_and_start() {
    let module = read_modules(&variable_length(&sample())).unwrap().remove(0);
    assert_eq!(
        (module.name.as_str(), module.ident.as_str()),
        ("SAMPLE", "V1")
    );
    assert_eq!(module.symbol("MAIN").unwrap().entry_mask, Some(0x0C));
    assert_eq!(
        module.symbol("LIMIT").unwrap().value,
        Some(Value::Absolute(77))
    );
    assert_eq!(
        module.transfer,
        Some(Value::Relative {
            psect: 0,
            offset: 0
        })
    );
    assert_eq!(link::undefined(&[&module]), ["HELPER"]);
}

#[test]
fn commands_store_constants() {
    stores(
        &[vec![1, 0xFE, 20, 2, 0, 0x80, 21, 8, 0xFF, 0xFF, 22]],
        ".BYTE -2|.WORD ^X8000|.LONG 65535",
    );
    stores(
        &[vec![1, 7, 1, 3, 30], vec![1, 2, 41, 2, 8, 9]],
        ".WORD 7[3]|.BYTE 8,9,8,9",
    );
    stores(
        &[vec![1, 3, 1, 8, 61, 1, 5, 52, 58, 59, 22]],
        ".LONG 3@8-5-1",
    );
    stores(&[vec![1, 9, 66, 1, 18, 1, 18, 1, 53, 37]], ".BYTE 81");
    stores(
        &[vec![1, 1, 1, 2, 1, 1, 64, 37, 1, 1, 1, 2, 1, 0, 64, 37]],
        ".BYTE 1,2",
    );
    stores(
        &[
            immediate(&[0xFF, 0xFF]),
            vec![4, 0, 0, 80, 1, 0x24, 32, 4, 8],
        ],
        ".WORD ^XF24F",
    );
}

#[test]
fn commands_store_addresses() {
    stores(
        &[vec![4, 0, 9, 27, 15, 0, 0, 0, 1, 22]],
        ".ADDRESS START+9,START+256",
    );
    stores(&[immediate(&[0x11]), vec![4, 0, 0, 23]], "BRB START");
    stores(
        &[immediate(&[0x17]), push_symbol("FAR"), vec![28]],
        "JMP G^FAR",
    );
    stores(
        &[push_symbol("A"), push_symbol("B"), vec![52, 1, 2, 54, 22]],
        ".LONG A-B/2",
    );
    stores(
        &[vec![1, 0xFF], push_symbol("FAR"), vec![42]],
        ".LONG FAR-.",
    );
    stores(&[push_symbol("SS$_ACCVIO"), vec![22]], ".LONG 12");
}

#[test]
fn a_later_store_replaces_a_relocation() {
    let commands = [
        vec![1, 1, 82],
        push_symbol("A"),
        vec![22, 1, 1, 83],
        immediate(&[1, 2, 3, 4]),
    ];
    stores(&commands, ".BYTE 1,2,3,4");
}

#[test]
fn files_may_hold_several_modules_and_padding() {
    let one = variable_length(&sample());
    let mut blocked = [one.clone(), vec![0xFF, 0xFF]].concat();
    blocked.resize(512, b'?');
    for file in [
        [&one[..], &one, &[0; 300]].concat(),
        [&blocked[..], &one, b"\x1A"].concat(),
    ] {
        assert_eq!(read_modules(&file).unwrap().len(), 2);
    }
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let whole = variable_length(&sample());
    let mut failed = sample();
    failed.last_mut().unwrap()[1] = 2;
    for (file, expected) in [
        (sample().concat(), ReadError::LostRecords),
        (whole[..whole.len() - 10].to_vec(), ReadError::Truncated),
        (
            variable_length(&failed),
            ReadError::CompiledWithErrors("SAMPLE".into()),
        ),
        (
            vec![0x40, 0, 8, 0, 0x40, 0, 0, 0, 2, 0],
            ReadError::OtherMachine("Alpha"),
        ),
    ] {
        assert!(is_object(&file));
        assert_eq!(read_modules(&file), Err(expected));
    }
    assert!(!is_object(b"\x0A\0\t.TITLE X\n"));
    let message = |commands: Vec<u8>| read(&[psect("P", 2)], &[commands]).unwrap_err().to_string();
    assert_eq!(
        message(immediate(&[1, 2, 3])),
        "damaged: it stores outside psect P"
    );
    assert_eq!(message(vec![4, 9, 0]), "damaged: psect 9 is not declared");
    assert_eq!(
        message(vec![22]),
        "damaged: a linker command has no operand"
    );
}

#[test]
fn a_small_file_cannot_ask_for_endless_work() {
    assert_eq!(read(&[psect("P", u32::MAX)], &[]), Err(ReadError::TooLarge));
    let repeat = [push_symbol("A"), vec![3, 0, 0, 0, 1, 31]];
    assert_eq!(
        read(&[psect("P", 1 << 26)], &repeat),
        Err(ReadError::TooLarge)
    );
}

#[test]
fn damaged_files_are_refused_or_link_without_a_panic() {
    let source =
        assemble(".PSECT CODE|.ENTRY MAIN,^M<R2,R3>|CALLS #0,G^HELPER|.ADDRESS MAIN+5|.BYTE 4,4,4");
    let (file, mut random) = (variable_length(&sample()), fastrand::Rng::with_seed(4));
    let mut read = 0;
    for _ in 0..20_000 {
        let modules = read_modules(&damaged(&file, &mut random)).unwrap_or_default();
        for module in modules
            .iter()
            .filter(|module| module.psects.iter().all(|psect| psect.size < 1 << 12))
        {
            let _ = link::link(
                &[module],
                &link::Options {
                    externals: [("HELPER".into(), 0)].into(),
                    ..Default::default()
                },
            );
            vaxeq_vax::drift::compare(&source, module);
            read += 1;
        }
    }
    assert!((1000..19_000).contains(&read), "{read}");
}
