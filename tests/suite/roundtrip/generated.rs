//! Seeded properties of generated models. The field numbers are spelled out, so that a wrong
//! constant in the product cannot agree with itself.

use fastrand::Rng;
use graphfrost_import::ContainerKind;
use graphfrost_proto::text;

use super::message::Message;
use super::{as_message, open, through_ir};

const SEEDS: u64 = 120;
const FLOAT: u64 = 1;

/// Zeros, infinities, the plain NaN, the extremes, and numbers that print long.
const ODD_FLOATS: [u32; 9] =
    [0, 1 << 31, 0x7f80_0000, 0xff80_0000, 0x7fc0_0000, 1, 0x7f7f_ffff, 0x3dcc_cccd, 0x3f80_0001];
const NAN_WITH_PAYLOAD: u32 = 0xffa0_1234;

struct GraphGenerator {
    rng: Rng,
    /// Whether to stay within what text can hold.
    for_text: bool,
    functions: Vec<String>,
}

/// A node that later ones may use, and the ways to spell its outputs.
struct Producer {
    name: String,
    outputs: Vec<String>,
}

fn new() -> Message {
    Message::default()
}

fn attr(key: &str, value: Message) -> Message {
    new().bytes(1, key).single(2, value)
}

fn shape(size: u64) -> Message {
    new().elements(2, [new().varint(1, size)])
}

impl GraphGenerator {
    fn some<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self, usize) -> T) -> Vec<T> {
        (0..self.rng.usize(..=most)).map(|index| make(self, index)).collect()
    }

    fn float(&mut self) -> u32 {
        if !self.for_text && self.rng.u8(..8) == 0 {
            NAN_WITH_PAYLOAD
        } else {
            self.rng.choice(ODD_FLOATS).unwrap()
        }
    }

    fn floats(&mut self, count: u64) -> Vec<u8> {
        (0..count).flat_map(|_| self.float().to_le_bytes()).collect()
    }

    fn tensor(&mut self) -> Message {
        // The largest is one that stays in the file.
        let (len, field) = self.rng.choice([(1, 5), (3, 5), (3, 4), (3, 4), (1200, 4)]).unwrap();
        new().varint(1, FLOAT).single(2, shape(len)).bytes(field, self.floats(len))
    }

    fn value(&mut self) -> Message {
        match self.rng.u8(..9) {
            0 => new().single(1, new().bytes(2, "a").bytes(2, "").bytes(4, self.floats(2))),
            1 => new().bytes(2, self.some(9, |it, _| it.rng.u8(..))),
            2 => new().varint(3, self.rng.u64(..) >> self.rng.u32(..64)),
            3 => new().fixed32(4, self.float()),
            4 => new().varint(5, 0),
            5 => new().single(7, shape(u64::MAX)),
            6 => new().single(8, self.tensor()),
            7 => new().single(10, new().bytes(1, "f0").elements(2, [attr("k", self.value())])),
            _ => new(),
        }
    }

    fn attrs(&mut self) -> Vec<Message> {
        self.some(3, |it, index| attr(&format!("_k{index}"), it.value()))
    }

    /// An op, the attributes that it needs, and its outputs in a function and in a graph.
    fn op(&mut self) -> (String, Vec<Message>, [&'static [&'static str]; 2]) {
        let count = |key, value| vec![attr(key, value), attr("T", new().varint(6, FLOAT))];
        match self.rng.u8(..5) {
            0 => ("Unique".into(), vec![], [&[":y:0", ":idx:0", ":idx"], &["", ":0", ":1"]]),
            1 => (
                "Unpack".into(),
                count("num", new().varint(3, 3)),
                [&[":output:2", ":output"], &["", ":2"]],
            ),
            2 => (
                "Unpack".into(),
                count("num", new().bytes(9, "N")),
                [&[":output:7", ":output"], &[":7"]],
            ),
            3 if !self.functions.is_empty() => (
                self.rng.choice(&self.functions).unwrap().clone(),
                vec![],
                [&[":r0:0", ":r1"], &["", ":1"]],
            ),
            _ => ("Unheard".into(), vec![], [&[":b:0", ":a:3", ":a"], &["", ":0", ":4000000000"]]),
        }
    }

    fn input(&mut self, sources: &[Producer]) -> String {
        let source = self.rng.choice(sources).unwrap();
        format!("{}{}", source.name, self.rng.choice(&source.outputs).unwrap())
    }

    /// Adds the nodes to `sources`, which starts with a function's parameters.
    fn nodes(&mut self, sources: &mut Vec<Producer>) -> Vec<Message> {
        let in_graph = usize::from(sources.is_empty());
        let ops: Vec<_> = (0..self.rng.usize(1..8)).map(|_| self.op()).collect();
        sources.extend(ops.iter().enumerate().map(|(index, (_, _, outputs))| Producer {
            name: format!("_scope/n{index}"),
            outputs: outputs[in_graph].iter().map(|&output| output.to_owned()).collect(),
        }));
        let node = |(index, (op, mut attrs, _)): (usize, (String, Vec<Message>, _))| {
            let inputs = self.some(3, |it, _| it.input(sources));
            let controls =
                self.some(2, |it, _| format!("^{}", it.rng.choice(&sources[..]).unwrap().name));
            let devices = self.some(1, |_, _| "/cpu:0".to_owned());
            attrs.extend(self.attrs());
            let node = new().bytes(1, format!("_scope/n{index}")).bytes(2, op).strings(3, &inputs);
            let node =
                node.strings(3, &controls).strings(4, &devices).entries(5, attrs, &mut self.rng);
            if self.rng.bool() {
                node
            } else {
                node.single(6, new().bytes(1, "old")).single(7, new().varint(1, 3))
            }
        };
        ops.into_iter().enumerate().map(node).collect()
    }

    fn signature(&mut self, name: &str, control_outputs: &[String]) -> Message {
        let mut args = |names: [&str; 2]| {
            names.map(|name| match self.rng.u8(..3) {
                0 => new().bytes(1, name).varint(3, FLOAT),
                1 => new().bytes(1, name).bytes(4, "T"),
                _ => new()
                    .bytes(1, name)
                    .varint(3, 20)
                    .elements(7, [new().varint(1, FLOAT).single(2, shape(2))]),
            })
        };
        let signature =
            new().bytes(1, name).elements(2, args(["a", "B"])).elements(3, args(["r0", "r1"]));
        let signature = signature.elements(4, [new().bytes(1, "T").bytes(2, "type")]);
        let signature =
            if self.rng.bool() { signature.varint(17, 1) } else { signature.varint(18, 1) };
        signature.strings(20, control_outputs)
    }

    fn function(&mut self, name: &str) -> Message {
        let param =
            |name: &str| Producer { name: name.into(), outputs: vec!["".into(), ":0".into()] };
        let mut sources = vec![param("a"), param("B")];
        let nodes = self.nodes(&mut sources);
        let control_outputs = self.some(3, |_, index| format!("c{index}"));
        let ret = ["r0", "r1"].map(|output| new().bytes(1, output).bytes(2, self.input(&sources)));
        let control_ret = control_outputs.iter().map(|output| {
            new().bytes(1, output).bytes(2, &self.rng.choice(&sources[2..]).unwrap().name)
        });
        let control_ret = control_ret.collect();
        let arg_attrs = self.some(2, |it, index| {
            new().varint(1, index as u64).single(2, new().entries(1, it.attrs(), &mut it.rng))
        });
        let unique_ids =
            self.some(2, |it, index| new().varint(1, index as u64).varint(2, it.rng.u64(..2)));
        let function = new().single(1, self.signature(name, &control_outputs)).elements(3, nodes);
        let maps = [
            (4, ret.to_vec()),
            (5, self.attrs()),
            (6, control_ret),
            (7, arg_attrs),
            (8, unique_ids),
        ];
        maps.into_iter()
            .fold(function, |function, (number, map)| function.entries(number, map, &mut self.rng))
    }

    fn graph(&mut self) -> Message {
        self.functions = self.some(3, |_, index| format!("f{index}"));
        let functions: Vec<_> =
            self.functions.clone().iter().map(|name| self.function(name)).collect();
        let gradients = self.some(1, |_, _| new().bytes(1, "f0").bytes(2, "f1"));
        let graph = new().elements(1, self.nodes(&mut Vec::new()));
        let graph = graph.single(2, new().elements(1, functions).elements(2, gradients));
        let versions = new().varint(1, 27).varint(2, 12);
        if self.rng.bool() {
            graph
        } else {
            graph.varint(3, 5).single(4, versions).single(5, new().bytes(1, "a.py"))
        }
    }

    fn meta_graph(&mut self) -> Message {
        let signatures =
            self.some(2, |_, index| attr(&format!("s{index}"), new().bytes(3, "predict")));
        let meta = new().single(1, new().bytes(4, "serve").bytes(5, "2.0")).single(2, self.graph());
        meta.single(3, new().bytes(3, "restore")).entries(5, signatures, &mut self.rng)
    }
}

fn models(for_text: bool) -> impl Iterator<Item = (u64, Message, ContainerKind, Rng)> {
    (0..SEEDS).map(move |seed| {
        let mut it = GraphGenerator { rng: Rng::with_seed(seed), for_text, functions: Vec::new() };
        let (model, kind) = match seed % 3 {
            0 => (it.graph(), ContainerKind::GraphDef),
            1 => (it.meta_graph(), ContainerKind::MetaGraph),
            _ => (
                new().varint(1, 1).elements(2, [it.meta_graph(), it.meta_graph()]),
                ContainerKind::SavedModel,
            ),
        };
        (seed, model, kind, it.rng)
    })
}

#[test]
fn a_standard_encoding_comes_back_byte_for_byte_with_its_unknown_fields() {
    for (seed, mut model, kind, mut rng) in models(false) {
        model.add_unknown_fields(&mut rng);
        let wire = model.encode();
        assert_eq!(open(wire.clone()).unwrap().kind(), kind, "seed {seed}");
        assert!(through_ir(wire.clone()).unwrap() == wire, "seed {seed}");
    }
}

#[test]
fn an_odd_encoding_comes_back_as_an_equal_message() {
    for (seed, mut model, kind, mut rng) in models(false) {
        model.add_unknown_fields(&mut rng);
        let back = through_ir(model.encode_oddly(&mut rng))
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert!(as_message(&back, kind) == as_message(&model.encode(), kind), "seed {seed}");
    }
}

#[test]
fn text_loses_unknown_fields_and_nothing_else() {
    for (seed, mut model, kind, mut rng) in models(true) {
        let known = model.encode();
        model.add_unknown_fields(&mut rng);
        let (wire, mut printed) = (model.encode(), Vec::new());
        let lost =
            text::print(&through_ir(wire.clone()).unwrap(), kind.root(), &mut printed).unwrap();
        assert_eq!(lost.unknown_fields > 0, wire != known, "seed {seed}");
        assert!(through_ir(printed).unwrap() == known, "seed {seed}");
    }
}

#[test]
fn a_damaged_model_is_refused_or_settles_after_one_trip() {
    for (seed, model, _, mut rng) in models(false) {
        let mut wire = model.encode();
        let position = rng.usize(..wire.len().min(600));
        wire[position] ^= 1 << rng.u8(..8);
        if let Ok(once) = through_ir(wire) {
            assert!(through_ir(once.clone()).unwrap() == once, "seed {seed}");
        }
    }
}
