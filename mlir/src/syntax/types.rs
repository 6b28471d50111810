//! Types. One that a TensorFlow graph cannot have is kept as it was spelled.

use graphfrost_base::{Result, err, limits};
use graphfrost_ir::{DType, Shape, Type};

use super::MlirParser;
use super::aliases::AliasValue;
use crate::spelling::{self, UNKNOWN_ELEMENT};

#[derive(Clone)]
pub enum Ty {
    /// `f32`, or `!tf_type.resource<...>`: a type with no shape.
    Element(Type),
    Tensor(Type),
    Other,
}

impl MlirParser<'_> {
    /// The type of a value.
    pub(super) fn value_type(&mut self) -> Result<Type> {
        let start = self.at;
        match self.ty()? {
            Ty::Tensor(ty) => Ok(ty),
            _ => match self.spelling(start..self.last_end)? {
                spelled if spelled.starts_with('(') => Err(self.blame(
                    start,
                    err!(Unsupported, "a value cannot be a function")
                        .help("name the function in an attribute, as func.call does"),
                )),
                spelled => Ok(Type::foreign(spelled)),
            },
        }
    }

    /// `(inputs) -> results`.
    pub(super) fn function_type(&mut self) -> Result<(Vec<Type>, Vec<Type>)> {
        self.expect("(")?;
        let inputs = self.list(")", Self::value_type)?;
        self.expect("->")?;
        let results = if self.eat("(") {
            self.list(")", Self::value_type)?
        } else {
            vec![self.value_type()?]
        };
        Ok((inputs, results))
    }

    pub(super) fn ty(&mut self) -> Result<Ty> {
        self.nested(|parser| match parser.peek() {
            b'!' => parser.dialect_type(),
            b'(' => parser.function_type().map(|_| Ty::Other),
            _ => parser.builtin_type(),
        })
    }

    fn builtin_type(&mut self) -> Result<Ty> {
        let at = self.at;
        let dtype = match self.word("a type")? {
            "tensor" => return self.tensor_type(),
            UNKNOWN_ELEMENT => return Ok(Ty::Element(Type::UNKNOWN)),
            "complex" => {
                self.expect("<")?;
                let part = self.word("a type")?;
                self.expect(">")?;
                spelling::builtin_dtype(&format!("complex<{part}>"))
            }
            "memref" | "tuple" | "vector" => self.skip_angles().map(|()| None)?,
            name if is_scalar_type(name) => spelling::builtin_dtype(name),
            name => return Err(self.blame(at, err!(Damaged, "{name} is not a type"))),
        };
        Ok(dtype.map_or(Ty::Other, |dtype| Ty::Element(Type::unranked(dtype))))
    }

    fn tensor_type(&mut self) -> Result<Ty> {
        self.expect("<")?;
        let shape = self.shape(true)?;
        let mut element = self.ty()?;
        if self.eat(",") {
            self.attribute()?;
            element = Ty::Other;
        }
        self.expect(">")?;
        Ok(if let Ty::Element(ty) = element { Ty::Tensor(ty.with_shape(shape)) } else { Ty::Other })
    }

    /// `*`, or sizes with an `x` between them, and after the last if an element type follows.
    pub(super) fn shape(&mut self, before_element: bool) -> Result<Shape> {
        if self.eat("*") {
            return if before_element { self.expect("x") } else { Ok(()) }.map(|()| Shape::UNKNOWN);
        }
        let mut dims = Vec::new();
        while matches!(self.peek(), b'?' | b'-' | b'0'..=b'9') {
            if dims.len() == limits::RANK {
                let error = err!(Limit, "a shape has more than {} dimensions", limits::RANK);
                return Err(self.blame(self.at, error));
            }
            dims.push(if self.eat("?") || self.eat("-1") { -1 } else { self.decimal()? });
            if before_element || self.peek() != b'>' {
                self.expect("x")?;
            }
        }
        Ok(Shape::of(dims))
    }

    fn dialect_type(&mut self) -> Result<Ty> {
        let at = self.at;
        let name = self.prefixed(b'!', "a type")?;
        if let Some(own) = name.strip_prefix("!tf_type.").or_else(|| name.strip_prefix("!tf.")) {
            let unknown = || self.blame(at, err!(Damaged, "{name} is not a type of TensorFlow's"));
            let (dtype, is_ref) = spelling::dialect_dtype(own).ok_or_else(unknown)?;
            let has_subtypes = matches!(dtype, DType::RESOURCE | DType::VARIANT) && self.eat("<");
            let subtypes =
                if has_subtypes { self.list(">", Self::value_type)? } else { Vec::new() };
            return Ok(Ty::Element(Type::unranked(dtype).with_ref(is_ref).with_subtypes(subtypes)));
        }
        if name == "!quant.uniform"
            && let Some(element) = self.quantized()?
        {
            return Ok(Ty::Element(Type::of_quantized(element)));
        }
        if !self.is_alias(name, self.last_end) {
            return self.skip_angles().map(|()| Ty::Other);
        }
        Ok(if let AliasValue::Type(ty) = self.expand(name, at)? { ty } else { Ty::Other })
    }
}

/// `index`, `none`, or a number of some width: `i7`, `si32`, `f8E4M3`.
fn is_scalar_type(name: &str) -> bool {
    let has_width = |kind| {
        name.strip_prefix(kind).is_some_and(|width| width.starts_with(|c: char| c.is_ascii_digit()))
    };
    matches!(name, "index" | "none")
        || ["i", "si", "ui", "f", "bf", "tf"].into_iter().any(has_width)
}
