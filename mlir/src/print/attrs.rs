//! Attributes and dictionaries of them.

use graphfrost_base::{Result, err, quoted};
use graphfrost_ir::{Attr, DType};
use graphfrost_proto::tf::attr_value::{ListValue, Value};

use super::MlirPrinter;
use super::tokens::{put_element, put_name, put_shape, put_string};
use crate::spelling::{self, DTYPE_PREFIX, SHAPE_PREFIX, TENSOR_PREFIX};

/// Attributes under the keys that the text has for them.
pub type AttrEntries = Vec<(String, Attr)>;

pub fn foreign(spelled: impl AsRef<str>) -> Attr {
    Attr::Foreign(spelled.as_ref().into())
}

pub fn unit() -> Attr {
    foreign("unit")
}

/// Refuses a string that would be read back as a dtype, a shape or a tensor.
pub fn put_string_attr(text: &mut String, bytes: &[u8]) -> Result<()> {
    let mut reserved = [DTYPE_PREFIX, SHAPE_PREFIX, TENSOR_PREFIX].into_iter();
    if let Some(prefix) = reserved.find(|prefix| bytes.starts_with(prefix.as_bytes())) {
        let error = err!(Unsupported, "MLIR text cannot hold a string that starts with {prefix}");
        return Err(error.help("write the model as .pbtxt"));
    }
    put_string(text, bytes);
    Ok(())
}

impl MlirPrinter<'_> {
    /// `lead` and then `{...}` in the order of the keys, or nothing if there are no entries.
    pub(super) fn dict(&mut self, lead: &str, mut entries: AttrEntries) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        if let Some([(key, _), _]) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let error = err!(Unsupported, "two attributes would both be written {}", quoted(key));
            return Err(error.help("rename one of them"));
        }
        put!(self.text, "{lead}{{");
        self.separated(entries, |printer, (key, attr)| printer.entry(&key, &attr))?;
        self.text.push('}');
        Ok(())
    }

    fn entry(&mut self, key: &str, attr: &Attr) -> Result<()> {
        put_name(&mut self.text, key);
        if attr.encoded() == Some(&[])
            || matches!(attr, Attr::Foreign(spelled) if **spelled == *"unit")
        {
            return Ok(());
        }
        self.text.push_str(" = ");
        self.attr(attr).map_err(|error| error.note(format!("in attribute {}", quoted(key))))
    }

    pub(super) fn attr(&mut self, attr: &Attr) -> Result<()> {
        if attr.is_tensor() {
            return self.tensor(&attr.to_tensor()?);
        }
        let text = &mut self.text;
        match (attr, attr.to_proto()) {
            (Attr::Foreign(spelled), _) => text.push_str(spelled),
            (_, Some(Value::S(bytes))) => put_string_attr(text, &bytes)?,
            (_, Some(Value::I(value))) => put!(*text, "{value} : i64"),
            (_, Some(Value::B(value))) => put!(*text, "{value}"),
            (_, Some(Value::F(value))) => {
                put_element(text, DType::FLOAT, &value.to_le_bytes());
                text.push_str(" : f32");
            }
            (_, Some(Value::Type(_))) => {
                match attr.as_dtype().map(|dtype| (dtype, spelling::element(dtype))) {
                    Some((_, Some(element))) => text.push_str(element),
                    Some((dtype, None)) => put!(*text, "\"{DTYPE_PREFIX}{}\"", dtype.proto_name()),
                    None => put!(*text, "\"{DTYPE_PREFIX}DT_INVALID\""),
                }
            }
            (_, Some(Value::Shape(_))) => {
                text.push_str("#tf_type.shape<");
                put_shape(
                    text,
                    &attr.as_shape().ok_or_else(|| err!(Invalid, "a shape is malformed"))?,
                );
                text.push('>');
            }
            (_, Some(Value::Placeholder(name))) => {
                text.push_str("#tf_type.placeholder<");
                put_string(text, name);
                text.push('>');
            }
            (_, Some(Value::Func(function)))
                if function.attr.is_empty() && !function.name.is_empty() =>
            {
                text.push('@');
                put_name(text, &function.name);
            }
            (_, Some(Value::Func(function))) => {
                text.push_str("#tf_type.func<@");
                put_name(text, &function.name);
                text.push_str(", {");
                self.separated(&function.attr, |printer, (key, value)| {
                    printer.entry(key, &value.into())
                })?;
                self.text.push_str("}>");
            }
            (_, Some(Value::List(list))) => self.list(list)?,
            (_, Some(Value::Tensor(_)) | None) => {
                return Err(err!(Unsupported, "a value is of a kind that MLIR text cannot hold"));
            }
        }
        Ok(())
    }

    fn list(&mut self, list: ListValue) -> Result<()> {
        let items = (list.s.into_iter().map(Value::S))
            .chain(list.i.into_iter().map(Value::I))
            .chain(list.f.into_iter().map(Value::F))
            .chain(list.b.into_iter().map(Value::B))
            .chain(list.r#type.into_iter().map(Value::Type))
            .chain(list.shape.into_iter().map(Value::Shape))
            .chain(list.tensor.into_iter().map(Value::Tensor))
            .chain(list.func.into_iter().map(Value::Func));
        self.text.push('[');
        self.separated(items, |printer, item| match item {
            Value::I(value) => {
                put!(printer.text, "{value}");
                Ok(())
            }
            item => printer.attr(&Attr::from_proto(item)),
        })?;
        self.text.push(']');
        Ok(())
    }
}
