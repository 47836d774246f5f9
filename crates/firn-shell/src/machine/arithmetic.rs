//! The operators of `$[…]`.

use firn_lang::ast::Operator;

use super::Machine;
use crate::error::{Error, Result};
use crate::value::Value;

impl Machine<'_> {
    #[inline]
    pub(super) fn binary(
        &mut self,
        operator: Operator,
        left: &Value,
        right: &Value,
    ) -> Result<Value> {
        let meter = &mut self.meter;
        if let Value::String(text) = left {
            meter.charge_bytes(text.len())?;
        }
        Ok(Value::Bool(match operator {
            Operator::Equal => left.equals(right, meter)?,
            Operator::NotEqual => !left.equals(right, meter)?,
            Operator::Less => left.order(right)?.is_lt(),
            Operator::LessOrEqual => left.order(right)?.is_le(),
            Operator::Greater => left.order(right)?.is_gt(),
            Operator::GreaterOrEqual => left.order(right)?.is_ge(),
            _ => return arithmetic(operator, left, right),
        }))
    }
}

#[inline]
pub(crate) fn arithmetic(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    let divides = matches!(operator, Operator::Divide | Operator::Remainder);
    let result = match (left, right) {
        (_, Value::Int(0) | Value::Float(0.0)) if divides => {
            return Err(Error::new("division by zero"));
        }
        (&Value::Int(a), &Value::Int(b)) => on_ints(operator, a, b).map(Value::Int),
        (&Value::Float(a), &Value::Float(b)) => on_floats(operator, a, b).map(Value::Float),
        // Only decoded data brings an Int and a Float together.
        _ => on_floats(operator, left.as_number()?, right.as_number()?).map(Value::Float),
    };
    result.ok_or_else(|| overflow(left))
}

fn on_ints(operator: Operator, a: i64, b: i64) -> Option<i64> {
    match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        Operator::Divide => a.checked_div(b),
        _ => Some(a.wrapping_rem(b)),
    }
}

fn on_floats(operator: Operator, a: f64, b: f64) -> Option<f64> {
    let result = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        _ => a % b,
    };
    result.is_finite().then_some(result)
}

pub(super) fn negate(value: &Value) -> Result<Value> {
    match value {
        Value::Int(number) => number
            .checked_neg()
            .map(Value::Int)
            .ok_or_else(|| overflow(value)),
        Value::Float(number) => Ok(Value::Float(-number)),
        other => Err(other.is_not("a number")),
    }
}

fn overflow(operand: &Value) -> Error {
    Error::new(format!(
        "overflow: the result does not fit in {}",
        operand.kind()
    ))
}
