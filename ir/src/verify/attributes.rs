//! Holds a node's attributes to its op's definition, as TensorFlow does when it imports a graph.
//!
//! The verifier does not run this: no pass relies on it, and it decodes every attribute.

use graphfrost_base::{Result, count, err, listing, quoted};
use graphfrost_proto::tf::attr_value::{ListValue, Value};
use graphfrost_proto::tf::op_def::AttrDef;
use graphfrost_proto::tf::{OpDef, TensorShapeProto};

use crate::{Attr, Attrs, DType, Shape};

/// Fails if an attribute is missing, of the wrong kind, not among its allowed values or below its
/// minimum. TensorFlow ignores those that the op does not have. The error does not name the node.
///
/// A generic function's `$T` passes, since its caller supplies the value.
pub fn check(def: &OpDef, attrs: &Attrs) -> Result<()> {
    for wanted in &def.attr {
        let problem = match attrs.get(&wanted.name) {
            None if wanted.default_value.is_none() => Some("is missing".to_owned()),
            None => None,
            Some(attr) => problem(wanted, attr),
        };
        if let Some(problem) = problem {
            return Err(err!(Invalid, "attribute {} {problem}", quoted(&wanted.name)));
        }
    }
    Ok(())
}

fn problem(wanted: &AttrDef, attr: &Attr) -> Option<String> {
    let wrong_kind = |found: &str| Some(format!("must be of kind {}, not {found}", wanted.r#type));
    if attr.is_tensor() {
        return if wanted.r#type == "tensor" { None } else { wrong_kind("tensor") };
    }
    attr.encoded()?;
    let (is_list, items) = match attr.to_proto() {
        Some(Value::Placeholder(_)) => return None,
        Some(Value::List(list)) => (true, list),
        Some(single) => (false, list_of(single)),
        // A value with nothing set is an empty list.
        None => (true, ListValue::default()),
    };
    let listed_kind = wanted.r#type.strip_prefix("list(").and_then(|rest| rest.strip_suffix(')'));
    let lengths = lengths(&items);
    let found = lengths.iter().filter(|(_, len)| *len > 0).map(|&(kind, _)| kind);
    let stray = found.clone().find(|&kind| kind != listed_kind.unwrap_or(&wanted.r#type));
    if stray.is_some() || is_list != listed_kind.is_some() {
        return match (stray.or(found.clone().next()), is_list) {
            (Some(kind), true) => wrong_kind(&format!("list({kind})")),
            (Some(kind), false) => wrong_kind(kind),
            (None, _) => wrong_kind("empty"),
        };
    }
    let len: usize = lengths.iter().map(|(_, len)| len).sum();
    match (wanted.has_minimum, is_list, &items.i[..]) {
        (true, true, _) if (len as i64) < wanted.minimum => {
            Some(format!("has {}, but needs at least {}", count(len, "item"), wanted.minimum))
        }
        (true, false, &[number]) if number < wanted.minimum => {
            Some(format!("is {number}, but must be at least {}", wanted.minimum))
        }
        _ if items.r#type.iter().any(|&number| DType::from_proto(number).is_none()) => {
            Some("holds the invalid dtype".to_owned())
        }
        _ if !items.shape.iter().all(is_shape) => Some("holds no valid shape".to_owned()),
        _ => not_allowed(wanted, &items),
    }
}

/// Whether TensorFlow takes this for a shape: only -1 stands for an unknown size.
pub fn is_shape(proto: &TensorShapeProto) -> bool {
    proto.dim.iter().all(|dim| dim.size >= -1) && Shape::from_proto(proto).is_some()
}

fn not_allowed(wanted: &AttrDef, items: &ListValue) -> Option<String> {
    let Some(Value::List(allowed)) = &wanted.allowed_values.as_ref()?.value else { return None };
    let dtype = |&number: &i32| {
        DType::from_proto(number).map_or("invalid".into(), |(it, _)| it.to_string())
    };
    let string = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).into_owned();
    let stray_dtype =
        items.r#type.iter().find(|number| !allowed.r#type.contains(number)).map(dtype);
    let stray = stray_dtype
        .or_else(|| items.s.iter().find(|bytes| !allowed.s.contains(bytes)).map(string))?;
    let choices = listing(allowed.r#type.iter().map(dtype).chain(allowed.s.iter().map(string)));
    Some(format!("is {}, but must be one of {choices}", quoted(&stray)))
}

/// How many items there are of each kind, by the name that an op's definition has for it.
fn lengths(list: &ListValue) -> [(&'static str, usize); 8] {
    [
        ("string", list.s.len()),
        ("int", list.i.len()),
        ("float", list.f.len()),
        ("bool", list.b.len()),
        ("type", list.r#type.len()),
        ("shape", list.shape.len()),
        ("tensor", list.tensor.len()),
        ("func", list.func.len()),
    ]
}

fn list_of(single: Value) -> ListValue {
    let mut list = ListValue::default();
    match single {
        Value::S(bytes) => list.s.push(bytes),
        Value::I(number) => list.i.push(number),
        Value::F(number) => list.f.push(number),
        Value::B(flag) => list.b.push(flag),
        Value::Type(number) => list.r#type.push(number),
        Value::Shape(shape) => list.shape.push(shape),
        Value::Tensor(tensor) => list.tensor.push(tensor),
        Value::Func(reference) => list.func.push(reference),
        Value::List(_) | Value::Placeholder(_) => {}
    }
    list
}
