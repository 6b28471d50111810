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
