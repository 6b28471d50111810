//! Attribute values.

use std::sync::Arc;

use graphfrost_base::{Result, err};
use graphfrost_proto::tf::attr_value::{ListValue, Value};
use graphfrost_proto::wire::{self, FieldReader};
use graphfrost_proto::{Message, tf};

use crate::{Bytes, DType, Shape, Tensor};

/// The field numbers of `AttrValue`.
pub mod field {
    pub const LIST: u32 = 1;
    pub const BYTES: u32 = 2;
    pub const INT: u32 = 3;
    pub const FLOAT: u32 = 4;
    pub const BOOL: u32 = 5;
    pub const TYPE: u32 = 6;
    pub const SHAPE: u32 = 7;
    pub const TENSOR: u32 = 8;
    pub const PLACEHOLDER: u32 = 9;
    pub const FUNC: u32 = 10;
}

/// The field of `NameAttrList`.
const FUNC_NAME: u32 = 1;

/// An attribute's value, cheap to clone. Each getter gives `None` for a value of another kind.
#[derive(Clone, Debug)]
pub enum Attr {
    /// An encoded `AttrValue`, decoded on demand, so that unknown fields at any depth survive.
    Encoded(Bytes),
    /// A tensor that a pass made, or whose contents stay on disk.
    Tensor(Tensor),
    /// An attribute of MLIR text that `AttrValue` cannot hold, as it was spelled.
    Foreign(Arc<str>),
}

impl Attr {
    pub fn from_proto(value: Value) -> Self {
        Self::from(&tf::AttrValue { value: Some(value) })
    }

    /// Passes make these for every node, so they are encoded in place, and not by way of prost.
    fn of_field(number: u32, wire_type: u8, varint: u64, payload: &[u8]) -> Self {
        let mut bytes = Bytes::with_capacity(1 + wire::varint_len(varint) + payload.len());
        bytes.push((number as u8) << 3 | wire_type);
        wire::put_varint(&mut bytes, varint);
        bytes.extend_from_slice(payload);
        Self::Encoded(bytes)
    }

    fn of_varint(number: u32, value: i64) -> Self {
        Self::of_field(number, wire::VARINT, value as u64, &[])
    }

    fn of_payload(number: u32, payload: &[u8]) -> Self {
        Self::of_field(number, wire::DELIMITED, payload.len() as u64, payload)
    }

    pub fn int(value: i64) -> Self {
        Self::of_varint(field::INT, value)
    }

    pub fn float(value: f32) -> Self {
        Self::from_proto(Value::F(value))
    }

    pub fn bool(value: bool) -> Self {
        Self::of_varint(field::BOOL, value.into())
    }

    pub fn string(value: impl AsRef<[u8]>) -> Self {
        Self::of_payload(field::BYTES, value.as_ref())
    }

    pub fn dtype(dtype: DType) -> Self {
        Self::of_varint(field::TYPE, dtype.to_proto().into())
    }

    pub fn shape(shape: &Shape) -> Self {
        let mut proto = Vec::new();
        shape.encode(&mut proto);
        Self::of_payload(field::SHAPE, &proto)
    }

    /// A reference to a function or, in a SavedModel module, to any symbol.
    pub fn func(name: &str) -> Self {
        let mut reference = Vec::with_capacity(name.len() + 4);
        if !name.is_empty() {
            wire::put_bytes_field(&mut reference, FUNC_NAME, name.as_bytes());
        }
        Self::of_payload(field::FUNC, &reference)
    }

    pub fn list(list: ListValue) -> Self {
        Self::from_proto(Value::List(list))
    }

    pub fn ints(values: impl IntoIterator<Item = i64>) -> Self {
        Self::list(ListValue { i: values.into_iter().collect(), ..Default::default() })
    }

    pub fn strings<S: AsRef<[u8]>>(values: impl IntoIterator<Item = S>) -> Self {
        Self::list(ListValue {
            s: values.into_iter().map(|s| s.as_ref().to_vec()).collect(),
            ..Default::default()
        })
    }

    pub fn dtypes(dtypes: impl IntoIterator<Item = DType>) -> Self {
        Self::list(ListValue {
            r#type: dtypes.into_iter().map(DType::to_proto).collect(),
            ..Default::default()
        })
    }

    pub fn shapes<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> Self {
        Self::list(ListValue {
            shape: shapes.into_iter().map(Shape::to_proto).collect(),
            ..Default::default()
        })
    }

    pub fn funcs<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::list(ListValue {
            func: names.into_iter().map(reference).collect(),
            ..Default::default()
        })
    }

    pub fn encoded(&self) -> Option<&[u8]> {
        if let Self::Encoded(bytes) = self { Some(bytes) } else { None }
    }

    /// The value as a prost type, unless it is a [`Self::Tensor`], foreign, unset or damaged.
    pub fn to_proto(&self) -> Option<Value> {
        tf::AttrValue::decode(self.encoded()?).ok()?.value
    }

    /// The member of the `value` oneof that is set: as in any protobuf, the last.
    #[inline]
    fn member(&self) -> Option<wire::Field<'_>> {
        FieldReader::new(self.encoded()?)
            .map_while(Result::ok)
            .filter(|f| f.number <= field::FUNC)
            .last()
    }

    #[inline]
    fn varint(&self, number: u32) -> Option<u64> {
        // Nearly every node has a dtype, which is a tag and one byte.
        if let &[tag, value @ ..0x80] = self.encoded()?
            && u32::from(tag) == number << 3
        {
            return Some(value.into());
        }
        match self.member()? {
            wire::Field { value: wire::Value::Varint(value), number: found, .. }
                if found == number =>
            {
                Some(value)
            }
            _ => None,
        }
    }

    #[inline]
    fn payload(&self, number: u32) -> Option<&[u8]> {
        self.member().filter(|f| f.number == number).map(|f| f.bytes())
    }

    pub fn as_int(&self) -> Option<i64> {
        self.varint(field::INT).map(|value| value as i64)
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.varint(field::BOOL).map(|value| value != 0)
    }

    pub fn as_float(&self) -> Option<f32> {
        match self.member()? {
            wire::Field { number: field::FLOAT, value: wire::Value::Fixed32(bits), .. } => {
                Some(f32::from_bits(bits))
            }
            _ => None,
        }
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        self.payload(field::BYTES)
    }

    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    pub fn as_dtype(&self) -> Option<DType> {
        DType::from_proto(self.varint(field::TYPE)? as i32).map(|(dtype, _)| dtype)
    }

    pub fn as_shape(&self) -> Option<Shape> {
        Shape::decode(self.payload(field::SHAPE)?).ok()
    }

    /// The `$T` of a generic function's body, which takes the caller's attribute `T`.
    pub fn as_placeholder(&self) -> Option<&str> {
        str::from_utf8(self.payload(field::PLACEHOLDER)?).ok()
    }

    /// The name of the function or symbol referred to.
    pub fn as_func(&self) -> Option<&str> {
        let name = FieldReader::new(self.payload(field::FUNC)?)
            .map_while(Result::ok)
            .filter(|f| f.number == FUNC_NAME)
            .last();
        name.map_or(Some(""), |name| name.str().ok())
    }

    pub fn is_tensor(&self) -> bool {
        matches!(self, Self::Tensor(_)) || self.payload(field::TENSOR).is_some()
    }

    pub fn to_tensor(&self) -> Result<Tensor> {
        match (self, self.payload(field::TENSOR)) {
            (Self::Tensor(tensor), _) => Ok(tensor.clone()),
            (_, Some(proto)) => Tensor::decode(proto),
            _ => Err(err!(Invalid, "an attribute that must be a tensor is not")),
        }
    }

    /// A tensor's shape, without decoding its values.
    pub fn tensor_shape(&self) -> Option<Shape> {
        if let Self::Tensor(tensor) = self {
            return Some(tensor.shape());
        }
        let shape = FieldReader::new(self.payload(field::TENSOR)?)
            .map_while(Result::ok)
            .find(|f| f.number == 2);
        Shape::decode(shape.map_or(&[], |shape| shape.bytes())).ok()
    }

    /// An `AttrValue` with nothing set is an empty list, as it is to TensorFlow.
    pub fn as_list(&self) -> Option<ListValue> {
        match self.member() {
            Some(member) if member.number == field::LIST => ListValue::decode(member.bytes()).ok(),
            None if self.encoded().is_some() => Some(ListValue::default()),
            _ => None,
        }
    }

    pub fn as_ints(&self) -> Option<Vec<i64>> {
        Some(self.as_list()?.i)
    }

    pub fn as_strings(&self) -> Option<Vec<String>> {
        self.as_list()?.s.into_iter().map(|bytes| String::from_utf8(bytes).ok()).collect()
    }

    pub fn as_dtypes(&self) -> Option<Vec<DType>> {
        self.as_list()?
            .r#type
            .into_iter()
            .map(|number| Some(DType::from_proto(number)?.0))
            .collect()
    }

    pub fn as_shapes(&self) -> Option<Vec<Shape>> {
        self.as_list()?.shape.iter().map(Shape::from_proto).collect()
    }

    /// If this is a ref type or lists one, the same with the base types.
    #[inline]
    pub fn without_ref_types(&self) -> Option<Self> {
        const LISTED_TYPE: u32 = 6;
        let is_ref = |number: i32| DType::from_proto(number).is_some_and(|(_, is_ref)| is_ref);
        let base = |number: i32| DType::from_proto(number).map_or(0, |(dtype, _)| dtype.to_proto());
        let member = self.member()?;
        let lists_types =
            || member.message().map_while(Result::ok).any(|f| f.number == LISTED_TYPE);
        match (member.number, member.value) {
            (field::TYPE, wire::Value::Varint(number)) if is_ref(number as i32) => {
                Some(Self::from_proto(Value::Type(base(number as i32))))
            }
            (field::LIST, _) if lists_types() => {
                let mut list =
                    self.as_list().filter(|list| list.r#type.iter().any(|&n| is_ref(n)))?;
                for number in &mut list.r#type {
                    *number = base(*number);
                }
                Some(Self::list(list))
            }
            _ => None,
        }
    }

    /// The functions that this names: alone, in a list, or in the attributes given to one of them.
    pub fn function_names(&self) -> Vec<String> {
        // Most are a name alone, with no attributes to look into.
        if let Some(reference) = self.payload(field::FUNC)
            && FieldReader::new(reference).all(|f| f.is_ok_and(|f| f.number == FUNC_NAME))
        {
            return self.as_func().into_iter().map(str::to_owned).collect();
        }
        let mut names = Vec::new();
        if let Some(mut value) = self.functions() {
            visit_references(&mut value, &mut |name| names.push(std::mem::take(name)));
        }
        names
    }

    /// This with `edit` applied to each of [`Self::function_names`] in turn.
    #[must_use]
    pub fn with_function_names(&self, mut edit: impl FnMut(&mut String)) -> Self {
        let Some(mut value) = self.functions() else { return self.clone() };
        visit_references(&mut value, &mut edit);
        Self::from_proto(value)
    }

    /// Decodes the value only if it holds a function, which few do.
    fn functions(&self) -> Option<Value> {
        const LISTED_FUNC: u32 = 9;
        let member = self.member()?;
        let listed = || member.message().map_while(Result::ok).any(|f| f.number == LISTED_FUNC);
        if member.number == field::FUNC || member.number == field::LIST && listed() {
            self.to_proto()
        } else {
            None
        }
    }
}

fn reference(name: &str) -> tf::NameAttrList {
    tf::NameAttrList { name: name.to_owned(), ..Default::default() }
}

/// Recurses no deeper than prost decodes.
fn visit_references(value: &mut Value, visit: &mut dyn FnMut(&mut String)) {
    let references = match value {
        Value::Func(reference) => std::slice::from_mut(reference),
        Value::List(list) => &mut list.func,
        _ => return,
    };
    for reference in references {
        visit(&mut reference.name);
        for inner in reference.attr.values_mut().filter_map(|attr| attr.value.as_mut()) {
            visit_references(inner, visit);
        }
    }
}

impl From<&tf::AttrValue> for Attr {
    fn from(value: &tf::AttrValue) -> Self {
        Self::Encoded(value.encode_to_vec().into())
    }
}

/// Equal as stored. Tensors on disk are equal only to themselves: this never reads a file.
impl PartialEq for Attr {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Encoded(a), Self::Encoded(b)) => a == b,
            (Self::Tensor(a), Self::Tensor(b)) => a.is_same_object(b),
            (Self::Foreign(a), Self::Foreign(b)) => a == b,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_values_are_still_set() {
        assert_eq!(Attr::int(0).as_int(), Some(0));
        assert_eq!(Attr::string("").as_str(), Some(""));
        assert_eq!(Attr::float(-0.0).as_float().map(f32::to_bits), Some(0x8000_0000));
        assert_eq!(Attr::int(0).as_bool(), None);
    }

    #[test]
    fn values_are_encoded_as_prost_encodes_them() {
        let (long, unknown) = (vec![7; 300], DType::from_proto(-5).unwrap().0);
        assert_eq!(Attr::int(-1), Attr::from_proto(Value::I(-1)));
        assert_eq!(Attr::bool(false), Attr::from_proto(Value::B(false)));
        assert_eq!(Attr::dtype(unknown), Attr::from_proto(Value::Type(-5)));
        for name in ["", "f"] {
            assert_eq!(Attr::func(name), Attr::from_proto(Value::Func(reference(name))));
        }
        assert_eq!(Attr::string(&long), Attr::from_proto(Value::S(long)));
    }

    #[test]
    fn functions_are_found_and_renamed_in_lists() {
        let renamed = Attr::funcs(["a", "b"]).with_function_names(|name| name.push('2'));
        assert_eq!(renamed.function_names(), ["a2", "b2"]);
        assert!(Attr::strings(["a"]).function_names().is_empty());
    }
}
