//! The ops that own graphs.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::Node;

use super::schema::{self, Attribute, NodeProto, ValueInfo};
use super::writer::OnnxWriter;

impl OnnxWriter<'_> {
    pub(super) fn branch(&mut self, node: &Node) -> Result<()> {
        let attributes = vec![
            Attribute::graph("then_branch", self.region(&node.regions[0], None)?),
            Attribute::graph("else_branch", self.region(&node.regions[1], None)?),
        ];
        let condition = self.names(&node.operands)?;
        self.define("If", condition, attributes, &node.results);
        Ok(())
    }

    /// ONNX's loop also takes a limit, and hands its body the count and the condition.
    pub(super) fn repeat(&mut self, node: &Node) -> Result<()> {
        let mut body = self.region(&node.regions[0], None)?;
        body.input.splice(0..0, [self.scalar(DType::INT64)?, self.scalar(DType::BOOL)?]);
        let inputs = [vec![String::new()], self.names(&node.operands)?].concat();
        self.define("Loop", inputs, vec![Attribute::graph("body", body)], &node.results);
        Ok(())
    }

    /// A loop with a limit, whose body hands its condition on.
    pub(super) fn scan(&mut self, node: &Node) -> Result<()> {
        let mut body = self.region(&node.regions[0], None)?;
        let (before, after) = (self.scalar(DType::BOOL)?, self.scalar(DType::BOOL)?);
        body.node.push(NodeProto::new(
            "Identity",
            vec![before.name.clone()],
            vec![after.name.clone()],
        ));
        body.input.insert(1, before);
        body.output.insert(0, after);
        let mut inputs = self.names(&node.operands)?;
        inputs.insert(1, String::new());
        self.define("Loop", inputs, vec![Attribute::graph("body", body)], &node.results);
        Ok(())
    }

    fn scalar(&mut self, dtype: DType) -> Result<ValueInfo> {
        Ok(ValueInfo::new(self.new_name(), schema::data_type(dtype)?, Vec::new()))
    }
}
