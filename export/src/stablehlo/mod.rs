//! The portable graph as a module of plain StableHLO text, with static shapes.

mod compound;
mod indexing;
mod lower;
mod profile;
mod syntax;
mod writer;

use graphfrost_base::{Result, err, escaped, quoted};
use graphfrost_ir::DType;
use graphfrost_portable::{Gaps, Graph, Origin, Value};
use syntax::{joined, string};
use writer::{Writer, put_dense};

use crate::Rope;

pub use profile::PROFILE;

/// Refuses a graph with an input whose sizes are not all known, and says what would fix them.
pub fn check_inputs(graph: &Graph) -> Result<()> {
    let inputs = graph.inputs.iter().zip(&graph.body.params);
    let open = Vec::from_iter(inputs.filter(|&(_, &param)| graph.ty(param).dims().is_none()));
    let Some((first, _)) = open.first() else { return Ok(()) };
    let flags = open.iter().map(|&(input, &param)| {
        let sizes = graph.ty(param).sizes.iter().map(|size| size.known().unwrap_or(1).to_string());
        format!("--input-shape {}={}", escaped(&input.name), Vec::from_iter(sizes).join(","))
    });
    Err(err!(
        Unsupported,
        "StableHLO needs every size, and the input {} has one that is not known",
        quoted(&first.name)
    )
    .help(format!("give the sizes, as in {}", Vec::from_iter(flags).join(" "))))
}

/// Names each node at which a size first depends on values.
fn check_sizes(graph: &Graph) -> Result<()> {
    let (mut gaps, is_open) = (Gaps::default(), |&value: &Value| graph.ty(value).dims().is_none());
    let mut gap = |what: &str, origin: &Origin| {
        gaps.add(
            format!("{}: {what}, and StableHLO needs every size", escaped(&origin.op)),
            &origin.name,
        );
    };
    let nodes = graph.all_nodes();
    for node in &nodes {
        let mut made = node.regions.iter().flat_map(|region| &region.params).chain(&node.results);
        if made.any(is_open) && !node.operands.iter().any(is_open) {
            gap("the size of its result depends on values", &node.origin);
        }
    }
    gaps.check()
}

fn check_dtypes(graph: &Graph) -> Result<()> {
    let mut ends = graph.body.params.iter().chain(&graph.body.results);
    if ends.any(|&value| graph.dtype(value) == DType::STRING) {
        return Err(err!(
            Unsupported,
            "an input or an output holds strings, which StableHLO lacks"
        ));
    }
    Ok(())
}

/// The graph must [fit](Graph::fit) the [`PROFILE`]. Its state stays in the module, as globals that
/// `main` loads and stores.
pub fn encode(graph: &Graph) -> Result<Rope> {
    check_sizes(graph)?;
    check_dtypes(graph)?;
    let (mut text, mut writer) =
        (Rope::from(b"module @graphfrost {\n".to_vec()), Writer::new(graph));
    let (mut arguments, mut stores) = (Vec::new(), Vec::new());
    for (input, &param) in graph.inputs.iter().zip(&graph.body.params) {
        let ty = writer.ty(param);
        writer.locate(&graph.producer(param).origin);
        let value = if let Some(state) = &input.state {
            let symbol = format!("@{}", string(&format!("state/{}", input.name)));
            text.bytes().extend(format!("  ml_program.global private mutable {symbol}(").bytes());
            put_dense(&mut text, &state.first)?;
            text.bytes().extend(format!(") : {ty}\n").bytes());
            let load = format!("ml_program.global_load {symbol} : {ty}");
            stores.push((symbol, state.next));
            writer.assign(&load, ty)
        } else {
            let value = writer.fresh(ty);
            arguments.push(format!("{}: {} loc({})", value.name, value.ty, string(&input.name)));
            value
        };
        writer.bind(param, value);
    }
    writer.nodes(&graph.body)?;
    let results = writer.values(&graph.body.results)?;
    writer.locate(&Origin { name: "main".into(), ..Origin::default() });
    for (symbol, next) in &stores {
        let next = &results[*next];
        writer.line(&format!("ml_program.global_store {symbol} = {} : {}", next.name, next.ty));
    }
    let given = results
        .into_iter()
        .enumerate()
        .filter(|(index, _)| stores.iter().all(|(_, next)| next != index));
    let given = Vec::from_iter(given.map(|(_, result)| result));
    writer.finish("func.return", &given);

    let (arguments, types) = (joined(arguments), joined(given.iter().map(|result| &result.ty)));
    text.bytes().extend(format!("  func.func public @main({arguments}) -> ({types}) {{\n").bytes());
    text.append(writer.constants);
    text.bytes().extend(writer.body.bytes().chain(*b"  }\n}\n"));
    for (index, location) in writer.locations.iter().enumerate() {
        text.bytes().extend(format!("#loc{index} = loc({location})\n").bytes());
    }
    Ok(text)
}
