//! Tensors: as `dense<...>` where MLIR can hold them, and otherwise as a `TensorProto` in a string.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Payload, Tensor, Type};
use graphfrost_proto::text::{self, Root};

use super::MlirPrinter;
use super::tokens::{put_element, put_hex, put_type};
use crate::spelling::{self, TENSOR_PREFIX};

/// A tensor of more elements is written in hexadecimal, or elided. It is MLIR's own threshold.
const LISTED_ELEMENTS: u64 = 100;

impl MlirPrinter<'_> {
    pub(super) fn tensor(&mut self, tensor: &Tensor) -> Result<()> {
        let dtype = tensor.dtype();
        let is_large = tensor.len() > LISTED_ELEMENTS && !tensor.is_splat();
        let is_builtin = spelling::element(dtype).is_some_and(|name| !name.starts_with('!'));
        if is_large && self.options.elide_tensors {
            self.text.push_str("dense_resource<__elided__");
        } else if !is_builtin && dtype != DType::STRING || is_large && is_mostly_repeats(tensor)? {
            self.tensor_proto(tensor)?;
        } else {
            self.text.push_str("dense<");
            self.elements(tensor, is_large)?;
        }
        self.text.push_str("> : ");
        put_type(&mut self.text, &Type::of(tensor));
        Ok(())
    }

    fn elements(&mut self, tensor: &Tensor, is_large: bool) -> Result<()> {
        let (dtype, dims) = (tensor.dtype(), tensor.dims());
        match (tensor.splat_element(), dtype.width()) {
            _ if tensor.is_empty() => Ok(()),
            (Some(element), _) => self.rows(dtype, &[], &mut [element].into_iter()),
            (_, Some(_)) if tensor.len() == 1 => {
                self.rows(dtype, &[], &mut [&*tensor.bytes()?].into_iter())
            }
            (_, None) => self.rows(dtype, dims, &mut tensor.strings()?.iter().map(Vec::as_slice)),
            // Releases of MLIR differ on how a bool is stored.
            (_, Some(width)) if !is_large || dtype == DType::BOOL => {
                self.rows(dtype, dims, &mut tensor.bytes()?.chunks_exact(width))
            }
            _ => {
                self.text.push_str("\"0x");
                tensor.for_each_chunk(|chunk| {
                    put_hex(&mut self.text, chunk);
                    self.flush_if_full()
                })?;
                self.text.push('"');
                Ok(())
            }
        }
    }

    fn rows(
        &mut self,
        dtype: DType,
        dims: &[i64],
        elements: &mut dyn Iterator<Item = &[u8]>,
    ) -> Result<()> {
        let Some((&size, inner)) = dims.split_first() else {
            if let Some(raw) = elements.next() {
                put_element(&mut self.text, dtype, raw);
            }
            return self.flush_if_full();
        };
        self.text.push('[');
        self.separated(0..size, |printer, _| printer.rows(dtype, inner, elements))?;
        self.text.push(']');
        Ok(())
    }

    fn tensor_proto(&mut self, tensor: &Tensor) -> Result<()> {
        let (mut proto, mut mangled) = (Vec::new(), Vec::from(TENSOR_PREFIX));
        tensor.encode(&mut proto)?;
        text::print(&proto, Root::TensorProto, &mut mangled)?;
        self.text.push_str("#tf_type<tensor_proto : \"0x");
        put_hex(&mut self.text, &mangled);
        self.text.push('"');
        Ok(())
    }
}

/// Whether a few stored elements stand for a great many, which `dense` would have to write out.
fn is_mostly_repeats(tensor: &Tensor) -> Result<bool> {
    let mut head = Vec::new();
    Ok(tensor.encode_head(&mut head)? == Payload::Written && (head.len() as u64) < tensor.len())
}
