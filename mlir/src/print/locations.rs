//! A node's name and Python stack as its location. Stacks are aliases, shared and defined last.

use graphfrost_base::HashMap;
use graphfrost_ir::{Frame, Node};

use super::MlirPrinter;
use super::tokens::put_string;

#[derive(Default)]
pub struct LocationAliases {
    pub definitions: String,
    /// The alias for each frame, given the alias of the stack that called it.
    stacks: HashMap<(Frame, Option<usize>), usize>,
    count: usize,
}

impl LocationAliases {
    fn define(&mut self, location: &str) -> usize {
        self.count += 1;
        put!(self.definitions, "#loc{} = loc({location})\n", self.count);
        self.count
    }

    fn stack(&mut self, frame: &Frame, caller: Option<usize>) -> usize {
        let key = (frame.clone(), caller);
        if let Some(&alias) = self.stacks.get(&key) {
            return alias;
        }
        let mut place = String::new();
        put_string(&mut place, &frame.file);
        put!(place, ":{}:{}", frame.line, frame.column);
        if !frame.function.is_empty() {
            place = named(&frame.function, &place);
        }
        let alias = match caller {
            Some(caller) => self.define(&format!("callsite({place} at #loc{caller})")),
            None => self.define(&place),
        };
        self.stacks.insert(key, alias);
        alias
    }
}

fn named(name: &str, inner: &str) -> String {
    let mut text = String::new();
    put_string(&mut text, name);
    put!(text, "({inner})");
    text
}

impl MlirPrinter<'_> {
    pub(super) fn location(&mut self, node: &Node) {
        if !self.options.locations {
            return;
        }
        let frames = node.location.iter().flat_map(|location| location.stack.iter().rev());
        match frames.fold(None, |caller, frame| Some(self.aliases.stack(frame, caller))) {
            Some(stack) => {
                // Only a whole location may be an alias that is defined further down.
                let alias = self.aliases.define(&named(&node.name, &format!("#loc{stack}")));
                put!(self.text, " loc(#loc{alias})");
            }
            None if node.name.is_empty() => {}
            None => {
                self.text.push_str(" loc(");
                put_string(&mut self.text, &node.name);
                self.text.push(')');
            }
        }
    }
}
