//! Lists of passes in TensorFlow's syntax: `func.func(a,b),c{option=value other=value}`.
//!
//! Every pass here takes a whole module, so `func.func(...)` and its kin only group.

use graphfrost_base::{Error, IndexMap, Result, did_you_mean, err, listing, quoted};
use graphfrost_ir::{Module, verify};

use crate::graph::break_up_islands;
use crate::registry::PASSES;
use crate::{Context, Options, Pass};

const ANCHORS: [&str; 6] = ["builtin.module", "module", "func.func", "builtin.func", "func", "any"];

type Named = IndexMap<String, String>;

pub struct Pipeline(Vec<(&'static Pass, Named)>);

impl Pipeline {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut rest, mut open, mut passes) = (text.trim(), 0usize, Vec::new());
        while !rest.is_empty() {
            let (name, after) =
                rest.split_at(rest.find([',', '(', ')', '{']).unwrap_or(rest.len()));
            let name = name.trim();
            rest = after;
            if ANCHORS.contains(&name) && skip(&mut rest, '(') {
                open += 1;
                continue;
            }
            if !name.is_empty() {
                let pass = find(name)?;
                passes.push((pass, options(pass, &mut rest)?));
            }
            while open > 0 && skip(&mut rest, ')') {
                open -= 1;
            }
            if !rest.is_empty() && !skip(&mut rest, ',') {
                return Err(malformed(format!("expected a comma before {}", quoted(rest))));
            }
        }
        if open > 0 { Err(malformed("a ( is not closed".into())) } else { Ok(Self(passes)) }
    }

    /// Verifies the module, and again after each pass.
    pub fn run(&self, module: &mut Module, context: &mut Context) -> Result<()> {
        if self.0.is_empty() {
            return verify::check_form(module);
        }
        verify::check(module)?;
        if self.0.iter().any(|(pass, _)| pass.name == break_up_islands::PASS.name) {
            break_up_islands::loosen(module)?;
        }
        for (pass, named) in &self.0 {
            pass.run_with(module, Options { named: named.clone(), ..Options::default() }, context)?;
            verify::check(module)
                .map_err(|error| error.note(format!("after the pass {}", pass.name)))?;
        }
        Ok(())
    }
}

fn skip(rest: &mut &str, mark: char) -> bool {
    rest.trim_start().strip_prefix(mark).map(|after| *rest = after.trim_start()).is_some()
}

fn malformed(why: String) -> Error {
    err!(Usage, "the pipeline is malformed: {why}")
        .help("write it as 'func.func(first,second),third{option=value}'")
}

fn find(name: &str) -> Result<&'static Pass> {
    let names = |pass: &Pass| [Some(pass.name), pass.tensorflow_name].into_iter().flatten();
    PASSES.iter().find(|pass| names(pass).any(|known| known == name)).ok_or_else(|| {
        let near = did_you_mean(name, PASSES.iter().flat_map(names));
        err!(Usage, "there is no pass called {}", quoted(name))
            .help(near.unwrap_or_else(|| "graphfrost opt --list describes the passes".into()))
    })
}

/// Reads `{name=value flag}`, if it comes next. A value may stand in quotes or braces.
fn options(pass: &Pass, rest: &mut &str) -> Result<Named> {
    let mut options = Named::default();
    if !skip(rest, '{') {
        return Ok(options);
    }
    let unclosed = || malformed(format!("the options of {} are not closed", pass.name));
    while !skip(rest, '}') {
        let name = take_until(rest, &['=', ' ', '}']).ok_or_else(unclosed)?;
        let value = if skip(rest, '=') { value(rest).ok_or_else(unclosed)? } else { "" };
        check_option(pass, name)?;
        options.insert(name.into(), value.into());
        *rest = rest.trim_start();
    }
    Ok(options)
}

fn value<'t>(rest: &mut &'t str) -> Option<&'t str> {
    let close = match rest.chars().next()? {
        '{' => '}',
        quote @ ('"' | '\'') => quote,
        _ => return take_until(rest, &[' ', '}']),
    };
    let value;
    (value, *rest) = rest[1..].split_once(close)?;
    Some(value)
}

fn take_until<'t>(rest: &mut &'t str, ends: &[char]) -> Option<&'t str> {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(ends)?);
    Some(taken)
}

fn check_option(pass: &Pass, name: &str) -> Result<()> {
    let known = || pass.options.iter().map(|&(option, _)| option);
    if known().any(|option| option == name) {
        return Ok(());
    }
    let error = err!(Usage, "the pass {} has no option {}", pass.name, quoted(name));
    Err(match pass.options {
        [] => error.help("it takes no options"),
        _ => error.help(format!("it takes {}", listing(known()))),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Vec<String> {
        let passes = Pipeline::parse(text).unwrap().0;
        passes.iter().map(|(pass, options)| format!("{}{:?}", pass.name, options)).collect()
    }

    #[test]
    fn groups_flatten_and_both_names_serve() {
        let text = "builtin.module( func.func(inline, prune), \
                    tf-saved-model-freeze-global-tensors{allow-mutable-tensors='true'} )";
        let frozen = r#"freeze-global-tensors{"allow-mutable-tensors": "true"}"#;
        assert_eq!(parsed(text), ["inline{}", "prune{}", frozen]);
        assert!(parsed("").is_empty() && parsed("builtin.module()").is_empty());
    }

    #[test]
    fn each_mistake_is_named() {
        for (text, fragment) in [
            ("func.func(prune", "is not closed"),
            ("prune)", "expected a comma"),
            ("prune{a=", "are not closed"),
            ("prune{a=1}", "has no option \"a\""),
            ("prnue", "did you mean \"prune\"?"),
        ] {
            let error = Pipeline::parse(text).err().unwrap().to_string();
            assert!(error.contains(fragment), "{text}: {error}");
        }
    }
}
