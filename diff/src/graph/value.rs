//! Attribute values in one spelling, so that equal values have equal bytes.

use std::fmt;
use std::sync::Arc;

use graphfrost_base::escaped;
use graphfrost_ir::attr::field;
use graphfrost_ir::{Attr, Bytes, Type, spelling};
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
                    decoded if is_known => decoded,
                    _ => None,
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
}

impl fmt::Display for LabelValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Encoded(bytes) => f.write_str(&spelling::attr(&Attr::Encoded(bytes.clone()))),
            Self::Type(ty) => match ty.subtype() {
                Some(stored) => write!(f, "{ty} of {stored}"),
                None => ty.fmt(f),
            },
            Self::Text(text) => escaped(text).fmt(f),
        }
    }
}
