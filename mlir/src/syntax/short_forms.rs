//! The custom syntax of dialects whose ops are only carried along: the elementwise ops of `tfl`,
//! `stablehlo`, `mhlo` and `chlo`, and the globals of `ml_program`.

use graphfrost_base::Result;
use graphfrost_ir::{Attr, DType};

use super::{MlirOp, MlirParser, ParsedAttr};
use crate::spelling::{GLOBAL, starts_identifier};

impl<'s> MlirParser<'s> {
    /// Reads the rest of an op whose name is at `at`.
    pub(super) fn short_form(&mut self, op: &mut MlirOp<'s>, at: usize) -> Result<()> {
        let name = op.name.clone();
        match name.split_once('.').unwrap_or_default() {
            ("ml_program", "global") => self.global(op),
            ("ml_program", "global_load" | "global_load_const" | "global_store") => {
                self.global_access(op)
            }
            ("stablehlo" | "mhlo" | "chlo", "constant") => self.constant(op),
            (dialect @ ("stablehlo" | "mhlo"), "compare") => self.comparison(dialect, op),
            ("tfl" | "stablehlo" | "mhlo" | "chlo", _) if self.eat("(") => {
                op.operands = self.list(")", Self::operand)?;
                self.attrs_and_types(op, at)
            }
            ("tfl" | "stablehlo" | "mhlo" | "chlo", _) if self.peek() == b'%' => {
                op.operands.push(self.operand()?);
                while self.eat(",") {
                    if self.peek() != b'%' {
                        return Err(self.unknown_syntax(&name, at));
                    }
                    op.operands.push(self.operand()?);
                }
                self.attrs_and_types(op, at)
            }
            _ => Err(self.unknown_syntax(&name, at)),
        }
    }

    /// `<{...}> {...} :`, and then `T`, `(A, B) -> R` or `A, B -> R`.
    fn attrs_and_types(&mut self, op: &mut MlirOp<'s>, at: usize) -> Result<()> {
        self.properties(op)?;
        self.extend_dict(&mut op.attrs)?;
        if !self.eat(":") {
            return Err(self.unknown_syntax(&op.name, at));
        }
        if self.peek() == b'(' {
            let (inputs, results) = self.function_type()?;
            op.result_types = results;
            return self.state_types(op, inputs);
        }
        let types = self.separated(Self::value_type)?;
        if self.eat("->") {
            op.result_types.push(self.value_type()?);
            return self.state_types(op, types);
        }
        let (_, kind) = op.name.split_once('.').unwrap_or_default();
        let (inputs, result) = match (kind, &types[..]) {
            ("select", [predicate, ty]) => (vec![predicate.clone(), ty.clone(), ty.clone()], ty),
            ("complex", [ty]) => {
                let mut part = ty.clone();
                part.dtype = ty.dtype.map(DType::component);
                (vec![part; 2], ty)
            }
            (_, [ty]) => (vec![ty.clone(); op.operands.len()], ty),
            _ => return Err(self.unknown_syntax(&op.name, at)),
        };
        op.result_types.push(result.clone());
        self.state_types(op, inputs)
    }

    /// `LT, %a, %b, FLOAT : (T, T) -> R`, where `FLOAT` may be left out.
    fn comparison(&mut self, dialect: &str, op: &mut MlirOp<'s>) -> Result<()> {
        let named = |kind: &str, case: &str| {
            ParsedAttr::Exact(Attr::Foreign(format!("#{dialect}<{kind} {case}>").into()))
        };
        let direction = self.word("a comparison, such as LT")?;
        op.attrs.imply("comparison_direction", named("comparison_direction", direction));
        while self.eat(",") {
            if starts_identifier(self.peek()) {
                op.attrs.imply("compare_type", named("comparison_type", self.word("a type")?));
                break;
            }
            op.operands.push(self.operand()?);
        }
        self.extend_dict(&mut op.attrs)?;
        self.signature(op)
    }

    /// `private mutable @name(value) : type`, where only the name and the type are needed.
    fn global(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        let visibility = self.visibility().unwrap_or("public");
        op.attrs.imply("sym_visibility", ParsedAttr::Exact(Attr::string(visibility)));
        if self.eat_word("mutable") {
            op.attrs.imply("is_mutable", ParsedAttr::Unit);
        }
        op.attrs.imply("sym_name", ParsedAttr::Exact(Attr::string(self.symbol()?)));
        if self.eat("(") {
            op.attrs.0.push(("value".into(), self.attribute()?));
            self.expect(")")?;
        }
        self.expect(":")?;
        op.attrs.0.push(("type".into(), self.attribute()?));
        self.extend_dict(&mut op.attrs)
    }

    /// `@name : type` for a load, and `@name = %value : type` for a store.
    fn global_access(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        op.attrs.imply(GLOBAL, ParsedAttr::Exact(Attr::func(&self.symbol()?)));
        if op.name == "ml_program.global_store" {
            self.expect("=")?;
            op.operands.push(self.operand()?);
        }
        self.extend_dict(&mut op.attrs)?;
        self.expect(":")?;
        let ty = self.value_type()?;
        match op.operands.first_mut() {
            Some(stored) => stored.ty = Some(ty),
            None => op.result_types.push(ty),
        }
        self.extend_dict(&mut op.attrs)
    }
}
