//! What the assembler hands on besides bytes.

use vaxeq_vax::asm::{Expr, Mode, StatementKind};
use vaxeq_vax::object::{Operator, Value};

use crate::assemble;

#[test]
fn an_expanded_instruction_keeps_its_expression_comment_and_call() {
    let assembly = assemble(".MACRO GET WHAT|MOVL WHAT,R0 ; fetch|.ENDM|START: GET LATER+4|LATER:");
    let is_instruction = |kind: &StatementKind| matches!(kind, StatementKind::Instruction(_));
    let statement = assembly
        .statements
        .iter()
        .find(|each| is_instruction(&each.kind))
        .unwrap();
    assert_eq!(assembly.sources.text(statement.comment.unwrap()), " fetch");
    assert_eq!(
        assembly.sources.position(statement.span).to_string(),
        "test.mar:4"
    );

    let call = &assembly.statements[statement.call.unwrap()];
    assert_eq!(assembly.module.symbols[call.labels[0]].name, "START");
    assert!(matches!(&call.kind, StatementKind::MacroCall(call) if call.arguments == [b"LATER+4"]));

    let StatementKind::Instruction(instruction) = &statement.kind else {
        unreachable!()
    };
    let source = &instruction.operands[0];
    assert_eq!(
        source.mode,
        Mode::Relative {
            width: 4,
            deferred: false
        }
    );
    assert_eq!((source.offset - statement.offset, source.size), (1, 5));
    assert_eq!(assembly.bytes(statement)[1..6], [0xEF, 5, 0, 0, 0]);
    let expression = source.expression.as_ref().unwrap();
    assert_eq!(
        expression.value,
        Value::Relative {
            psect: 0,
            offset: 11
        }
    );
    assert!(
        matches!(&expression.tree, Expr::Binary(Operator::Add, terms) if matches!(terms[0], Expr::Symbol(..)))
    );
}

#[test]
fn a_symbol_says_whether_its_value_changed() {
    let module = assemble("A=1|A=1|B=1|B=2").module;
    assert_eq!(
        ["A", "B"].map(|name| module.symbol(name).unwrap().redefined),
        [false, true]
    );
}

#[test]
fn a_module_is_named_as_in_its_object_file() {
    let names = |source| {
        let module = assemble(source).module;
        [module.name, module.ident]
    };
    assert_eq!(names(".TITLE -|NEXT Its name is on this line")[0], "NEXT");
    assert_eq!(names("NOP"), [".MAIN.", "0"]);
    assert_eq!(
        names(".title scan-files -|.ident /v1.0a/"),
        ["SCAN", "V1.0A"]
    );
}
