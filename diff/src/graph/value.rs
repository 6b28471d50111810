//! Attribute values in one spelling, so that equal values have equal bytes.

use std::fmt;
use std::sync::Arc;

use graphfrost_base::{escaped, quoted};
use graphfrost_ir::attr::field;
use graphfrost_ir::{Attr, Bytes, DType, Shape, Tensor, Type};
use graphfrost_proto::tf::attr_value::{ListValue, Value as Decoded};
use graphfrost_proto::wire::FieldReader;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LabelValue {
    /// An `AttrValue` as prost writes it.
    Encoded(Bytes),
    /// The type of a tensor, whose elements are compared apart, or of a parameter or result.
    Type(Type),
    Text(Arc<str>),
}

impl LabelValue {
    /// The value of any attribute but a tensor. One that is not understood keeps its bytes.
    pub fn of(attr: &Attr) -> Self {
        match attr {
            Attr::Tensor(tensor) => Self::Type(Type::of(tensor)),
            Attr::Foreign(text) => Self::Text(text.clone()),
            Attr::Encoded(bytes) => {
                let is_known =
                    FieldReader::new(bytes).all(|f| f.is_ok_and(|f| f.number <= field::FUNC));
                let decoded = match attr.to_proto() {
                    None if bytes.is_empty() => Some(Decoded::List(ListValue::default())),
                    decoded => decoded.filter(|_| is_known),
                };
                match decoded.map(Attr::from_proto) {
                    Some(Attr::Encoded(canonical)) => Self::Encoded(canonical),
                    _ => Self::Encoded(bytes.clone()),
                }
            }
        }
    }

    pub fn text(text: impl fmt::Display) -> Self {
        Self::Text(text.to_string().into())
    }

    /// The elements of a small tensor, as people write them.
    pub fn spell_elements(tensor: &Tensor) -> graphfrost_base::Result<String> {
        let (dtype, bytes) = (tensor.dtype(), tensor.bytes()?);
        let elements = bytes.chunks(dtype.width().unwrap_or(1));
        let text = joined(elements.map(|raw| dtype.format_element(raw)));
        Ok(if tensor.dims().is_empty() { text } else { format!("[{text}]") })
    }
}

impl fmt::Display for LabelValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Encoded(bytes) => f.write_str(&spell(&Attr::Encoded(bytes.clone()))),
            Self::Type(ty) => match ty.subtype() {
                Some(stored) => write!(f, "{ty} of {stored}"),
                None => ty.fmt(f),
            },
            Self::Text(text) => escaped(text).fmt(f),
        }
    }
}

fn spell(attr: &Attr) -> String {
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
