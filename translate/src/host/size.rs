//! Writes the lengths of arguments as C, which a wrapper works out from the host's values.

use super::signature::{Kind, Signature};
use super::trace::Input;
use super::wrapper::{integer_type, parameter_name};
use crate::arguments::Expression;

/// The C for the greatest or least of some offsets, by way of `function`.
pub fn combined(
    function: &str,
    offsets: &[Expression],
    signature: &Signature,
) -> Result<String, String> {
    let all: Result<Vec<_>, _> = offsets
        .iter()
        .map(|offset| number(offset, signature))
        .collect();
    Ok(all?
        .into_iter()
        .reduce(|a, b| format!("{function}({a}, {b})"))
        .unwrap_or_else(|| "0".to_owned()))
}

/// An error says why the expression has no value before the call.
fn number(expression: &Expression, signature: &Signature) -> Result<String, String> {
    let operand = |inner: &Expression| {
        let text = number(inner, signature)?;
        Ok::<_, String>(if matches!(inner, Expression::Binary(..)) {
            format!("({text})")
        } else {
            text
        })
    };
    Ok(match expression {
        Expression::Number(number) => number.to_string(),
        Expression::Label { .. } => unreachable!("only the checker resolves a name to a label"),
        Expression::Count => "(int64_t)argc".to_owned(),
        Expression::Argument(_) | Expression::Register(_) => {
            let input = Input::of(expression).expect("it is one");
            match signature.kind(input) {
                Some(Kind::Value | Kind::Quad) => format!("(int64_t){}", parameter_name(input)),
                Some(Kind::Memory { .. } | Kind::Resident) => {
                    format!("vax_number({})", parameter_name(input))
                }
                _ => {
                    return Err(format!(
                        "a length depends on {input}, which is not an integer"
                    ));
                }
            }
        }
        Expression::Narrow {
            value,
            size,
            signed,
        } => format!(
            "(int64_t)({}){}",
            integer_type(*size, *signed),
            operand(value)?
        ),
        Expression::Load {
            address,
            size,
            signed,
        } => {
            let value = match Input::of(address)
                .filter(|&input| signature.kind(input) == Some(&Kind::Descriptor))
            {
                Some(input) if *size <= 2 => format!("vax_length({})", parameter_name(input)),
                _ => format!("vax_peek({}, {size})", host_address(address, signature)?),
            };
            format!("(int64_t)({}){value}", integer_type(*size, *signed))
        }
        Expression::Length(address) => format!("vax_strlen({})", host_address(address, signature)?),
        Expression::Binary(operator, terms) => {
            let (left, right) = (operand(&terms[0])?, operand(&terms[1])?);
            match *operator {
                "/" => format!("vax_over({left}, {right})"),
                "%" => format!("{left} - vax_over({left}, {right}) * {right}"),
                "<<" => format!("{left} * ((int64_t)1 << ({right} & 31))"),
                ">>" if !matches!(terms[1], Expression::Number(0..32)) => {
                    format!("{left} >> ({right} & 31)")
                }
                "*" if matches!(**terms, [Expression::Number(_), Expression::Number(_)]) => {
                    format!("(int64_t){left} * {right}")
                }
                _ => format!("{left} {operator} {right}"),
            }
        }
    })
}

/// Memory can be read only at some distance from an argument that is a pointer.
fn host_address(address: &Expression, signature: &Signature) -> Result<String, String> {
    fn is_based(address: &Expression, signature: &Signature) -> bool {
        match address {
            Expression::Binary("+", terms) => terms.iter().any(|term| is_based(term, signature)),
            Expression::Binary("-", terms) => is_based(&terms[0], signature),
            _ => matches!(
                Input::of(address).and_then(|input| signature.kind(input)),
                Some(Kind::Memory { .. } | Kind::Resident)
            ),
        }
    }
    if !is_based(address, signature) {
        return Err("a length is read from memory that no argument points to".to_owned());
    }
    number(address, signature)
}
