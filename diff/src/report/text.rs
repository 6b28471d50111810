//! The report for a terminal: a verdict, and then the changes by layer, cut to fit a screen.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use graphfrost_base::{IndexMap, count, escaped, quoted};

use super::{ChangeKind, Detail, DiffVerdict, Entry, Report, tally};
use crate::ElementDiff;

/// How many lines a section may take, unless all entries are asked for.
const SECTION_LINES: usize = 16;
/// How many characters of a value are shown then.
const VALUE_WIDTH: usize = 60;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// Entries by the function that they are in and their layer.
type Layers<'a> = IndexMap<(Option<&'a str>, &'a str), Vec<&'a Entry>>;

impl Report {
    /// The report for people, with ANSI colours. Unless `all`, long sections are summarised.
    pub fn text(&self, all: bool) -> String {
        let mut printer = ReportPrinter { out: String::new(), all, has_cut: false };
        printer.report(self).expect("a string takes any text");
        printer.out
    }
}

struct ReportPrinter {
    out: String,
    all: bool,
    has_cut: bool,
}

impl ReportPrinter {
    fn report(&mut self, report: &Report) -> fmt::Result {
        let (word, reason) = report.headline();
        let colour = match report.verdict() {
            DiffVerdict::Same => AnsiColor::Green,
            DiffVerdict::Retrained => AnsiColor::Yellow,
            DiffVerdict::Changed => AnsiColor::Red,
        };
        let style = colour.on_default().bold();
        writeln!(self.out, "{style}{word}{style:#}: {reason}")?;
        for (name, entries) in report.sections().into_iter().filter(|(_, all)| !all.is_empty()) {
            let (initial, rest) = name.split_at(1);
            let title = initial.to_uppercase() + rest;
            writeln!(self.out, "\n{BOLD}{title}{BOLD:#}: {}", tally(entries))?;
            let mut layers = Layers::default();
            for entry in entries {
                let layer = if name == "interface" { "" } else { layer_of(entry.name()) };
                layers.entry((entry.function.as_deref(), layer)).or_default().push(entry);
            }
            self.section(layers)?;
        }
        if self.has_cut {
            writeln!(self.out, "\n{DIM}--all lists every entry; --html FILE draws them{DIM:#}")?;
        }
        Ok(())
    }

    /// Lists every entry if that fits, and else gives each layer one line.
    fn section(&mut self, mut layers: Layers) -> fmt::Result {
        let lines: usize = layers.values().map(|all| all.len() + usize::from(all.len() > 1)).sum();
        let is_brief = !self.all && lines > SECTION_LINES && layers.len() > 1;
        let most = if self.all { usize::MAX } else { SECTION_LINES };
        if is_brief {
            // What is cut must not be what matters most.
            layers.sort_by_cached_key(|_, entries| {
                std::cmp::Reverse(entries.iter().filter_map(|e| e.elements).map(severity).max())
            });
        }
        for (&(function, layer), entries) in layers.iter().take(most) {
            let mut place = format!("{BOLD}{}{BOLD:#}", escaped(layer));
            if let Some(function) = function {
                let space = if layer.is_empty() { "" } else { " " };
                write!(place, "{space}{DIM}in function {}{DIM:#}", quoted(function))?;
            }
            let is_top = layer.is_empty() && function.is_none();
            if let [entry] = entries[..] {
                self.entry(entry, None)?;
            } else if is_brief {
                let place = if is_top { "at the top level" } else { &place };
                writeln!(self.out, "  {place}: {}", summary(entries))?;
                self.has_cut = true;
            } else {
                if !is_top {
                    writeln!(self.out, "  {place}")?;
                }
                for entry in entries.iter().take(most) {
                    self.entry(entry, (!is_top).then_some(layer))?;
                }
                self.rest(entries.iter().skip(most).copied(), None)?;
            }
        }
        let cut = layers.values().skip(most).flatten().copied();
        self.rest(cut, Some(layers.len().saturating_sub(most)))
    }

    fn rest<'a>(
        &mut self,
        cut: impl Iterator<Item = &'a Entry> + Clone,
        layers: Option<usize>,
    ) -> fmt::Result {
        if cut.clone().next().is_none() {
            return Ok(());
        }
        self.has_cut = true;
        let place = layers.map_or(String::new(), |n| format!(" in {}", count(n, "more layer")));
        writeln!(self.out, "  {DIM}and {}{place}{DIM:#}", tally(cut))
    }

    /// One line. `layer` is the heading that it stands under, if any.
    fn entry(&mut self, entry: &Entry, layer: Option<&str>) -> fmt::Result {
        let (sign, colour) = match entry.kind {
            ChangeKind::Added => ('+', AnsiColor::Green),
            ChangeKind::Removed => ('-', AnsiColor::Red),
            ChangeKind::Changed => ('~', AnsiColor::Yellow),
            ChangeKind::Rewired => ('>', AnsiColor::Cyan),
            ChangeKind::Renamed => ('=', AnsiColor::Magenta),
        };
        let (style, indent) = (colour.on_default(), if layer.is_some() { "    " } else { "  " });
        let name = entry.name();
        let short = layer.and_then(|layer| name.strip_prefix(layer)?.strip_prefix('/'));
        let what = entry.ty.as_ref().unwrap_or(&entry.op);
        let mut line = format!("{indent}{style}{sign} {}{style:#}", escaped(short.unwrap_or(name)));
        write!(line, " {DIM}({}", escaped(what))?;
        if let Some(function) = entry.function.as_ref()
            && layer.is_none()
        {
            write!(line, " in function {}", quoted(function))?;
        }
        if let Some(tags) = &entry.tags {
            write!(line, " in graph {}", quoted(tags))?;
        }
        if let Some(old) = entry.a.as_ref().filter(|&old| old != name) {
            write!(line, ", was {}", escaped(old))?;
        }
        write!(line, "){DIM:#}")?;
        let mut notes: Vec<_> = entry.elements.map(describe).into_iter().collect();
        notes.extend(entry.details.iter().map(|detail| self.detail(entry, detail)));
        let colon = if notes.is_empty() { "" } else { ": " };
        writeln!(self.out, "{line}{colon}{}", notes.join("; "))
    }

    fn detail(&mut self, entry: &Entry, detail: &Detail) -> String {
        let [a, b] = [&detail.a, &detail.b].map(|value| match value.as_deref() {
            Some(value) if !self.all && value.chars().count() > VALUE_WIDTH => {
                self.has_cut = true;
                let tail = value.chars().skip(value.chars().count() - VALUE_WIDTH / 2);
                value.chars().take(VALUE_WIDTH / 2).chain("...".chars()).chain(tail).collect()
            }
            value => value.unwrap_or("none").to_owned(),
        });
        let what = escaped(&detail.what);
        match entry.kind {
            ChangeKind::Added => format!("{what} {b}"),
            ChangeKind::Removed => format!("{what} {a}"),
            _ => format!("{what} {a} -> {b}"),
        }
    }
}

fn layer_of(name: &str) -> &str {
    // TensorFlow names what an op reads or is given within that op's own scope.
    let (scope, last) = name.rsplit_once('/').unwrap_or_default();
    let is_part = last.starts_with("ReadVariableOp") || last == "read";
    if is_part && let Some((layer, _)) = scope.rsplit_once('/') { layer } else { scope }
}

fn severity(elements: ElementDiff) -> (u64, u64, Option<u64>) {
    (elements.new_nans, elements.new_infinities, elements.max_difference.map(f64::to_bits))
}

fn summary(entries: &[&Entry]) -> String {
    let sum = entries.iter().filter_map(|entry| entry.elements).reduce(|a, b| ElementDiff {
        total: a.total.saturating_add(b.total),
        differing: a.differing.saturating_add(b.differing),
        max_difference: a.max_difference.into_iter().chain(b.max_difference).reduce(f64::max),
        new_nans: a.new_nans.saturating_add(b.new_nans),
        new_infinities: a.new_infinities.saturating_add(b.new_infinities),
    });
    let kinds = tally(entries.iter().copied());
    sum.map_or(kinds.clone(), |sum| format!("{kinds}; {}", describe(sum)))
}

fn describe(elements: ElementDiff) -> String {
    let ElementDiff { total, differing, max_difference, new_nans, new_infinities } = elements;
    let verb = if differing == 1 { "differs" } else { "differ" };
    let mut text = format!("{differing} of {} {verb}", count(total as usize, "element"));
    match max_difference {
        Some(most) if most.fract() == 0.0 && most < 1e9 => text += &format!(", by at most {most}"),
        Some(most) if (0.01..1e4).contains(&most) => text += &format!(", by at most {most:.3}"),
        Some(most) => text += &format!(", by at most {most:.2e}"),
        None => {}
    }
    for (number, noun) in [(new_nans, "new NaN"), (new_infinities, "new Inf")] {
        if number > 0 {
            let style = AnsiColor::Red.on_default().bold();
            text += &format!(", {style}{}{style:#}", count(number as usize, noun));
        }
    }
    text
}
