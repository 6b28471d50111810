use super::*;
use crate::{DType, order};

fn add(func: &mut Function, name: &str, operands: &[ValueId]) -> (NodeId, ValueId) {
    let node = Node { name: name.into(), ..Node::new("Op") };
    let node = func.add_node(func.end(), node, operands, [Type::unranked(DType::FLOAT)]);
    (node, func.result(node, 0))
}

fn names(func: &Function, nodes: impl IntoIterator<Item = NodeId>) -> String {
    nodes.into_iter().map(|node| func[node].name.as_str()).collect()
}

#[test]
fn use_lists_follow_every_edit() {
    let mut func = Function::new("f", BodyKind::Graph);
    let ((a, x), (b, y)) = (add(&mut func, "a", &[]), add(&mut func, "b", &[]));
    let (c, _) = add(&mut func, "c", &[x, x]);
    func.add_control(c, a);
    func.add_control(c, b);
    func.add_control(c, a);
    func.push_operand(c, y);
    func.set_operand(c, 0, y);
    assert_eq!((func.operands(c), func.controls(c).len()), (&[y, x, y][..], 2));
    assert_eq!(func.take_control_users(a), [c]);
    func.replace_all_uses(x, y);
    func.remove_node(a);
    assert!(func.uses(y).iter().all(|site| func.operand(site.node, site.index()) == y));
    assert_eq!((func.uses(y).len(), names(&func, func.controls(c))), (3, "b".to_owned()));
}

#[test]
fn random_edits_leave_the_edges_that_plain_lists_would_have() {
    const NODES: usize = 12;
    let (mut func, mut random) = (Function::new("f", BodyKind::Graph), fastrand::Rng::with_seed(1));
    let (nodes, values): (Vec<_>, Vec<_>) = (0..NODES).map(|_| add(&mut func, "n", &[])).unzip();
    let (mut operands, mut controls) = (vec![Vec::new(); NODES], vec![Vec::new(); NODES]);
    for _ in 0..3000 {
        let (at, other) = (random.usize(..NODES), random.usize(..NODES));
        let (node, value, index) = (nodes[at], values[other], random.usize(..8));
        match random.u8(..12) {
            0 if index < operands[at].len() => {
                func.set_operand(node, index, value);
                operands[at][index] = value;
            }
            1 => {
                func.retain_operands(node, |kept| kept < index);
                operands[at].truncate(index);
            }
            2 => {
                func.replace_all_uses(values[at], value);
                operands
                    .iter_mut()
                    .flatten()
                    .filter(|it| **it == values[at])
                    .for_each(|it| *it = value);
            }
            3 => {
                func.take_control_users(node);
                for list in &mut controls {
                    list.retain(|&before| before != node);
                }
            }
            4..7 => {
                func.push_control(node, nodes[other]);
                controls[at].push(nodes[other]);
                controls[at].sort();
            }
            _ => {
                func.push_operand(node, value);
                operands[at].push(value);
            }
        }
        for (at, &node) in nodes.iter().enumerate() {
            let mut waits_for = Vec::from_iter(func.controls(node));
            waits_for.sort();
            assert_eq!((func.operands(node), &waits_for), (&operands[at][..], &controls[at]));
            let uses: graphfrost_base::HashSet<_> = func.uses(values[at]).iter().collect();
            assert_eq!(
                uses.len(),
                operands.iter().flatten().filter(|&&it| it == values[at]).count()
            );
            assert!(uses.iter().all(|site| func.operand(site.node, site.index()) == values[at]));
        }
    }
}

#[test]
fn regions_are_walked_copied_and_removed_with_their_owner() {
    let mut func = Function::new("f", BodyKind::Sequence);
    let (_, x) = add(&mut func, "a", &[]);
    let (owner, _) = add(&mut func, "b", &[]);
    for name in ["c", "d"] {
        let (inner, _) = add(&mut func, name, &[x]);
        let region = func.push_region(owner);
        func.move_node(inner, Place::End(region));
    }
    add(&mut func, "e", &[]);
    let mut copy = Function::new("g", BodyKind::Sequence);
    copy.copy_nodes(
        &func,
        &func.block_nodes(func.body()).collect::<Vec<_>>(),
        copy.end(),
        &mut Mapping::default(),
    );
    func.remove_node(owner);
    assert_eq!(
        (names(&copy, copy.nodes()), names(&func, func.nodes())),
        ("abcde".to_owned(), "ae".to_owned())
    );
    assert!(func.uses(x).is_empty());
}

#[test]
fn a_far_port_of_an_unknown_op_is_one_value() {
    let mut func = Function::new("f", BodyKind::Graph);
    let (node, first) = add(&mut func, "a", &[]);
    let far = func.result_at(node, Port::Index(2_000_000_000));
    assert_eq!(func.results(node), [first, far]);
}

#[test]
fn only_next_iteration_may_close_a_cycle() {
    let mut func = Function::new("f", BodyKind::Graph);
    let (a, x) = add(&mut func, "a", &[]);
    let (b, y) = add(&mut func, "b", &[x]);
    func.push_operand(a, y);
    assert!(order::topological(&func).is_err());
    func[b].op = "NextIteration".into();
    assert_eq!(names(&func, order::topological(&func).unwrap()), "ab");
}
