//! Reading a message through a window, so that what is stepped over is never in memory.

use std::ops::Range;
use std::sync::Arc;

use graphfrost_base::{Error, InputFile, Position, Result, err, limits};
use graphfrost_proto::Message;
use graphfrost_proto::wire::{self, Field, FieldReader};

/// How much is read at once when going through a file in order, and after a jump.
const READ_AHEAD: u64 = 128 << 10;
const READ_AFTER_JUMP: u64 = 4 << 10;

/// A tag and a varint.
const LONGEST_HEADER: u64 = 20;

/// Where a field lies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub number: u32,
    pub wire_type: u8,
    start: u64,
    payload: u64,
    end: u64,
}

impl Span {
    /// The number, if the field is length-delimited. With another wire type, a message's or a
    /// string's number makes an unknown field.
    pub fn delimited(self) -> Option<u32> {
        (self.wire_type == wire::DELIMITED).then_some(self.number)
    }

    pub fn whole(self) -> Range<u64> {
        self.start..self.end
    }

    pub fn payload(self) -> Range<u64> {
        self.payload..self.end
    }

    pub fn len(self) -> u64 {
        self.end - self.payload
    }
}

pub(crate) struct Window {
    file: Arc<InputFile>,
    buffer: Vec<u8>,
    /// The part of the file that is at the start of `buffer`.
    held: Range<u64>,
}

impl Window {
    pub fn new(file: &Arc<InputFile>) -> Self {
        Self { file: file.clone(), buffer: Vec::new(), held: 0..0 }
    }

    pub fn file(&self) -> &Arc<InputFile> {
        &self.file
    }

    pub fn whole(&self) -> Range<u64> {
        0..self.file.len()
    }

    /// Takes the first field off `message`.
    #[inline]
    pub fn next(&mut self, message: &mut Range<u64>) -> Result<Option<Span>> {
        if message.is_empty() {
            return Ok(None);
        }
        let mut span = self.header(message)?;
        if matches!(span.wire_type, wire::START_GROUP | wire::END_GROUP) {
            self.skip_group(span, message)?;
            span.end = message.start;
        }
        Ok(Some(span))
    }

    /// The first length-delimited field with `number`.
    pub fn find(&mut self, mut message: Range<u64>, number: u32) -> Result<Option<Span>> {
        while let Some(span) = self.next(&mut message)? {
            if span.delimited() == Some(number) {
                return Ok(Some(span));
            }
        }
        Ok(None)
    }

    pub fn spans(&mut self, mut message: Range<u64>) -> Result<Vec<Span>> {
        std::iter::from_fn(|| self.next(&mut message).transpose()).collect()
    }

    #[inline]
    pub fn bytes(&mut self, range: Range<u64>) -> Result<&[u8]> {
        if range.start < self.held.start || range.end > self.held.end {
            let in_order = (self.held.start..=self.held.end).contains(&range.start);
            let ahead =
                if in_order && !self.held.is_empty() { READ_AHEAD } else { READ_AFTER_JUMP };
            let wanted = range.start..range.end.max(self.file.len().min(range.start + ahead));
            let len = (wanted.end - wanted.start) as usize;
            self.buffer.resize(len.max(self.buffer.len()), 0);
            self.held = 0..0;
            self.file.read_at(wanted.start, &mut self.buffer[..len])?;
            self.held = wanted;
        }
        let start = self.held.start;
        Ok(&self.buffer[(range.start - start) as usize..(range.end - start) as usize])
    }

    #[inline]
    pub fn reader(&mut self, range: Range<u64>) -> Result<FieldReader<'_>> {
        Ok(FieldReader::at(self.bytes(range.clone())?, range.start))
    }

    pub fn field(&mut self, span: Span) -> Result<Field<'_>> {
        self.reader(span.whole())?.next().unwrap_or_else(|| Err(wire::truncated(span.start)))
    }

    /// Appends a whole field to `fields`.
    pub fn keep(&mut self, span: Span, fields: &mut Vec<u8>) -> Result<()> {
        fields.extend_from_slice(self.bytes(span.whole())?);
        Ok(())
    }

    /// Merges a field's message into `message`.
    pub fn merge(&mut self, span: Span, message: &mut impl Message) -> Result<()> {
        message.merge(self.bytes(span.payload())?).map_err(|cause| {
            err!(Damaged, "the file is damaged: {cause}").at(Position::Byte(span.start))
        })
    }

    /// Like [`Self::next`], with each end of a group as a field of its own.
    #[inline]
    fn header(&mut self, message: &mut Range<u64>) -> Result<Span> {
        let start = message.start;
        let mut reader = self.reader(start..message.end.min(start + LONGEST_HEADER))?;
        let (number, wire_type) = reader.tag()?;
        let len = match wire_type {
            wire::DELIMITED => reader.varint()?,
            wire::VARINT => reader.varint().map(|_| 0)?,
            wire::FIXED32 => 4,
            wire::FIXED64 => 8,
            wire::START_GROUP | wire::END_GROUP => 0,
            _ => return Err(damaged(start, "a field has no valid wire type")),
        };
        let payload = reader.offset();
        if len > message.end - payload {
            return Err(self.overrun(start, len, payload..message.end));
        }
        message.start = payload + len;
        Ok(Span { number, wire_type, start, payload, end: message.start })
    }

    #[cold]
    fn overrun(&self, start: u64, len: u64, left: Range<u64>) -> Error {
        if left.end != self.file.len() || len > limits::MESSAGE_BYTES {
            return wire::truncated(start);
        }
        let (has, needs) = (left.end, left.start + len);
        err!(
            Damaged,
            "the file is truncated or damaged: it has {has} bytes, and needs at least {needs}"
        )
        .help("copy or download the file again")
    }

    #[cold]
    fn skip_group(&mut self, mut span: Span, message: &mut Range<u64>) -> Result<()> {
        let mut open = Vec::new();
        loop {
            match span.wire_type {
                wire::START_GROUP if open.len() == limits::NESTING => {
                    return Err(damaged(span.start, "groups are nested too deeply"));
                }
                wire::START_GROUP => open.push(span.number),
                wire::END_GROUP if open.pop() != Some(span.number) => {
                    return Err(damaged(span.start, "a group ends that has not begun"));
                }
                _ => {}
            }
            if open.is_empty() {
                return Ok(());
            }
            span = self.header(message)?;
        }
    }
}

fn damaged(offset: u64, cause: &str) -> Error {
    err!(Damaged, "the file is damaged: {cause}").at(Position::Byte(offset))
}
