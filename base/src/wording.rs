//! How names, counts and sizes appear in messages.

use std::fmt::{self, Write};

struct Escaped<'a> {
    text: &'a str,
    quotes: bool,
}

/// A name from a model, in quotes, with whatever could act on a terminal escaped.
pub fn quoted(name: &str) -> impl fmt::Display + '_ {
    Escaped { text: name, quotes: true }
}

/// Like [`quoted`], without the quotes.
pub fn escaped(name: &str) -> impl fmt::Display + '_ {
    Escaped { text: name, quotes: false }
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = String::with_capacity(self.text.len() + 2);
        let quote = if self.quotes { "\"" } else { "" };
        shown.push_str(quote);
        for c in self.text.chars() {
            match c {
                '"' | '\\' if self.quotes => write!(shown, "\\{c}")?,
                c if c.is_control() || reorders_text(c) => write!(shown, "{}", c.escape_default())?,
                c => shown.push(c),
            }
        }
        shown.push_str(quote);
        f.pad(&shown)
    }
}

/// Bidirectional overrides and line separators, which can make one name look like another.
fn reorders_text(c: char) -> bool {
    matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `"a", "b", "c"`, cut short with "and N more" when there are many.
pub fn listing<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const SHOWN: usize = 8;
    let mut names = names.into_iter();
    let shown: Vec<_> =
        names.by_ref().take(SHOWN).map(|name| quoted(name.as_ref()).to_string()).collect();
    match names.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// Offers the candidates nearest to a misspelt name, if any are near.
pub fn did_you_mean<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    const OFFERED: usize = 3;
    // Edit distance is quadratic, and no name that long was typed.
    const LONGEST: usize = 512;
    let slack = (name.len() / 3).max(2);
    let in_scope = format!("/{name}");
    let distance = |candidate: &str| {
        if candidate.eq_ignore_ascii_case(name) || candidate.ends_with(&in_scope) {
            return Some(1);
        }
        (name.len() <= LONGEST && candidate.len().abs_diff(name.len()) <= slack)
            .then(|| strsim::osa_distance(name, candidate))
            .filter(|&edits| edits <= slack)
    };
    let mut near: Vec<_> = candidates.into_iter().filter_map(|c| Some((distance(c)?, c))).collect();
    near.sort_unstable();
    near.dedup();
    let offered = near.iter().take(OFFERED).map(|&(_, candidate)| candidate);
    (!near.is_empty()).then(|| format!("did you mean {}?", listing(offered)))
}

/// "1 node", "2 nodes".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// "12 B", "1.5 MiB".
pub fn byte_size(bytes: u64) -> String {
    const UNITS: [&str; 6] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match bytes.checked_ilog(1024) {
        None | Some(0) => format!("{bytes} B"),
        Some(power) => format!(
            "{:.1} {}",
            bytes as f64 / 1024f64.powi(power as i32),
            UNITS[power as usize - 1]
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_act_on_a_terminal() {
        assert_eq!(quoted("é\x1b[2J\"\n\u{202e}").to_string(), r#""é\u{1b}[2J\"\n\u{202e}""#);
    }

    #[test]
    fn offers_near_names_only() {
        let names = ["hidden/kernel", "hidden/bias", "out/logits"];
        assert_eq!(
            did_you_mean("hiden/kernel", names).unwrap(),
            r#"did you mean "hidden/kernel"?"#
        );
        assert_eq!(did_you_mean("logits", names).unwrap(), r#"did you mean "out/logits"?"#);
        assert_eq!(did_you_mean("softmax", names), None);
    }

    #[test]
    fn sizes_use_binary_units() {
        assert_eq!(
            [0, 1023, 1536, 5 << 30].map(byte_size),
            ["0 B", "1023 B", "1.5 KiB", "5.0 GiB"]
        );
    }
}
