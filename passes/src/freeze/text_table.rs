//! The entries that `InitializeTableFromTextFile` would read from a file.

use graphfrost_base::{HashMap, Position, Result, count, err, quoted};
use graphfrost_ir::{DType, Module, Node, Tensor};

/// Where in a line a key or a value is.
#[derive(Clone, Copy, Debug)]
enum LinePart {
    Column(usize),
    LineNumber,
    WholeLine,
}

#[derive(Debug)]
pub struct Layout {
    /// The key's, then the value's.
    fields: [(LinePart, DType); 2],
    delimiter: u8,
    /// Added to line numbers and, as TensorFlow's kernel does, to any int32 that is parsed.
    offset: i64,
    /// How many lines to take, if not all.
    lines: Option<usize>,
}

impl Layout {
    pub fn of(module: &Module, initializer: &Node, table: Option<&Node>) -> Result<Self> {
        let int = |key| module.attr(initializer, key).and_then(|attr| attr.as_int());
        let field = |index, dtype| {
            let source = match int(index)? {
                -2 => LinePart::WholeLine,
                -1 => LinePart::LineNumber,
                column => LinePart::Column(column.try_into().ok()?),
            };
            Some((source, table?.attrs.dtype(dtype)?))
        };
        let layout = || {
            let &[delimiter] = module.attr(initializer, "delimiter")?.as_bytes()? else {
                return None;
            };
            let fields = [field("key_index", "key_dtype")?, field("value_index", "value_dtype")?];
            Some(Self {
                fields,
                delimiter,
                offset: int("offset")?,
                lines: int("vocab_size")?.try_into().ok(),
            })
        };
        layout().ok_or_else(|| {
            err!(Invalid, "the table's dtypes, columns or delimiter are missing or malformed")
        })
    }

    /// The keys and the values. It fails where TensorFlow would.
    pub fn read(&self, text: &[u8]) -> Result<[Tensor; 2]> {
        if text.is_empty() {
            return Err(err!(Damaged, "the file is empty, so it cannot fill a table")
                .help("copy or download the model again"));
        }
        let lines = text
            .strip_suffix(b"\n")
            .unwrap_or(text)
            .split(|&byte| byte == b'\n')
            .map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        let (mut keys, mut values, mut first) = (Vec::new(), Vec::new(), HashMap::default());
        let mut lines_read = 0;
        for (index, line) in lines.take(self.lines.unwrap_or(usize::MAX)).enumerate() {
            let place =
                Position::Line { line: (index + 1).try_into().unwrap_or(u32::MAX), column: 1 };
            let [key, value] = self
                .fields
                .map(|field| self.element(field, index, line).map_err(|error| error.at(place)));
            let (key, value) = (key?, value?);
            lines_read += 1;
            let (earlier, entry) = *first.entry(key.clone()).or_insert((index, keys.len()));
            if earlier < index {
                // A table that two nodes fill must be given as many entries as it holds.
                if values[entry] == value {
                    continue;
                }
                let error =
                    err!(Invalid, "this line's key has another value on line {}", earlier + 1);
                return Err(error.at(place).help("remove one of the two"));
            }
            keys.push(key);
            values.push(value);
        }
        if let Some(expected) = self.lines.filter(|&expected| lines_read < expected) {
            let error = err!(
                Damaged,
                "the file is truncated: it has {}, and the table needs {expected}",
                count(lines_read, "line")
            );
            return Err(error.help("copy or download the model again"));
        }
        Ok([vector(self.fields[0].1, keys)?, vector(self.fields[1].1, values)?])
    }

    /// The bytes of one element.
    fn element(
        &self,
        (source, dtype): (LinePart, DType),
        index: usize,
        line: &[u8],
    ) -> Result<Vec<u8>> {
        let text = match source {
            _ if line.is_empty() => {
                return Err(err!(
                    Invalid,
                    "the line is empty, which TensorFlow does not allow in a table's file"
                ));
            }
            LinePart::LineNumber if dtype == DType::INT64 => {
                return Ok(self.offset.wrapping_add(index as i64).to_le_bytes().into());
            }
            LinePart::LineNumber => {
                return Err(err!(Invalid, "a line number must go in an int64, not a {dtype}"));
            }
            LinePart::WholeLine => line,
            LinePart::Column(column) => {
                let found = line.split(|&byte| byte == self.delimiter).nth(column);
                found.ok_or_else(|| {
                    err!(Invalid, "the line has fewer than {}", count(column + 1, "column"))
                })?
            }
        };
        let number = str::from_utf8(text.trim_ascii()).unwrap_or_default();
        let bytes = match dtype {
            DType::STRING => Some(text.to_vec()),
            DType::INT32 => (number.parse::<i32>().ok())
                .map(|value| value.wrapping_add(self.offset as i32).to_le_bytes().into()),
            DType::INT64 => number.parse::<i64>().ok().map(|value| value.to_le_bytes().into()),
            DType::FLOAT => number.parse::<f32>().ok().map(|value| value.to_le_bytes().into()),
            DType::DOUBLE => number.parse::<f64>().ok().map(|value| value.to_le_bytes().into()),
            _ => None,
        };
        bytes.ok_or_else(|| {
            err!(Invalid, "{} cannot be read as {dtype}", quoted(&String::from_utf8_lossy(text)))
        })
    }
}

fn vector(dtype: DType, elements: Vec<Vec<u8>>) -> Result<Tensor> {
    let dims = [elements.len() as i64];
    if dtype == DType::STRING {
        Tensor::from_strings(&dims, elements)
    } else {
        Tensor::from_bytes(dtype, &dims, elements.concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VOCABULARY: Layout = Layout {
        fields: [(LinePart::WholeLine, DType::STRING), (LinePart::LineNumber, DType::INT64)],
        delimiter: b'\t',
        offset: 0,
        lines: None,
    };

    #[test]
    fn lines_end_either_way_and_keep_their_spaces() {
        let [keys, values] = Layout { offset: 5, ..VOCABULARY }.read(b"a \r\nb\tc\nd").unwrap();
        assert_eq!(*keys.strings().unwrap(), [&b"a "[..], b"b\tc", b"d"]);
        assert_eq!(values.integers().unwrap(), [5, 6, 7]);
    }

    #[test]
    fn columns_are_split_and_parsed_and_the_size_stops_early() {
        let fields = [(LinePart::Column(2), DType::INT64), (LinePart::Column(0), DType::FLOAT)];
        let [keys, values] = Layout { fields, delimiter: b',', lines: Some(2), ..VOCABULARY }
            .read(b"0.5,, 7\n-2,x,8\n\n")
            .unwrap();
        assert_eq!(
            (keys.integers().unwrap(), values.values::<f32>().unwrap()),
            (vec![7, 8], vec![0.5, -2.0])
        );
    }

    #[test]
    fn a_repeated_entry_is_given_once_but_counts_as_a_line() {
        let fields = [(LinePart::Column(0), DType::STRING), (LinePart::Column(1), DType::INT64)];
        let layout = Layout { fields, lines: Some(4), ..VOCABULARY };
        let [_, values] = layout.read(b"a\t1\na\t1\nb\t2\nb\t2").unwrap();
        assert_eq!(values.integers().unwrap(), [1, 2]);
    }

    #[test]
    fn the_offset_shifts_an_int32_column_but_no_int64_one() {
        let fields = [(LinePart::Column(0), DType::INT64), (LinePart::Column(1), DType::INT32)];
        let [keys, values] = Layout { fields, offset: 10, ..VOCABULARY }.read(b"1\t2").unwrap();
        assert_eq!([keys.integers().unwrap(), values.integers().unwrap()], [[1], [12]]);
    }

    #[test]
    fn what_tensorflow_refuses_is_refused_at_its_line() {
        let line = |text: &[u8]| VOCABULARY.read(text).unwrap_err().position();
        assert_eq!(line(b"a\n\nb"), Some(Position::Line { line: 2, column: 1 }));
        assert_eq!(line(b"a\nb\na"), Some(Position::Line { line: 3, column: 1 }));
        assert_eq!(line(b""), None);
        assert!(Layout { lines: Some(2), ..VOCABULARY }.read(b"a\n").is_err());
    }
}
