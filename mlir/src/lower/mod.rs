//! From the tree of generic ops to a module.

mod executor;
mod function;
mod node;
mod scope;

use graphfrost_base::{HashSet, Result, err, escaped, quoted};
use graphfrost_ir::stored::Gradient;
use graphfrost_ir::{Attr, GlobalTensor, Initial, Island, Module, Name, key};
use graphfrost_proto::Message;
use graphfrost_proto::tf::{self, VersionDef};

use crate::print::{put_name, put_string};
use crate::spelling::{COMPUTED_BY, GRADIENT, GRAPH, SEMANTICS, VERSIONS};
use crate::syntax::{Attribute, Dict, MlirOp, MlirParser, ParsedAttr, Ty};

/// What lowering any part of a module needs.
struct Lowering<'p, 's> {
    parser: &'p MlirParser<'s>,
    symbols: HashSet<Name>,
}

/// The module that a file's top-level `ops` are, or are in.
pub fn module<'s>(parser: &MlirParser<'s>, mut ops: Vec<MlirOp<'s>>) -> Result<Module> {
    let mut lowering = Lowering { parser, symbols: HashSet::default() };
    let mut module = Module::default();
    if let [only] = &mut ops[..]
        && matches!(only.name.as_str(), "builtin.module" | "module")
    {
        lowering.module_attrs(only, &mut module)?;
        ops = only.regions.pop().flatten().unwrap_or_default().ops;
    }
    let names = ops.iter_mut().map(|op| lowering.declare(op)).collect::<Result<Vec<_>>>()?;
    let mut globals = Vec::new();
    for (mut op, name) in ops.into_iter().zip(names) {
        let at = op.at;
        let lowered = if op.name == "ml_program.global" {
            lowering.program_global(op, name).map(|global| globals.push(global))
        } else {
            lowering.item(&mut op, name, &mut module)
        };
        lowered.map_err(|error| parser.blame(at, error))?;
    }
    module.attrs = module.attrs.as_slice().iter().cloned().chain(globals).collect();
    module.graph = module.graph.or(module.find("main"));
    Ok(module)
}

impl<'s> Lowering<'_, 's> {
    fn module_attrs(&self, op: &mut MlirOp<'s>, module: &mut Module) -> Result<()> {
        module.is_saved_model = op.attrs.take(SEMANTICS).is_some();
        if let Some(attribute) = op.attrs.take(VERSIONS) {
            let malformed = || self.parser.blame(op.at, err!(Invalid, "{VERSIONS} is malformed"));
            module.versions = Some(versions(attribute).ok_or_else(malformed)?);
        }
        module.attrs = self.attrs(std::mem::take(&mut op.attrs), |key| (key, false))?;
        Ok(())
    }

    /// Takes the name of the symbol that `op` defines, if it defines one.
    fn declare(&mut self, op: &mut MlirOp<'s>) -> Result<Option<Name>> {
        let Some(name) = take_string(&mut op.attrs, "sym_name").map(Name::from) else {
            return Ok(None);
        };
        if !self.symbols.insert(name.clone()) {
            let error = err!(Invalid, "redefinition of the symbol {}", quoted(&name));
            return Err(self.parser.blame(op.at, error));
        }
        Ok(Some(name))
    }

    /// The attribute of the module that holds an `ml_program.global`.
    fn program_global(&self, mut op: MlirOp<'s>, name: Option<Name>) -> Result<(Name, Attr)> {
        let has_type = op.attrs.0.iter().any(|(key, _)| key == "type");
        let name = match name {
            Some(name) if has_type => name,
            _ => return Err(err!(Invalid, "{} needs the attributes sym_name and type", op.name)),
        };
        op.attrs.0.push(("sym_name".into(), ParsedAttr::Exact(Attr::string(&name)).into()));
        op.attrs.0.sort_by(|(a, _), (b, _)| a.cmp(b));
        let mut text = String::new();
        for (key, attribute) in &op.attrs.0 {
            text.push_str(if text.is_empty() { "{" } else { ", " });
            put_name(&mut text, key);
            if attribute.span.is_empty()
                && let Some(implied) = attribute.plain()
            {
                text.push_str(" = ");
                put_string(&mut text, implied.as_bytes().unwrap_or_default());
            } else if !attribute.span.is_empty() {
                text.extend([" = ", &self.parser.spelling(attribute.span.clone())?]);
            }
        }
        text.push('}');
        Ok((format!("{}{name}", key::PROGRAM_GLOBAL_PREFIX).into(), Attr::Foreign(text.into())))
    }

    fn item(&self, op: &mut MlirOp<'s>, name: Option<Name>, module: &mut Module) -> Result<()> {
        let kind = op.name.clone();
        let missing = |key| err!(Invalid, "{} needs the attribute {key}", escaped(&kind));
        let name = name.ok_or_else(|| missing("sym_name"));
        if kind.starts_with("tf_saved_model.") && !module.is_saved_model {
            return Err(err!(Invalid, "{} needs a module marked {SEMANTICS}", escaped(&kind)));
        }
        match kind.as_str() {
            "func.func" | "func" | "builtin.func" => {
                let (name, is_graph) = (name?, op.attrs.take(GRAPH).is_some());
                let gradient = op.attrs.take(GRADIENT);
                let gradient = gradient.as_ref().and_then(|gradient| gradient.plain()?.as_func());
                module
                    .stored
                    .gradients
                    .extend(gradient.map(|gradient| gradient_def(&name, gradient)));
                let (func, islands) = self.function(op, name)?;
                let id = module.add_function(func);
                let islands = islands.into_iter();
                module.islands.extend(islands.map(|(ops, copies)| Island {
                    func: id,
                    ops,
                    copies,
                }));
                if is_graph && module.graph.is_none() {
                    module.graph = Some(id);
                }
            }
            "tf_saved_model.global_tensor" => {
                let global = global_tensor(&mut op.attrs)?.ok_or_else(|| missing("type"))?;
                module.globals.insert(name?, global);
            }
            "tf_saved_model.asset" => {
                let file =
                    take_string(&mut op.attrs, "filename").ok_or_else(|| missing("filename"))?;
                module.assets.insert(name?, file);
            }
            "tf_saved_model.session_initializer" => {
                if !module.initializers.is_empty() {
                    return Err(err!(
                        Invalid,
                        "there must be no more than one session_initializer op"
                    ));
                }
                let listed = op.attrs.take("initializers").or_else(|| op.attrs.take("initializer"));
                let listed = listed.map(|listed| listed.to_attr()).transpose()?.flatten();
                let names = listed.ok_or_else(|| missing("initializers"))?.function_names();
                module.initializers = names.into_iter().map(Name::from).collect();
            }
            "module_terminator" => {}
            _ => {
                return Err(err!(
                    Unsupported,
                    "{} cannot stand directly in a module",
                    escaped(&kind)
                )
                .help("a file holds one module, and ops go inside its functions"));
            }
        }
        Ok(())
    }
}

fn take_string(dict: &mut Dict, key: &str) -> Option<String> {
    Some(dict.take(key)?.plain()?.as_str()?.to_owned())
}

fn gradient_def(function: &str, gradient: &str) -> Gradient {
    let def = tf::GradientDef { function_name: function.into(), gradient_func: gradient.into() };
    let library = tf::FunctionDefLibrary { gradient: vec![def], ..Default::default() };
    Gradient { field: library.encode_to_vec(), functions: vec![function.into(), gradient.into()] }
}

fn versions(attribute: Attribute) -> Option<VersionDef> {
    let ParsedAttr::Dict(mut dict) = attribute.value else { return None };
    let number = |attribute: &Attribute| i32::try_from(attribute.plain()?.as_int()?).ok();
    let mut field = |key| dict.take(key).as_ref().map_or(Some(0), number);
    let (producer, min_consumer) = (field("producer")?, field("min_consumer")?);
    let bad_consumers = match dict.take("bad_consumers") {
        Some(list) => list.items()?.iter().map(number).collect::<Option<_>>()?,
        None => Vec::new(),
    };
    Some(VersionDef { producer, min_consumer, bad_consumers })
}

/// `None` if there is no type.
fn global_tensor(attrs: &mut Dict) -> Result<Option<GlobalTensor>> {
    let Some(ParsedAttr::Type(Ty::Tensor(ty))) =
        attrs.take("type").map(|attribute| attribute.value)
    else {
        return Ok(None);
    };
    let mut take = |key| attrs.take(key).map(|attribute| attribute.to_attr()).transpose();
    let computed_by = take(COMPUTED_BY)?.flatten();
    let value = match take("value")? {
        Some(Some(Attr::Tensor(tensor))) => Some(Initial::Tensor(tensor)),
        Some(_) => return Err(err!(Unsupported, "a global tensor's value must be a dense tensor")),
        None => {
            computed_by.as_ref().and_then(Attr::as_func).map(|name| Initial::Computed(name.into()))
        }
    };
    let exported_names = take(key::EXPORTED_NAMES)?.flatten().and_then(|names| names.as_strings());
    Ok(Some(GlobalTensor {
        ty,
        value,
        is_mutable: take("is_mutable")?.is_some(),
        exported_names: exported_names.unwrap_or_default(),
    }))
}
