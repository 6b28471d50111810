//! Attributes and small tensors, as people write them.

use graphfrost_base::{Result, escaped, quoted};
use graphfrost_proto::tf::attr_value::Value as Decoded;

use crate::{Attr, DType, Shape, Tensor};

/// The elements of a small tensor of numbers.
pub fn elements(tensor: &Tensor) -> Result<String> {
    let (dtype, bytes) = (tensor.dtype(), tensor.bytes()?);
    let elements = bytes.chunks(dtype.width().unwrap_or(1));
    let text = joined(elements.map(|raw| dtype.format_element(raw)));
    Ok(if tensor.dims().is_empty() { text } else { format!("[{text}]") })
}

/// An encoded attribute that is no tensor.
pub fn attr(attr: &Attr) -> String {
    let string = |bytes: &Vec<u8>| quoted(&String::from_utf8_lossy(bytes)).to_string();
    let dtype = |&number: &i32| {
        DType::from_proto(number).map_or("invalid".into(), |(dtype, _)| dtype.to_string())
    };
    let function = |name: &str| match name {
        "" => "function".to_owned(),
        name => format!("function {}", quoted(name)),
    };
    match attr.to_proto() {
        Some(Decoded::S(bytes)) => string(&bytes),
        Some(Decoded::I(number)) => number.to_string(),
        Some(Decoded::F(number)) => format!("{number:?}"),
        Some(Decoded::B(flag)) => flag.to_string(),
        Some(Decoded::Type(number)) => dtype(&number),
        Some(Decoded::Shape(_)) => attr.as_shape().unwrap_or_default().to_string(),
        Some(Decoded::Placeholder(name)) => format!("${}", escaped(&name)),
        Some(Decoded::Func(reference)) => function(&reference.name),
        Some(Decoded::List(list)) => {
            let shapes = attr.as_shapes().unwrap_or_default();
            let items = (list.s.iter().map(string))
                .chain(list.i.iter().map(i64::to_string))
                .chain(list.f.iter().map(|number| format!("{number:?}")))
                .chain(list.b.iter().map(bool::to_string))
                .chain(list.r#type.iter().map(dtype))
                .chain(shapes.iter().map(Shape::to_string))
                .chain(list.tensor.iter().map(|_| "tensor".to_owned()))
                .chain(list.func.iter().map(|reference| function(&reference.name)));
            format!("[{}]", joined(items))
        }
        Some(Decoded::Tensor(_)) | None => "an unreadable value".to_owned(),
    }
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
