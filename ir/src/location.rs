//! Where a node came from, apart from its name.

use std::fmt;

use graphfrost_base::escaped;

use crate::Name;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// The place in the MLIR text that the node was parsed from.
    pub text: Option<Frame>,
    /// The Python stack that made the node, innermost frame first.
    pub stack: Vec<Frame>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    pub file: Name,
    pub line: u32,
    pub column: u32,
    pub function: Name,
}

impl Location {
    /// The innermost frame outside TensorFlow and Keras, or failing that the innermost.
    pub fn user_frame(&self) -> Option<&Frame> {
        self.stack.iter().find(|frame| !frame.is_framework()).or(self.stack.first())
    }
}

impl Frame {
    fn is_framework(&self) -> bool {
        let file = self.file.replace("\\", "/");
        ["tensorflow/python/", "keras/src/", "-packages/keras/", "-packages/tensorflow"]
            .iter()
            .any(|part| file.contains(part))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", escaped(&self.file), self.line)?;
        if self.function.is_empty() {
            Ok(())
        } else {
            write!(f, ", in {}", escaped(&self.function))
        }
    }
}
