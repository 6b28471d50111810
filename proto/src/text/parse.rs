//! Text to wire format, in one pass.
//!
//! Fields are encoded as they come. Only a message whose fields were out of order, or set twice,
//! is encoded a second time, when it closes.

use graphfrost_base::{Error, Result, did_you_mean, err, limits, listing};

use super::descriptor::{Cardinality, FieldKind, FieldType, MessageType, schema, short_name};
use super::lexer::{Lexer, Word};
use super::merge::{self, Seen};
use super::{Root, number};
use crate::wire::{self, FieldReader};

/// Encodes the message in `source` as a standard protobuf writer would, with the entries of a map
/// as the text lists them.
///
/// Takes whatever either of TensorFlow's parsers does. So a field may be set twice, with the
/// meaning that Python's `text_format.Merge` gives it.
pub fn parse(source: &[u8], root: Root) -> Result<Vec<u8>> {
    let mut parser = MessageParser { lexer: Lexer::new(source), out: Vec::new(), depth: 0 };
    match parser.fields(root.descriptor(), None, false) {
        Ok(()) => Ok(parser.out),
        Err(error) if parser.depth > 0 && parser.lexer.offset() == source.len() => Err(error
            .note("the file ends inside a message: it is truncated, or lacks a closing brace")
            .help("copy or download the file again")),
        Err(error) => Err(error),
    }
}

struct MessageParser<'a> {
    lexer: Lexer<'a>,
    out: Vec<u8>,
    depth: usize,
}

/// Where the payload of an unfinished length-delimited field starts in the output.
struct PayloadStart(usize);

/// The state of one message that is being parsed.
#[derive(Default)]
struct MessageState {
    seen: Seen,
    /// The index of the last field.
    last: usize,
    /// The values of the last field, if it is packed and more may follow.
    run: Option<PayloadStart>,
    needs_merging: bool,
}

impl MessageParser<'_> {
    /// Parses the fields of a message, up to `closer` or else the end of the file.
    ///
    /// If `merged_later`, an enclosing message will encode this one again, perhaps as a later part
    /// of another. So it is left as written: a zero in it may override a value in that other.
    fn fields(
        &mut self,
        message: &'static MessageType,
        closer: Option<u8>,
        merged_later: bool,
    ) -> Result<()> {
        let start = self.out.len();
        let mut progress = MessageState { needs_merging: merged_later, ..MessageState::default() };
        while self.lexer.peek() != closer {
            let name = self.lexer.word();
            match message.index_of_name(name.text) {
                Some(index) => self.field(message, index, &mut progress)?,
                None => self.other_field(message, name, closer, &mut progress)?,
            }
            self.lexer.separator();
        }
        self.end_run(&mut progress);
        if message.is_map_entry {
            self.complete_map_entry(message, &mut progress);
        }
        if progress.needs_merging && !merged_later {
            let merged = merge::encode(&[FieldReader::new(&self.out[start..])], message)?;
            self.out.truncate(start);
            self.out.extend(merged);
        }
        Ok(())
    }

    /// Parses what follows the name of the field at `index`.
    fn field(
        &mut self,
        message: &MessageType,
        index: usize,
        progress: &mut MessageState,
    ) -> Result<()> {
        let field = &message.fields[index];
        if index != progress.last {
            self.end_run(progress);
        }
        progress.needs_merging |= progress.seen.overrides(index, field) || index < progress.last;
        progress.last = index;

        if !self.lexer.eat(b':') && !matches!(field.kind, FieldKind::Message(_)) {
            return Err(self.lexer.expected(&format!("\":\" after \"{}\"", field.name)));
        }
        if !(field.is_repeated() && self.lexer.eat(b'[')) {
            return self.value(field, progress);
        }
        let mut first = true;
        while !self.lexer.eat(b']') {
            if !std::mem::take(&mut first) && !self.lexer.eat(b',') {
                return Err(self.lexer.expected("\",\" or \"]\""));
            }
            self.value(field, progress)?;
        }
        Ok(())
    }

    fn value(&mut self, field: &FieldType, progress: &mut MessageState) -> Result<()> {
        let start = self.out.len();
        let is_zero = match field.kind {
            FieldKind::Message(inner) => {
                let merged_later = progress.needs_merging && !field.is_repeated();
                return self.message(field.number, inner, merged_later);
            }
            FieldKind::String | FieldKind::Bytes => self.string(field)?,
            kind => {
                let bits = self.number(kind)?;
                if field.label != Cardinality::Packed {
                    wire::put_tag(&mut self.out, field.number, kind.wire_type());
                } else if progress.run.is_none() {
                    progress.run = Some(self.open(field.number));
                }
                self.put_bits(kind, bits);
                bits == 0
            }
        };
        // A zero that may override an earlier value stays until the merge.
        if is_zero && field.label == Cardinality::Implicit && !progress.needs_merging {
            self.out.truncate(start);
        }
        Ok(())
    }

    fn message(
        &mut self,
        number: u32,
        message: &'static MessageType,
        merged_later: bool,
    ) -> Result<()> {
        let closer =
            if self.lexer.eat(b'<') { b'>' } else { self.lexer.expect(b'{').map(|()| b'}')? };
        if self.depth == limits::NESTING {
            return Err(self.lexer.locate(nested_too_deeply(), self.lexer.offset() - 1));
        }
        self.depth += 1;
        let payload = self.open(number);
        self.fields(message, Some(closer), merged_later)?;
        self.close(payload);
        self.depth -= 1;
        self.lexer.expect(closer)
    }

    /// Returns whether the string is empty.
    fn string(&mut self, field: &FieldType) -> Result<bool> {
        self.lexer.peek();
        let (offset, payload) = (self.lexer.offset(), self.open(field.number));
        self.lexer.string(&mut self.out)?;
        let value = &self.out[payload.0..];
        if matches!(field.kind, FieldKind::String) && str::from_utf8(value).is_err() {
            let message = format!("the value of \"{}\" is not valid UTF-8", field.name);
            return Err(self.lexer.error(offset, &message).help("save the file as UTF-8"));
        }
        let is_empty = value.is_empty();
        self.close(payload);
        Ok(is_empty)
    }

    fn number(&mut self, kind: FieldKind) -> Result<u64> {
        let negative = self.lexer.eat(b'-');
        if !negative {
            self.lexer.eat(b'+');
        }
        let word = self.lexer.word();
        number::parse(kind, negative, word.text)
            .ok_or_else(|| self.bad_number(kind, negative, word))
    }

    #[cold]
    fn bad_number(&mut self, kind: FieldKind, negative: bool, word: Word<'_>) -> Error {
        let wanted = number::description(kind);
        if word.text.is_empty() {
            return self.lexer.expected(&wanted);
        }
        let found = format!("{}{}", if negative { "minus " } else { "" }, word.shown());
        let error = self.lexer.error(word.offset, &format!("expected {wanted}, found {found}"));
        let FieldKind::Enum(names) = kind else { return error };
        error.help(advice(word, names.values.iter().map(|&(name, _)| name), "values"))
    }

    /// Handles whatever stands in a message and is not the name of one of its fields.
    #[cold]
    fn other_field(
        &mut self,
        message: &'static MessageType,
        name: Word<'_>,
        closer: Option<u8>,
        progress: &mut MessageState,
    ) -> Result<()> {
        if message.retired.iter().any(|retired| retired.as_bytes() == name.text) {
            return self.lexer.skip_value();
        }
        if !name.text.is_empty() {
            let problem = format!("{} has no field {}", short_name(message.name), name.shown());
            let help = advice(name, message.fields.iter().map(|field| field.name), "fields");
            return Err(self.lexer.error(name.offset, &problem).help(help));
        }
        if std::ptr::eq(message, &schema::GOOGLE_PROTOBUF_ANY) && self.lexer.eat(b'[') {
            progress.needs_merging = true;
            return self.expanded_any(message);
        }
        Err(self.lexer.expected(&match closer {
            Some(closer) => format!("a field name or \"{}\"", char::from(closer)),
            None => "a field name".to_owned(),
        }))
    }

    /// Parses `host/full.Name] { ... }` into the two fields of an `Any`.
    fn expanded_any(&mut self, any: &MessageType) -> Result<()> {
        self.lexer.peek();
        let (offset, mut url) = (self.lexer.offset(), Vec::new());
        while !self.lexer.eat(b']') {
            match self.lexer.run(|byte| byte.is_ascii_graphic() && !b"]{<#".contains(&byte)).text {
                [] => return Err(self.lexer.expected("\"]\"")),
                piece => url.extend_from_slice(piece),
            }
        }
        let name = memchr::memrchr(b'/', &url).map(|slash| &url[slash + 1..]);
        let Some(message) = name.and_then(MessageType::named) else {
            let problem = format!("unknown message type {}", Word { text: &url, offset }.shown());
            let help = "use the binary form of the file, which can hold any type";
            return Err(self.lexer.error(offset, &problem).help(help));
        };
        wire::put_bytes_field(&mut self.out, any.fields[0].number, &url);
        self.lexer.eat(b':');
        self.message(any.fields[1].number, message, false)
    }

    /// Writers give a map entry both its key and its value, even where they are zero.
    fn complete_map_entry(&mut self, entry: &MessageType, progress: &mut MessageState) {
        for (index, field) in entry.fields.iter().enumerate() {
            if !progress.seen.contains(index) {
                wire::put_tag(&mut self.out, field.number, field.kind.wire_type());
                self.put_bits(field.kind, 0);
                progress.needs_merging = true;
            }
        }
    }

    #[inline]
    fn put_bits(&mut self, kind: FieldKind, bits: u64) {
        match kind.wire_type() {
            wire::FIXED32 => self.out.extend((bits as u32).to_le_bytes()),
            wire::FIXED64 => self.out.extend(bits.to_le_bytes()),
            _ => wire::put_varint(&mut self.out, bits),
        }
    }

    #[inline]
    fn end_run(&mut self, progress: &mut MessageState) {
        if let Some(run) = progress.run.take() {
            self.close(run);
        }
    }

    /// Starts a length-delimited field, with the one byte for its length that most need.
    #[inline]
    fn open(&mut self, number: u32) -> PayloadStart {
        wire::put_header(&mut self.out, number, 0);
        PayloadStart(self.out.len())
    }

    #[inline]
    fn close(&mut self, PayloadStart(start): PayloadStart) {
        let len = self.out.len() - start;
        if len < 0x80 {
            self.out[start - 1] = len as u8;
        } else {
            let mut prefix = Vec::new();
            wire::put_varint(&mut prefix, len as u64);
            self.out.splice(start - 1..start, prefix);
        }
    }
}

pub(super) fn nested_too_deeply() -> Error {
    err!(Limit, "messages are nested too deeply: the limit is {} levels", limits::NESTING)
}

/// Offers the nearest of `names` to a misspelt one, or else lists them.
fn advice(word: Word<'_>, names: impl Iterator<Item = &'static str> + Clone, noun: &str) -> String {
    did_you_mean(&String::from_utf8_lossy(word.text), names.clone()).unwrap_or_else(|| {
        match listing(names).as_str() {
            "" => format!("it has no {noun} at all"),
            listed => format!("its {noun} are {listed}"),
        }
    })
}
