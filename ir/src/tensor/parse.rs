//! Tensors from what people type after `--set NAME=`.
//!
//! A value is one element, a list `1,2,3`, or nested lists `[[1,2],[3,4]]`. Strings in a list may
//! be quoted. A single string is taken as it stands, commas and all.

use graphfrost_base::{Error, Result, err, limits, quoted};

use super::Tensor;
use crate::{DType, Shape};

/// Elements as typed, and the dimensions that their brackets give.
struct TypedValue<'a> {
    items: Vec<&'a str>,
    dims: Vec<i64>,
}

impl Tensor {
    /// Reads `text` as a tensor that fits `shape`. One element fills a static shape.
    pub fn parse(text: &str, dtype: DType, shape: &Shape) -> Result<Self> {
        let one_string =
            dtype == DType::STRING && shape.rank().map_or(!text.starts_with('['), |rank| rank == 0);
        if one_string {
            return Ok(Self::string(text));
        }
        let literal = TypedValue::parse(text.trim())?;
        let dims = literal.dims_to_fit(shape).ok_or_else(|| {
            let given = Shape::of(literal.dims.iter().copied());
            err!(Usage, "{} has shape {given}, but {shape} is needed", quoted(text))
                .help("write the values in nested brackets, such as [[1,2],[3,4]]")
        })?;
        let elements = literal.items.iter().map(|item| parse_element(item, dtype));
        let elements = elements.collect::<Result<Vec<_>>>()?;
        match dtype {
            DType::STRING => Self::repeating_strings(&dims, elements),
            _ => Self::repeating(dtype, &dims, elements.concat()),
        }
    }
}

impl<'a> TypedValue<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let mut rest = text;
        let mut literal = match Self::list(&mut rest, 0) {
            Some(literal) if rest.is_empty() => literal,
            _ => {
                let text = quoted(text);
                return Err(err!(Usage, "{text} is not a value or a rectangular list of values")
                    .help(
                        "write one value, a list such as 1,2,3, or nested lists: [[1,2],[3,4]]",
                    ));
            }
        };
        // The outermost list has no brackets, and is only a list if it has a comma.
        if literal.dims[0] == 1 {
            literal.dims.remove(0);
        }
        Ok(literal)
    }

    /// Values of one shape, separated by commas.
    fn list(rest: &mut &'a str, depth: usize) -> Option<Self> {
        let mut list = Self::value(rest, depth)?;
        let mut count = 1;
        while skip(rest, ',') {
            let next = Self::value(rest, depth).filter(|next| next.dims == list.dims)?;
            list.items.extend(next.items);
            count += 1;
        }
        list.dims.insert(0, count);
        Some(list)
    }

    fn value(rest: &mut &'a str, depth: usize) -> Option<Self> {
        if !skip(rest, '[') {
            return Some(Self { items: vec![item(rest)?], dims: Vec::new() });
        }
        if skip(rest, ']') {
            return Some(Self { items: Vec::new(), dims: vec![0] });
        }
        if depth >= limits::NESTING {
            return None;
        }
        let list = Self::list(rest, depth + 1)?;
        if skip(rest, ']') { Some(list) } else { None }
    }

    /// The dimensions that the elements take under `shape`, if there is just one reading.
    fn dims_to_fit(&self, shape: &Shape) -> Option<Vec<i64>> {
        if shape.is_compatible_with(&Shape::of(self.dims.iter().copied())) {
            return Some(self.dims.clone());
        }
        if self.dims.len() > 1 {
            return None;
        }
        let wanted = shape.dims()?;
        if self.dims.is_empty() && shape.is_static() {
            return Some(wanted.to_vec());
        }
        // A flat list is folded into the shape, and settles one unknown dimension.
        let count = self.items.len() as u64;
        let known = Shape::of(wanted.iter().copied().filter(|&size| size >= 0));
        let free = count.checked_div(known.element_count()?)?;
        let dims = wanted.iter().map(|&size| if size < 0 { free as i64 } else { size });
        (Shape::of(dims.clone()).element_count() == Some(count)).then(|| dims.collect())
    }
}

/// Steps over `mark` and the spaces around it, if it comes next.
fn skip(rest: &mut &str, mark: char) -> bool {
    rest.trim_start().strip_prefix(mark).map(|after| *rest = after.trim_start()).is_some()
}

fn item<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let (item, after) = match rest.chars().next()? {
        quote @ ('"' | '\'') => rest[1..].split_once(quote)?,
        ',' | ']' => return None,
        _ => {
            let (item, after) = rest.split_at(rest.find([',', '[', ']']).unwrap_or(rest.len()));
            (item.trim_end(), after)
        }
    };
    *rest = after;
    Some(item)
}

/// One raw element, or a string's bytes.
fn parse_element(item: &str, dtype: DType) -> Result<Vec<u8>> {
    let raw = match dtype {
        DType::STRING => Some(item.into()),
        DType::BOOL => match item.to_ascii_lowercase().as_str() {
            "true" | "1" => Some(vec![1]),
            "false" | "0" => Some(vec![0]),
            _ => None,
        },
        _ if dtype.is_integral() => parse_integer(item, dtype),
        _ if dtype.is_float() => parse_float(item, dtype),
        _ if dtype.is_complex() => parse_float(item, dtype.component()).map(|mut raw| {
            raw.resize(2 * raw.len(), 0);
            raw
        }),
        _ => return Err(err!(Usage, "a {dtype} value cannot be written as text")),
    };
    raw.ok_or_else(|| not_a_value(item, dtype))
}

fn parse_integer(item: &str, dtype: DType) -> Option<Vec<u8>> {
    let value: i128 = item.parse().ok()?;
    let mut raw = Vec::new();
    dtype.put_bits(value as u64, &mut raw);
    (dtype.integer(&raw) == value).then_some(raw)
}

fn parse_float(item: &str, dtype: DType) -> Option<Vec<u8>> {
    let value: f64 = item.parse().ok()?;
    dtype.narrow(value).filter(|raw| dtype.widen(raw).is_finite() == value.is_finite())
}

fn not_a_value(item: &str, dtype: DType) -> Error {
    let error = err!(Usage, "{} is not a value of type {dtype}", quoted(item));
    if dtype == DType::BOOL { error.help("write true or false") } else { error }
}
