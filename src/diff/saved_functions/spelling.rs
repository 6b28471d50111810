//! The Python side of a trace as text: how its arguments and results nest, and the plain values
//! among them. Two traces are called alike if they are spelt alike.

use graphfrost_base::quoted;
use graphfrost_ir::{Shape, Tensor, Type};
use graphfrost_proto::tf::structured_value::Kind;
use graphfrost_proto::{Message, tf};

/// Spells structured values with `tensor` for each tensor, and keeps the types of those apart.
#[derive(Default)]
pub struct Speller {
    /// The types of the tensors met, in the order in which a function takes or returns them.
    pub tensors: Vec<Type>,
}

impl Speller {
    /// Recurses no deeper than prost decodes.
    pub fn spell(&mut self, value: Option<&tf::StructuredValue>) -> String {
        let Some(kind) = value.and_then(|value| value.kind.as_ref()) else { return "None".into() };
        let shape = |shape: Option<&tf::TensorShapeProto>| {
            shape.and_then(Shape::from_proto).unwrap_or_default()
        };
        match kind {
            Kind::NoneValue(_) => "None".into(),
            Kind::Float64Value(number) => format!("{number:?}"),
            Kind::Int64Value(number) => number.to_string(),
            Kind::StringValue(text) => format!("'{}'", text.escape_debug()),
            Kind::BoolValue(true) => "True".into(),
            Kind::BoolValue(false) => "False".into(),
            Kind::TensorShapeValue(proto) => format!("TensorShape({})", shape(Some(proto))),
            Kind::TensorDtypeValue(number) => Type::from_proto(*number).to_string(),
            // A spec's name is an inner name: Keras numbers it anew for each model that it builds.
            Kind::TensorSpecValue(tf::TensorSpecProto { dtype, shape: proto, .. })
            | Kind::BoundedTensorSpecValue(tf::BoundedTensorSpecProto {
                dtype,
                shape: proto,
                ..
            }) => {
                self.tensors.push(Type::from_proto(*dtype).with_shape(shape(proto.as_ref())));
                "tensor".into()
            }
            Kind::TypeSpecValue(spec) => {
                let mut inner = Self::default();
                let state = inner.spell(spec.type_state.as_deref());
                format!("{}{state}{}", spec.type_spec_class_name, inner.spell_tensors())
            }
            Kind::ListValue(list) => format!("[{}]", self.items(&list.values)),
            Kind::TupleValue(tuple) => format!("({})", self.items(&tuple.values)),
            Kind::DictValue(dict) => {
                format!(
                    "{{{}}}",
                    self.fields(dict.fields.iter().map(|(key, value)| (key, Some(value))))
                )
            }
            Kind::NamedTupleValue(tuple) => {
                let fields = tuple.values.iter().map(|pair| (&pair.key, pair.value.as_ref()));
                format!("{}({})", tuple.name, self.fields(fields))
            }
            Kind::TensorValue(proto) | Kind::NumpyValue(proto) => constant(proto),
        }
    }

    /// The types of the tensors so far, as a suffix.
    pub fn spell_tensors(&self) -> String {
        self.tensors.iter().map(|ty| format!(" {ty}")).collect()
    }

    fn items(&mut self, values: &[tf::StructuredValue]) -> String {
        Vec::from_iter(values.iter().map(|value| self.spell(Some(value)))).join(", ")
    }

    fn fields<'a>(
        &mut self,
        fields: impl Iterator<Item = (&'a String, Option<&'a tf::StructuredValue>)>,
    ) -> String {
        let spelt =
            fields.map(|(key, value)| format!("'{}': {}", key.escape_debug(), self.spell(value)));
        Vec::from_iter(spelt).join(", ")
    }
}

/// The names and defaults of a function's parameters, which decide the trace that a call gets.
pub fn parameters(spec: Option<&tf::FunctionSpec>) -> String {
    let arguments = spec.and_then(|spec| spec.fullargspec.as_ref()?.kind.as_ref());
    let Some(Kind::NamedTupleValue(arguments)) = arguments else { return String::new() };
    let mut speller = Speller::default();
    let parts = arguments.values.iter().filter(|pair| pair.key != "annotations");
    let parts = parts.map(|pair| (&pair.key, speller.spell(pair.value.as_ref())));
    // A method's first parameter is gone once it is loaded, and only older releases list it.
    let parts = parts
        .map(|(key, text)| (key, text.replacen("['self', ", "[", 1).replacen("['self']", "[]", 1)));
    let given = parts.filter(|(_, text)| !matches!(text.as_str(), "None" | "[]" | "()" | "{}"));
    given.map(|(key, text)| format!(", {key} {text}")).collect()
}

fn constant(proto: &tf::TensorProto) -> String {
    let encoded = proto.encode_to_vec();
    let ty = Tensor::decode(&encoded).map(|tensor| tensor.to_string()).unwrap_or_default();
    format!("{ty} {}", quoted(&encoded.escape_ascii().to_string()))
}
