//! Holds text to the size limit that a binary graph has, since its readers have that limit too.

use std::io::{self, Write};

use graphfrost_base::{Error, Result, byte_size, err, limits};

/// Lends `out` to `write`, and stops it at the limit. Text that is known to take `least_bytes` or
/// more is refused before any is written, if that is too much.
pub fn limit_text<T>(
    out: &mut dyn Write,
    least_bytes: u64,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    limit_to(limits::MESSAGE_BYTES, out, least_bytes, write)
}

fn limit_to<T>(
    most: u64,
    out: &mut dyn Write,
    least_bytes: u64,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    if least_bytes > most {
        return Err(too_large(most));
    }
    let mut counted = Counted { out, bytes: 0, most };
    let outcome = write(&mut counted);
    if counted.bytes > most { Err(too_large(most)) } else { outcome }
}

fn too_large(most: u64) -> Error {
    err!(Limit, "the graph is too large: as text it takes more than {}", byte_size(most)).help(
        "write a binary .pb, freeze with --external-weights DIR, or read it with opt --elide-tensors",
    )
}

struct Counted<'a> {
    out: &'a mut dyn Write,
    bytes: u64,
    most: u64,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len() as u64;
        if self.bytes > self.most {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.out.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use graphfrost_base::ErrorKind;

    use super::*;

    #[test]
    fn text_stops_at_the_limit_or_is_never_begun() {
        let attempt = |least_bytes, pieces| {
            let mut text = Vec::new();
            let outcome = limit_to(8, &mut text, least_bytes, |out| {
                (0..pieces).try_for_each(|_| out.write_all(b"text")).map_err(|e| err!(Io, "{e}"))
            });
            (outcome.map_err(|error| error.kind()), text.len())
        };
        assert_eq!(attempt(8, 2), (Ok(()), 8));
        assert_eq!(attempt(0, 3), (Err(ErrorKind::Limit), 8));
        assert_eq!(attempt(9, 3), (Err(ErrorKind::Limit), 0));
    }
}
