//! The back end, on trees built by hand.

use vaxeq_translate::back::{print, print_expression};
use vaxeq_translate::c::BinaryOp::{
    Add, And, BitAnd, BitOr, Equal, Multiply, Or, ShiftLeft, Subtract,
};
use vaxeq_translate::c::{BinaryOp, Expr, File, Item, Type, UnaryOp};

fn left_first(inner: BinaryOp, outer: BinaryOp) -> String {
    print_expression(
        &Expr::name("a")
            .binary(inner, Expr::name("b"))
            .binary(outer, Expr::name("c")),
    )
}

#[test]
fn parentheses_are_those_that_c_or_a_compiler_needs() {
    assert_eq!(left_first(Multiply, Add), "a * b + c");
    assert_eq!(left_first(Add, Multiply), "(a + b) * c");
    assert_eq!(left_first(BitOr, BitOr), "a | b | c");
    assert_eq!(left_first(BitAnd, BitOr), "(a & b) | c");
    assert_eq!(left_first(Add, ShiftLeft), "(a + b) << c");
    assert_eq!(left_first(BitAnd, Equal), "(a & b) == c");
    assert_eq!(left_first(And, Or), "(a && b) || c");
    let difference = Expr::name("b").binary(Subtract, Expr::name("c"));
    assert_eq!(
        print_expression(&Expr::name("a").binary(Subtract, difference)),
        "a - (b - c)"
    );
}

#[test]
fn prefixes_do_not_run_together() {
    assert_eq!(
        print_expression(&Expr::Int(-1).unary(UnaryOp::Negate)),
        "-(-1)"
    );
    let cast = Expr::name("p").cast(Type::structure("s").pointer());
    assert_eq!(
        print_expression(&cast.unary(UnaryOp::Dereference).member("m")),
        "((struct s *)p)->m"
    );
}

#[test]
fn strings_keep_their_bytes() {
    let string = Expr::String(b"??/\"\\\x001\xE9a".to_vec());
    assert_eq!(print_expression(&string), r#""?\?/\"\\\0001\351a""#);
}

#[test]
fn comments_cannot_end_nest_or_splice() {
    let items = vec![Item::Comment("a */ b /* c ??/\nd \\".to_owned())];
    assert_eq!(
        print(&File {
            guard: None,
            sections: vec![items]
        }),
        "/*\n * a * / b / * c ?? /\n * d \\ .\n */\n"
    );
}
