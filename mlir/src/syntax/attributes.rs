//! Attributes, other than tensors.

use graphfrost_base::{HashSet, Result, err, quoted};
use graphfrost_ir::{Attr, DType, Tensor, Type};
use graphfrost_proto::text::{self, Root};
use graphfrost_proto::tf::attr_value::Value as Proto;
use graphfrost_proto::{Message, tf};

use super::aliases::AliasValue;
use super::dense::{integer, raw_element};
use super::{Attribute, Dict, MlirParser, ParsedAttr, Ty};
use crate::spelling::{DTYPE_PREFIX, SHAPE_PREFIX, TENSOR_PREFIX};

impl MlirParser<'_> {
    /// `{key = value, flag}`, or nothing.
    pub(super) fn optional_dict(&mut self) -> Result<Dict> {
        let mut dict = Dict::default();
        self.extend_dict(&mut dict)?;
        Ok(dict)
    }

    /// Adds the entries of the dictionary that comes next, if one does.
    pub(super) fn extend_dict(&mut self, dict: &mut Dict) -> Result<()> {
        let at = self.at;
        if !self.eat("{") {
            return Ok(());
        }
        dict.0.extend(self.list("}", |parser| {
            let key = parser.name("an attribute's name")?;
            Ok((key, if parser.eat("=") { parser.attribute()? } else { ParsedAttr::Unit.into() }))
        })?);
        let mut seen = HashSet::default();
        match dict.0.iter().find(|(key, _)| !seen.insert(key)) {
            Some((key, _)) => Err(self.blame(at, err!(Damaged, "duplicate key {}", quoted(key)))),
            None => Ok(()),
        }
    }

    pub(super) fn attribute(&mut self) -> Result<Attribute> {
        let start = self.at;
        let value = self.nested(Self::value).map_err(|error| self.blame(start, error))?;
        Ok(Attribute { value, span: start..self.last_end })
    }

    fn value(&mut self) -> Result<ParsedAttr> {
        match self.peek() {
            b'"' => self.string_value(),
            b'-' | b'0'..=b'9' => self.number_value(),
            b'@' => self.symbol_value(),
            b'#' => self.dialect_value(),
            b'{' => self.optional_dict().map(ParsedAttr::Dict),
            b'(' => self.function_type().map(|(ins, outs)| ParsedAttr::FunctionType(ins, outs)),
            _ if self.eat("[") => self.list("]", Self::attribute).map(ParsedAttr::Array),
            _ if self.eat_word("true") => Ok(ParsedAttr::Exact(Attr::bool(true))),
            _ if self.eat_word("false") => Ok(ParsedAttr::Exact(Attr::bool(false))),
            _ if self.eat_word("unit") => Ok(ParsedAttr::Unit),
            _ if self.eat_word("dense") => self.dense(),
            _ if self.eat_word("array") => self.integer_array(),
            _ if self.eat_word("opaque") => self.opaque(),
            _ if self.eat_word("loc") => self.enclosed_origin().map(|_| ParsedAttr::Other),
            _ if ["dense_resource", "sparse", "affine_map", "affine_set", "strided"]
                .iter()
                .any(|word| self.eat_word(word)) =>
            {
                self.skip_body()
            }
            b'!' | b'a'..=b'z' => self.ty().map(ParsedAttr::Type),
            _ => Err(self.expected("an attribute's value")),
        }
    }

    /// Steps over the `<...> : type` of an attribute that is only carried along.
    fn skip_body(&mut self) -> Result<ParsedAttr> {
        self.skip_angles()?;
        self.optional_type().map(|_| ParsedAttr::Other)
    }

    fn optional_type(&mut self) -> Result<Option<Ty>> {
        self.eat(":").then(|| self.ty()).transpose()
    }

    fn string_value(&mut self) -> Result<ParsedAttr> {
        let bytes = self.string()?;
        if self.optional_type()?.is_some() {
            return Ok(ParsedAttr::Other);
        }
        let after = |prefix: &str| bytes.strip_prefix(prefix.as_bytes());
        Ok(ParsedAttr::Exact(if let Some(name) = after(DTYPE_PREFIX) {
            let name = String::from_utf8_lossy(name);
            match DType::from_proto_name(&name) {
                Some((dtype, _)) => Attr::dtype(dtype),
                None if name == "DT_INVALID" => Attr::from_proto(Proto::Type(0)),
                None => return Err(err!(Damaged, "{} is not a dtype", quoted(&name))),
            }
        } else if let Some(shape) = after(SHAPE_PREFIX) {
            let text = [b"shape {", shape, b"}"].concat();
            Attr::Encoded(embedded(&text, Root::AttrValue)?.into())
        } else if let Some(tensor) = after(TENSOR_PREFIX) {
            embedded_tensor(tensor)?
        } else {
            Attr::string(bytes)
        }))
    }

    fn number_value(&mut self) -> Result<ParsedAttr> {
        let literal = self.number()?;
        let dtype = match self.optional_type()? {
            None if literal.contains('.') => DType::DOUBLE,
            None => DType::INT64,
            Some(Ty::Element(Type { dtype: Some(dtype), .. })) if dtype.width().is_some() => dtype,
            Some(_) => return Ok(ParsedAttr::Other),
        };
        let mut raw = Vec::new();
        raw_element(literal, dtype, &mut raw)?;
        Ok(match dtype {
            DType::BOOL => ParsedAttr::Exact(Attr::bool(raw != [0])),
            DType::INT64 => ParsedAttr::Exact(Attr::int(dtype.integer(&raw) as i64)),
            DType::FLOAT => ParsedAttr::Exact(Attr::float(graphfrost_ir::Element::from_raw(&raw))),
            _ if dtype.is_float() => ParsedAttr::Widened(Attr::float(dtype.widen(&raw) as f32)),
            _ => ParsedAttr::Widened(Attr::int(dtype.integer(&raw) as i64)),
        })
    }

    fn symbol_value(&mut self) -> Result<ParsedAttr> {
        let mut value = ParsedAttr::Exact(Attr::func(&self.symbol()?));
        while self.eat("::") {
            self.symbol()?;
            value = ParsedAttr::Other;
        }
        Ok(value)
    }

    fn integer_array(&mut self) -> Result<ParsedAttr> {
        self.expect("<")?;
        let is_integer = matches!(self.word("a type")?, "i8" | "i16" | "i32" | "i64");
        self.eat(":");
        let items = self.list(">", |parser| {
            if parser.peek().is_ascii_alphabetic() {
                parser.word("a value")
            } else {
                parser.number()
            }
        })?;
        if !is_integer {
            return Ok(ParsedAttr::Other);
        }
        let integers = items.into_iter().map(|item| integer(item)?.try_into().ok());
        Ok(integers.collect::<Option<_>>().map_or(ParsedAttr::Other, ParsedAttr::Integers))
    }

    fn dialect_value(&mut self) -> Result<ParsedAttr> {
        let at = self.at;
        let name = self.prefixed(b'#', "an attribute")?;
        let own = name.strip_prefix("#tf_type").or_else(|| name.strip_prefix("#tf"));
        let attr = match own {
            Some(".shape") => Attr::shape(&self.angled(|parser| parser.shape(false))?),
            Some(".placeholder") => {
                Attr::from_proto(Proto::Placeholder(self.angled(Self::utf8_string)?))
            }
            Some(".func") => self.angled(Self::function_with_attrs)?,
            Some("") if self.rest().starts_with(b"<tensor_proto") => {
                return self.mangled_tensor(|parser| {
                    parser.expect("tensor_proto").and(parser.expect(":"))
                });
            }
            _ if !self.is_alias(name, self.last_end) => return self.skip_body(),
            _ => {
                let AliasValue::Attribute(value) = self.expand(name, at)? else {
                    return Ok(ParsedAttr::Other);
                };
                return Ok(value);
            }
        };
        Ok(ParsedAttr::Exact(attr))
    }

    fn angled<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("<")?;
        let parsed = parse(self)?;
        self.expect(">").map(|()| parsed)
    }

    fn function_with_attrs(&mut self) -> Result<Attr> {
        self.eat("@");
        let mut function =
            tf::NameAttrList { name: self.name("a function")?, ..Default::default() };
        self.expect(",")?;
        for (key, attribute) in self.optional_dict()?.0 {
            let value = attribute.to_proto()?.ok_or_else(|| {
                err!(Unsupported, "attribute {} is of no kind that a function takes", quoted(&key))
            })?;
            function.attr.insert(key, value);
        }
        Ok(Attr::from_proto(Proto::Func(function)))
    }

    /// The spelling of [`Self::mangled_tensor`] until 2022.
    fn opaque(&mut self) -> Result<ParsedAttr> {
        if !self.rest().starts_with(b"<\"tf\"") {
            return self.skip_body();
        }
        self.mangled_tensor(|parser| parser.raw_string().and_then(|_| parser.expect(",")))
    }

    /// `<label "0x..."> : type`, where the digits spell a `TensorProto` in the text format.
    fn mangled_tensor(
        &mut self,
        label: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<ParsedAttr> {
        let bytes = self.angled(|parser| label(parser).and_then(|()| parser.hex_string()))?;
        self.optional_type()?;
        match bytes.strip_prefix(TENSOR_PREFIX.as_bytes()) {
            Some(tensor) => embedded_tensor(tensor).map(ParsedAttr::Exact),
            None => Ok(ParsedAttr::Other),
        }
    }
}

/// A message in protobuf's text format. Its errors have no place in our file.
fn embedded(text: &[u8], root: Root) -> Result<Vec<u8>> {
    text::parse(text, root).map_err(|error| {
        err!(Damaged, "in the message that this string holds: {}", error.message())
    })
}

fn embedded_tensor(text: &[u8]) -> Result<Attr> {
    Tensor::decode(&embedded(text, Root::TensorProto)?).map(Attr::Tensor)
}

impl Attribute {
    /// The value as TensorFlow's ops hold it, with numbers in their widths, if they can.
    pub fn to_attr(&self) -> Result<Option<Attr>> {
        Ok(match &self.value {
            ParsedAttr::Unit => Some(Attr::from(&tf::AttrValue::default())),
            ParsedAttr::Exact(attr) | ParsedAttr::Widened(attr) => Some(attr.clone()),
            ParsedAttr::Type(Ty::Element(ty)) => ty.dtype.map(Attr::dtype),
            ParsedAttr::Integers(integers) => Some(Attr::ints(integers.iter().copied())),
            ParsedAttr::Array(items) => list_of(items)?.map(Attr::list),
            _ => None,
        })
    }

    /// Whether [`Self::to_attr`] loses nothing of the spelling that MLIR tells apart.
    pub fn is_exact(&self) -> bool {
        match &self.value {
            ParsedAttr::Exact(_) => true,
            ParsedAttr::Type(Ty::Element(ty)) => !ty.is_ref && ty.subtypes().is_empty(),
            ParsedAttr::Array(items) => items.iter().all(Self::is_exact),
            _ => false,
        }
    }

    fn to_proto(&self) -> Result<Option<tf::AttrValue>> {
        self.to_attr()?.map_or(Ok(None), |attr| attr_value(&attr))
    }
}

/// `attr` as a message that can stand inside another, unless only MLIR can hold it.
pub fn attr_value(attr: &Attr) -> Result<Option<tf::AttrValue>> {
    let Attr::Tensor(tensor) = attr else {
        return Ok(attr.encoded().map(|_| tf::AttrValue { value: attr.to_proto() }));
    };
    let mut bytes = Vec::new();
    tensor.encode(&mut bytes)?;
    let proto = tf::TensorProto::decode(&*bytes).ok();
    Ok(proto.map(|proto| tf::AttrValue { value: Some(Proto::Tensor(proto)) }))
}

/// The items as one of an `AttrValue`'s lists, if they are all of one kind.
fn list_of(items: &[Attribute]) -> Result<Option<tf::attr_value::ListValue>> {
    let (mut list, mut kind) = (tf::attr_value::ListValue::default(), None);
    for item in items {
        let Some(value) = item.to_proto()?.and_then(|attr| attr.value) else { return Ok(None) };
        if *kind.get_or_insert(std::mem::discriminant(&value)) != std::mem::discriminant(&value) {
            return Ok(None);
        }
        match value {
            Proto::S(item) => list.s.push(item),
            Proto::I(item) => list.i.push(item),
            Proto::F(item) => list.f.push(item),
            Proto::B(item) => list.b.push(item),
            Proto::Type(item) => list.r#type.push(item),
            Proto::Shape(item) => list.shape.push(item),
            Proto::Tensor(item) => list.tensor.push(item),
            Proto::Func(item) => list.func.push(item),
            Proto::List(_) | Proto::Placeholder(_) => return Ok(None),
        }
    }
    Ok(Some(list))
}
