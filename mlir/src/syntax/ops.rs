//! Ops in generic syntax, and the regions and blocks that hold them.

use graphfrost_base::{Error, Result, count, err};
use graphfrost_ir::Type;

use super::{Block, MlirOp, MlirParser, Operand, Param};

impl<'s> MlirParser<'s> {
    /// The top-level ops from where the last split ended up to offset `end`.
    pub fn split(&mut self, end: usize) -> Result<Vec<MlirOp<'s>>> {
        self.source = &self.whole[..end];
        self.aliases = Default::default();
        self.advance(0);
        let mut ops = Vec::new();
        while let Some(next) = self.rest().first() {
            match next {
                b'#' | b'!' => self.define_alias()?,
                _ if self.rest().starts_with(b"{-#") => {
                    let error =
                        err!(Unsupported, "resources in a file's metadata are not supported");
                    return Err(self.blame(self.at, error).help("write the tensors as dense<...>"));
                }
                _ => ops.push(self.op()?),
            }
        }
        Ok(ops)
    }

    pub(super) fn op(&mut self) -> Result<MlirOp<'s>> {
        let mut op = MlirOp { at: self.at, position: self.position(), ..MlirOp::default() };
        if self.peek() == b'%' {
            op.results = self.separated(|parser| {
                let name = parser.prefixed(b'%', "a result's name")?;
                Ok((name, if parser.eat(":") { parser.decimal()? } else { 1 }))
            })?;
            self.expect("=")?;
        }
        if self.peek() == b'"' { self.generic(&mut op) } else { self.custom(&mut op) }?;
        if self.rest().starts_with(b"loc") {
            op.loc = self.optional_loc()?;
        }
        Ok(op)
    }

    fn generic(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        op.name = self.utf8_string()?;
        self.expect("(")?;
        op.operands = self.list(")", Self::operand)?;
        if self.peek() == b'[' {
            return Err(self.several_blocks());
        }
        self.properties(op)?;
        if self.eat("(") {
            op.regions = self.list(")", |parser| parser.region(Vec::new()))?;
        }
        self.extend_dict(&mut op.attrs)?;
        self.signature(op)
    }

    /// `<{...}>`, if that comes next.
    pub(super) fn properties(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        if self.eat("<") {
            op.attrs = self.optional_dict()?;
            op.properties = op.attrs.0.iter().map(|(key, _)| key.clone()).collect();
            self.expect(">")?;
        }
        Ok(())
    }

    /// `: (operand types) -> result types`.
    pub(super) fn signature(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        self.expect(":")?;
        let (inputs, results) = self.function_type()?;
        op.result_types = results;
        self.state_types(op, inputs)
    }

    pub(super) fn state_types(&self, op: &mut MlirOp<'s>, types: Vec<Type>) -> Result<()> {
        if types.len() != op.operands.len() {
            let (operands, types) =
                (count(op.operands.len(), "operand"), count(types.len(), "type"));
            return Err(
                self.blame(op.at, err!(Damaged, "this op has {operands}, but {types} for them"))
            );
        }
        for (operand, ty) in op.operands.iter_mut().zip(types) {
            operand.ty = Some(ty);
        }
        Ok(())
    }

    pub(super) fn operand(&mut self) -> Result<Operand<'s>> {
        let at = self.at;
        let name = self.prefixed(b'%', "a value")?;
        Ok(Operand { at, name, index: if self.eat("#") { self.decimal()? } else { 0 }, ty: None })
    }

    /// `{ ... }`, whose block has `params` unless it has a label that lists its own.
    pub(super) fn region(&mut self, params: Vec<Param<'s>>) -> Result<Option<Block<'s>>> {
        self.expect("{")?;
        if params.is_empty() && self.eat("}") {
            return Ok(None);
        }
        let mut block = Block { params, ops: Vec::new() };
        if self.peek() == b'^' {
            self.prefixed(b'^', "a block's name")?;
            if self.eat("(") {
                block.params = self.list(")", |parser| {
                    let param = parser.param()?;
                    Ok(Param { loc: parser.optional_loc()?, ..param })
                })?;
            }
            self.expect(":")?;
        }
        while !self.eat("}") {
            if self.peek() == b'^' {
                return Err(self.several_blocks());
            }
            block.ops.push(self.nested(Self::op)?);
        }
        Ok(Some(block))
    }

    /// `%name: type`, or only the type in a function's declaration.
    pub(super) fn param(&mut self) -> Result<Param<'s>> {
        let (at, position, mut name) = (self.at, self.position(), "");
        if self.peek() == b'%' {
            name = self.prefixed(b'%', "an argument's name")?;
            self.expect(":")?;
        }
        Ok(Param { at, position, name, ty: self.value_type()?, loc: Default::default() })
    }

    pub(super) fn several_blocks(&self) -> Error {
        let error = err!(Unsupported, "expected each function and region to have 1 block");
        self.blame(self.at, error).help("write branches and loops as tf.If and tf.While")
    }
}
