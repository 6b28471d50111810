"""Steps with branches, loops, calls and lists.

The graph's seed decides whether branches and loops are TensorFlow 1's or functions.
"""

from typing import Any

from exports_draw import ANY, ARRAY, COMMON, Draw, step
from support import tf

ops = tf.raw_ops


def predicate(d: Draw, x: Any) -> Any:
    if x.shape.rank and d.chance():
        return tf.shape(x)[0] > d.least(x, 0)
    return d.fresh([], "bool") if d.chance(0.8) else tf.constant(d.chance())


@step(weight=2)
def branch(d: Draw) -> Any:
    x = d.tensor(ANY, COMMON)
    y, outer, inner = d.like(x), predicate(d, x), predicate(d, x)

    def nested() -> Any:
        return tf.cond(inner, lambda: x - y, lambda: y), x

    return tf.cond(outer, lambda: (x + y, tf.abs(y)), d.pick(nested, lambda: (x, -x)))


@step(sized_by_values=True, weight=0.5)
def branch_to_other_sizes(d: Draw) -> Any:
    x = d.tensor(ARRAY, COMMON)
    return tf.cond(predicate(d, x), lambda: x[::2], lambda: tf.concat([x, -x], 0))


@step()
def switch(d: Draw) -> Any:
    x = d.tensor(ANY, COMMON)
    # An index out of range takes the last branch.
    index = d.indices([], 5, ["int32"]) - 1
    return tf.switch_case(index, [lambda: x + 1, lambda: x * x, lambda: -x][: d.pick(2, 3)])


@step(weight=2)
def loop(d: Draw) -> Any:
    x = d.tensor(ANY, COMMON)
    y, turns = d.like(x), d.indices([], 4, ["int32"])

    def swap(i: Any, a: Any, b: Any) -> Any:
        return i + 1, b, a + y

    def alternate(i: Any, a: Any, b: Any) -> Any:
        return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: a + b, lambda: -a), b

    def relay(i: Any, a: Any, b: Any) -> Any:
        """Only a branch reads `b`, and only a branch reads what is computed from `a`."""
        opposite = -a
        return i + 1, tf.cond(i > 0, lambda: opposite + b, lambda: a), b + y

    def nest(i: Any, a: Any, b: Any) -> Any:
        return i + 1, tf.while_loop(lambda j, _: j < i, lambda j, c: (j + 1, c - b), (0, a))[1], b

    body, most = d.pick(swap, alternate, relay, nest), d.pick(None, None, 2)
    free = (tf.TensorShape([]), *[tf.TensorShape([None] * x.shape.rank)] * 2)
    start = (tf.constant(0), x, y)
    results = tf.while_loop(lambda i, *_: i < turns, body, start, free, maximum_iterations=most)
    return results[d.pick(0, 1) : d.pick(2, 3)]


@step(sized_by_values=True, weight=0.5)
def loop_that_grows(d: Draw) -> Any:
    x, turns = d.tensor(ARRAY, COMMON), d.indices([], 3, ["int32"])
    return tf.while_loop(
        lambda i, _: i < turns,
        lambda i, rows: (i + 1, tf.concat([rows, x[:1]], 0)),
        (0, x),
        (tf.TensorShape([]), tf.TensorShape([None, *x.shape[1:]])),
    )[1]


@step(weight=2)
def loop_over_rows(d: Draw) -> Any:
    x = d.tensor(ARRAY, COMMON)
    if d.chance(0.4):
        return tf.map_fn(
            lambda row: (tf.reduce_max(row), row * 2), x, fn_output_signature=(x.dtype,) * 2
        )
    if d.chance(0.3):
        return d.pick(tf.foldl, tf.foldr)(lambda total, row: row - total, x)
    return tf.scan(lambda total, row: row - total, x, reverse=d.chance())


@step()
def call(d: Draw) -> Any:
    x = d.tensor(ANY, COMMON)
    y = d.partner(x)
    inner = tf.function(lambda a: (a + y, a), autograph=False)
    return tf.function(lambda a: inner(-a), autograph=False)(x)


@step()
def tensor_list(d: Draw) -> Any:
    x = d.tensor(ARRAY, COMMON)
    item = {"element_shape": tf.shape(x)[1:], "element_dtype": x.dtype}
    items = ops.TensorListFromTensor(tensor=x, element_shape=item["element_shape"])
    index = d.indices([], d.least(x, 0), ["int32"])
    length = ops.TensorListLength(input_handle=items)
    row = ops.TensorListGetItem(input_handle=items, index=index, **item)
    if d.chance():
        items = ops.TensorListReserve(num_elements=length, **item)
    items = ops.TensorListSetItem(input_handle=items, index=length - 1, item=-row)
    if d.chance():
        return length, ops.TensorListStack(input_handle=items, **item)
    indices = d.indices([3], d.least(x, 0), ["int32"])
    return ops.TensorListGather(input_handle=items, indices=indices, **item)


@step()
def tensor_array(d: Draw) -> Any:
    x = d.tensor(ARRAY, COMMON)
    rows = tf.TensorArray(x.dtype, tf.shape(x)[0], clear_after_read=False).unstack(x)
    row = rows.read(d.indices([], d.least(x, 0), ["int32"]))
    pair = tf.TensorArray(x.dtype, 2).write(1, row).write(0, x[0])
    size = (
        rows.size()
        if rows.handle is None
        else ops.TensorArraySizeV3(handle=rows.handle, flow_in=rows.flow)
    )
    return size, pair.stack(), rows.gather(d.indices([2], d.least(x, 0), ["int32"]))
