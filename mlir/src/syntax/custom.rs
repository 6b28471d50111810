//! Ops in custom syntax, each read into the generic op that it stands for.

use graphfrost_base::{Error, Result, err};
use graphfrost_ir::{Attr, DType, Shape, Type};

use super::{Attribute, Block, MlirOp, MlirParser, Operand, ParsedAttr};
use crate::spelling::{CONTROL_TYPE, OPERAND_SEGMENTS};

/// The name of a wrapped op's results, which no text can spell.
const WRAPPED: &str = "wrapped";

impl<'s> MlirParser<'s> {
    pub(super) fn custom(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        let at = self.at;
        let name = match self.word("an op")? {
            "module" => "builtin.module",
            "func" | "builtin.func" => "func.func",
            "return" | "std.return" => "func.return",
            "call" | "std.call" => "func.call",
            "constant" | "std.constant" => "arith.constant",
            name => name,
        };
        op.name = name.to_owned();
        match name {
            "builtin.module" => self.module(op),
            "func.func" => self.function(op),
            "func.call" => self.call(op),
            "arith.constant" => self.constant(op),
            "func.return" | "tf_device.return" | "tf_executor.fetch" | "tf_executor.yield"
            | "mhlo.return" | "stablehlo.return" => self.terminator(op),
            "tf_device.replicate" => self.replicate(op),
            "tf_executor.graph" => self.body(op),
            "tf_executor.island" => self.island(op),
            "cf.br" | "cf.cond_br" | "br" | "cond_br" => Err(self.several_blocks()),
            _ => match name.strip_prefix("tf_executor.") {
                Some(kind) => self.control_flow(kind, op),
                None => self.short_form(op, at),
            },
        }
    }

    pub(super) fn unknown_syntax(&self, name: &str, at: usize) -> Error {
        let error = err!(Unsupported, "the custom syntax of {name} is not known");
        self.blame(at, error)
            .help(format!("write it as \"{name}\"(...), as --mlir-print-op-generic does"))
    }

    pub(super) fn visibility(&mut self) -> Option<&'static str> {
        ["public", "private", "nested"].into_iter().find(|word| self.eat_word(word))
    }

    /// A region, and then any attributes.
    fn body(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        op.regions.push(self.region(Vec::new())?);
        self.extend_dict(&mut op.attrs)
    }

    fn keyword_attrs(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        if self.eat_word("attributes") { self.extend_dict(&mut op.attrs) } else { Ok(()) }
    }

    fn module(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        if self.peek() == b'@' {
            op.attrs.imply("sym_name", ParsedAttr::Exact(Attr::string(self.symbol()?)));
        }
        self.keyword_attrs(op)?;
        op.regions.push(self.region(Vec::new())?);
        Ok(())
    }

    fn function(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        let visibility = self.visibility();
        let name = self.symbol()?;
        let dict =
            |parser: &mut Self| Ok(Attribute::from(ParsedAttr::Dict(parser.optional_dict()?)));
        self.expect("(")?;
        let params = self.list(")", |parser| {
            let (mut param, attrs) = (parser.param()?, dict(parser)?);
            param.loc = parser.optional_loc()?;
            Ok((param, attrs))
        })?;
        let results = if !self.eat("->") {
            Vec::new()
        } else if self.eat("(") {
            self.list(")", |parser| Ok((parser.value_type()?, dict(parser)?)))?
        } else {
            vec![(self.value_type()?, ParsedAttr::Dict(Default::default()).into())]
        };
        self.keyword_attrs(op)?;

        let (params, param_attrs): (Vec<_>, _) = params.into_iter().unzip();
        let (results, result_attrs) = results.into_iter().unzip();
        let inputs = params.iter().map(|param| param.ty.clone()).collect();
        op.attrs.imply("function_type", ParsedAttr::FunctionType(inputs, results));
        op.attrs.imply("arg_attrs", ParsedAttr::Array(param_attrs));
        op.attrs.imply("res_attrs", ParsedAttr::Array(result_attrs));
        op.attrs.imply("sym_name", ParsedAttr::Exact(Attr::string(name)));
        if let Some(visibility) = visibility {
            op.attrs.imply("sym_visibility", ParsedAttr::Exact(Attr::string(visibility)));
        }
        op.regions.push(if self.peek() == b'{' { self.region(params)? } else { None });
        Ok(())
    }

    fn call(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        op.attrs.imply("callee", ParsedAttr::Exact(Attr::func(&self.symbol()?)));
        self.expect("(")?;
        op.operands = self.list(")", Self::operand)?;
        self.extend_dict(&mut op.attrs)?;
        self.signature(op)
    }

    pub(super) fn constant(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        op.attrs = self.optional_dict()?;
        let value = self.attribute()?;
        let Some(Attr::Tensor(tensor)) = value.plain() else {
            let error = err!(Unsupported, "only a dense tensor can follow {}", op.name);
            return Err(self.blame(value.span.start, error).help("use the generic syntax"));
        };
        op.result_types.push(Type::of(tensor));
        op.attrs.imply("value", value.value);
        Ok(())
    }

    /// Operands up to the next op, whose results look the same until the `=` after them.
    fn operands(&mut self) -> Result<Vec<Operand<'s>>> {
        let before = (self.at, self.last_end);
        let operands =
            if self.peek() == b'%' { self.separated(Self::operand)? } else { Vec::new() };
        if self.peek() == b'=' || matches!(self.rest(), [b':', b'0'..=b'9', ..]) {
            (self.at, self.last_end) = before;
            return Ok(Vec::new());
        }
        Ok(operands)
    }

    fn terminator(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        op.attrs = self.optional_dict()?;
        op.operands = self.operands()?;
        if !op.operands.is_empty() {
            self.extend_dict(&mut op.attrs)?;
            self.expect(":")?;
            let types = self.separated(Self::value_type)?;
            self.state_types(op, types)?;
        }
        self.extend_dict(&mut op.attrs)
    }

    fn island(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        if self.eat("(") {
            op.operands = self.list(")", Self::operand)?;
        }
        if !self.eat_word("wraps") {
            return self.body(op);
        }
        let mut wrapped = self.nested(Self::op)?;
        let len = wrapped.result_types.len();
        wrapped.results = vec![(WRAPPED, len)];
        let operands = (0..len).map(|index| Operand { at: op.at, name: WRAPPED, index, ty: None });
        let end = MlirOp {
            name: "tf_executor.yield".into(),
            operands: operands.collect(),
            ..MlirOp::default()
        };
        op.regions.push(Some(Block { params: Vec::new(), ops: vec![wrapped, end] }));
        self.extend_dict(&mut op.attrs)
    }

    /// The `tf_executor` ops that stand for TensorFlow 1's conds and loops.
    fn control_flow(&mut self, kind: &str, op: &mut MlirOp<'s>) -> Result<()> {
        if kind == "NextIteration.Sink" {
            self.expect("[")?;
            op.operands.push(self.operand()?);
            self.expect("]")?;
        }
        op.operands.extend(self.operands()?);
        let mut outputs = if kind == "Switch" { 2 } else { 1 };
        match kind {
            "Enter" => self.frame(op)?,
            "_SwitchN" | "SwitchN" => {
                self.expect_word("of")?;
                outputs = self.decimal::<u32>()? as usize;
                self.charge(outputs.saturating_mul(size_of::<MlirOp>()))?;
                op.attrs.imply("num_outs", ParsedAttr::Exact(Attr::int(outputs as i64)));
                if self.eat("(") {
                    op.operands.extend(self.list(")", Self::operand)?);
                }
            }
            _ => {}
        }
        let control = Type::foreign(CONTROL_TYPE);
        if kind == "ControlTrigger" {
            op.result_types.push(control);
            return self.extend_dict(&mut op.attrs);
        }
        self.expect(":")?;
        if self.peek() == b'(' {
            op.result_types = self.function_type()?.1;
        } else if kind == "NextIteration.Sink" {
            self.value_type()?;
        } else {
            op.result_types = vec![self.value_type()?; outputs];
            op.result_types.extend(match kind {
                "Merge" => Some(Type::new(DType::INT32, Shape::scalar())),
                "NextIteration.Source" => Some(Type::foreign("!tf_executor.token")),
                _ => None,
            });
            op.result_types.push(control);
        }
        self.extend_dict(&mut op.attrs)
    }

    fn frame(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        self.expect_word("frame")?;
        op.attrs.imply("frame_name", ParsedAttr::Exact(Attr::string(self.string()?)));
        if self.eat_word("parallel_iterations") {
            op.attrs.imply("parallel_iterations", ParsedAttr::Exact(Attr::int(self.decimal()?)));
        }
        if self.eat_word("constant") {
            op.attrs.imply("is_constant", ParsedAttr::Exact(Attr::bool(true)));
        }
        Ok(())
    }

    /// `([%a, %b] as %replicated: type, %c as %packed: type) {n = 2 : i32} { ... }`.
    fn replicate(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        let mut inputs = Vec::new();
        if self.eat("(") {
            inputs = self.list(")", |parser| {
                let is_packed = !parser.eat("[");
                let operands = if is_packed {
                    vec![parser.operand()?]
                } else {
                    parser.list("]", Self::operand)?
                };
                parser.expect_word("as")?;
                Ok((is_packed, operands, parser.param()?))
            })?;
        }
        inputs.sort_by_key(|&(is_packed, ..)| is_packed);
        let (mut params, mut segments) = (Vec::new(), vec![0, 0]);
        for (is_packed, operands, param) in inputs {
            segments[usize::from(is_packed)] += operands.len() as i64;
            op.operands.extend(operands);
            params.push(param);
        }
        op.attrs = self.optional_dict()?;
        op.attrs.imply(OPERAND_SEGMENTS, ParsedAttr::Integers(segments));
        let replicas = op.attrs.0.iter().find(|(key, _)| key == "n");
        let replicas = replicas.and_then(|(_, n)| usize::try_from(n.plain()?.as_int()?).ok());
        let replicas = replicas.ok_or_else(|| self.expected("the attribute n before this"))?;
        let mut block = self.region(params)?.unwrap_or_default();
        if block.ops.last().is_none_or(|last| last.name != "tf_device.return") {
            block.ops.push(MlirOp { name: "tf_device.return".into(), ..MlirOp::default() });
        }
        for returned in block.ops.last().iter().flat_map(|last| &last.operands) {
            self.charge(replicas.saturating_mul(size_of::<MlirOp>()))?;
            op.result_types.extend(vec![returned.ty.clone().unwrap_or_default(); replicas]);
        }
        op.regions.push(Some(block));
        Ok(())
    }
}
