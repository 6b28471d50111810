"""Seeded random programs with variables, tables, loops and assertions, for `differential.py`.

A program is a tree of steps, drawn in full before anything is traced. Each step takes the variables
in scope and a vector, and gives the next vector. No program has a race.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from support import tf

SIZE = 3
DEPTH = 3


@dataclass(frozen=True)
class Scope:
    state: Sequence[Any]
    """Vectors that steps read and write. Two of them may be one variable."""
    weights: Sequence[Any]
    """Vectors that nothing writes."""
    log: Any
    """A vector that nothing reads."""
    count: Any
    """An integer that steps increase."""
    flag: Any
    """A boolean that nothing writes."""
    table: Any
    """A static table from the integers 0 to 3 to floats."""


Step = Callable[[Scope, tf.Tensor], tf.Tensor]


def vector(random: Random) -> list[float]:
    return [random.uniform(-1, 1) for _ in range(SIZE)]


def make_scope(random: Random, variable: Callable[..., Any]) -> Scope:
    return Scope(
        state=[variable(vector(random), name=f"state_{index}") for index in range(3)],
        weights=[variable(vector(random), name=f"weight_{index}") for index in range(2)],
        log=variable(vector(random), name="log"),
        count=variable(random.randrange(5), name="count"),
        flag=variable(random.random() < 0.5, name="flag"),
        table=tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(
                tf.constant([0, 1, 2], tf.int64), tf.constant(vector(random))
            ),
            default_value=0.5,
        ),
    )


def mix(x: tf.Tensor, value: Any) -> tf.Tensor:
    return tf.sin(x + value)


def read_handle(handle: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32), [SIZE])


def update_both(first: tf.Tensor, second: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    """The two handles may lead to one variable, which tracing cannot know.

    Both are written: a call that gets one handle to read and to write is ordered as a mere reader.
    """
    added = tf.raw_ops.AssignAddVariableOp(resource=first, value=x)
    with tf.control_dependencies([added]):
        taken = tf.raw_ops.AssignSubVariableOp(resource=second, value=x * x)
    with tf.control_dependencies([taken]):
        return mix(x, read_handle(first) * read_handle(second))


class Author:
    """Draws the steps of a `tf.function`, whose tracing keeps their effects in order."""

    def __init__(self, random: Random) -> None:
        self.random = random
        # A program that has one of these is refused in many modes, and then shows little else.
        self.writes = random.random() < 0.6
        self.has_tables = random.random() < 0.25
        self.changes_in_place = random.random() < 0.2
        self.functions: list[Callable[..., tf.Tensor]] = []

    def block(self, depth: int = DEPTH) -> Step:
        steps = [self.step(depth) for _ in range(self.random.randint(1, 2) + (depth == DEPTH) * 2)]

        def run(scope: Scope, x: tf.Tensor) -> tf.Tensor:
            for step in steps:
                x = step(scope, x)
            return x

        return run

    def step(self, depth: int) -> Step:
        if depth and self.random.random() < 0.12 * depth + 0.1:
            return self.random.choice([self.cond, self.loop, self.switch, self.call])(depth - 1)
        kinds = {
            self.read: 4,
            self.foldable: 2,
            self.assertion: 1,
            self.write: 6 if self.writes else 0,
            self.through_handles: 1 if self.writes else 0,
            self.lookup: 2 if self.has_tables else 0,
            self.in_place: 2 if self.changes_in_place else 0,
        }
        return self.random.choices(list(kinds), list(kinds.values()))[0]()

    def which(self) -> int:
        return self.random.randrange(3)

    def rows(self) -> list[int]:
        return [self.random.randrange(SIZE) for _ in range(SIZE)]

    def read(self) -> Step:
        i, rows = self.which(), self.rows()
        reads: list[Callable[[Scope], Any]] = [
            lambda s: s.state[i],
            lambda s: s.state[i],
            lambda s: tf.gather(s.state[i], rows),
            lambda s: s.weights[i % 2],
            lambda s: tf.cast(s.count, tf.float32),
        ]
        read = self.random.choice(reads)
        return lambda scope, x: mix(x, read(scope))

    def foldable(self) -> Step:
        """Work for `--optimize` and the targets, which must stay in its branch and its loop."""
        i, scale = self.which() % 2, vector(self.random)
        matrix = [vector(self.random) for _ in range(SIZE)]
        steps: list[Step] = [
            lambda s, x: mix(x, s.weights[i] * 2 - tf.constant(scale)),
            lambda s, x: tf.reshape(tf.reshape(x, [1, tf.size(x)]), tf.shape(x)),
            lambda s, x: mix(x, tf.cast(tf.shape(x)[0], tf.float32)),
            lambda s, x: mix(x, (x[None] @ tf.transpose(matrix) * scale + s.weights[i])[0]),
            lambda s, x: tf.nn.dropout(x, tf.constant(0.5) * 0),
            lambda s, x: tf.math.expm1(tf.stop_gradient(x)) / 2,
            lambda s, x: tf.identity_n([x, tf.convert_to_tensor(s.weights[i])])[0],
        ]
        return self.random.choice(steps)

    def assertion(self) -> Step:
        """Seldom fails. Only a control edge ties the constant after it to its branch or loop."""
        bound = self.random.choice([2.0, 2.0, 2.0, 0.9])

        def run(scope: Scope, x: tf.Tensor) -> tf.Tensor:
            with tf.control_dependencies([tf.Assert(x[0] < bound, [x])]):
                return tf.debugging.check_numerics(x * tf.constant(0.75), "x")

        return run

    def lookup(self) -> Step:
        return lambda s, x: mix(x, s.table.lookup(tf.cast(x * 2 + 2, tf.int64)))

    def in_place(self) -> Step:
        """Changes a buffer between two reads. The buffer must not be folded into a constant."""
        row, kind = self.which(), self.random.choice(["copy", "input", "weight"])

        def run(scope: Scope, x: tf.Tensor) -> tf.Tensor:
            if kind == "copy":
                copy = tf.raw_ops.DeepCopy(x=x)
                return tf.sin(tf.raw_ops.InplaceUpdate(x=copy, i=[row], v=x[:1] * 3))
            buffer = tf.cos(x if kind == "input" else scope.weights[0], name="buffer")
            before = tf.tanh(buffer)
            with tf.control_dependencies([before]):
                added = tf.raw_ops.InplaceAdd(x=buffer, i=[row], v=x[:1])
            with tf.control_dependencies([added]):
                return mix(tf.square(buffer), before)

        return run

    def write(self) -> Step:
        i, j, rows, v1 = self.which(), self.which(), self.rows(), tf.compat.v1
        writes: list[Callable[[Scope, tf.Tensor], Any]] = [
            lambda s, x: s.state[i].assign(x),
            lambda s, x: s.state[i].assign(s.state[j] * x),
            lambda s, x: s.state[i].assign_add(x),
            lambda s, x: s.state[i].assign_sub(x),
            lambda s, x: v1.scatter_add(s.state[i], rows, x),
            lambda s, x: v1.scatter_mul(s.state[i], rows, x),
            lambda s, x: v1.scatter_update(s.state[i], rows[:1], x[:1]),
            lambda s, x: v1.scatter_nd_sub(s.state[i], [[row] for row in rows], x),
            lambda s, x: s.state[i][1:].assign(x[:-1]),
        ]
        quiet: list[Callable[[Scope, tf.Tensor], Any]] = [
            lambda s, x: s.log.assign_add(x),
            lambda s, x: s.count.assign_add(1),
        ]
        write = self.random.choice(writes + quiet)
        is_used = write in writes and self.random.random() < 0.3
        return lambda scope, x: (
            mix(x, write(scope, x)) if is_used else self.after(write(scope, x), x)
        )

    def after(self, effect: Any, x: tf.Tensor) -> tf.Tensor:
        return x

    def through_handles(self) -> Step:
        i, j = self.which(), self.which()

        def aliased(scope: Scope, x: tf.Tensor) -> tf.Tensor:
            return traced(update_both)(scope.state[i].handle, scope.state[j].handle, x)

        def returned(scope: Scope, x: tf.Tensor) -> tf.Tensor:
            def update(given: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
                handle = traced(lambda handle: handle)(given)
                return update_both(handle, tf.identity(handle), x)

            return traced(update)(scope.state[i].handle, x)

        def chosen(scope: Scope, x: tf.Tensor) -> tf.Tensor:
            first, second = (weight.handle for weight in scope.weights)
            return mix(x, read_handle(tf.cond(x[0] > 0, lambda: first, lambda: second)))

        return self.random.choice([aliased, aliased, returned, chosen])

    def cond(self, depth: int) -> Step:
        i, truth = self.which(), self.random.random() < 0.5
        tests: list[Step] = [
            lambda s, x: x[i] > 0,
            lambda s, x: tf.reduce_sum(s.state[i]) > 0,
            lambda s, x: tf.equal(s.count % 2, 0),
            lambda s, x: tf.convert_to_tensor(s.flag),
            lambda s, x: tf.constant(truth),
        ]
        test, yes, no = self.random.choice(tests), self.block(depth), self.block(depth)
        return lambda s, x: tf.cond(test(s, x), lambda: yes(s, x), lambda: no(s, x))

    def loop(self, depth: int) -> Step:
        i, rounds, body = self.which(), self.random.randrange(4), self.block(depth)
        is_watched = self.random.random() < 0.3

        def run(scope: Scope, x: tf.Tensor) -> tf.Tensor:
            def goes_on(done: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
                more = done < rounds
                return more & (tf.reduce_sum(scope.state[i]) < 1) if is_watched else more

            return tf.while_loop(goes_on, lambda done, x: (done + 1, body(scope, x)), [0, x])[1]

        return run

    def switch(self, depth: int) -> Step:
        fixed, branches = self.which(), [self.block(depth) for _ in range(3)]
        pickers: list[Step] = [
            lambda s, x: tf.argmax(x, output_type=tf.int32),
            lambda s, x: s.count % 4,
            lambda s, x: tf.constant(fixed),
        ]
        pick = self.random.choice(pickers)
        return lambda s, x: tf.switch_case(pick(s, x), [lambda b=b: b(s, x) for b in branches])

    def call(self, depth: int) -> Step:
        """Calls a new function or an earlier one, on any of the variables in any order."""
        if self.functions and self.random.random() < 0.4:
            function = self.random.choice(self.functions)
        else:
            body, stays = self.block(depth), self.random.random() < 0.25

            def run(state: Sequence[Any], rest: Sequence[Any], x: tf.Tensor) -> tf.Tensor:
                return body(Scope(state, *rest), x)

            function = traced(run, experimental_attributes={"_noinline": True} if stays else None)
            self.functions.append(function)
        picks = [self.which() for _ in range(3)]
        return lambda s, x: function(
            [s.state[pick] for pick in picks], [s.weights, s.log, s.count, s.flag, s.table], x
        )


class GraphAuthor(Author):
    """Draws the steps of a TensorFlow 1 graph, in which each waits for the vector before it."""

    def step(self, depth: int) -> Step:
        step = super().step(depth)

        def run(scope: Scope, x: tf.Tensor) -> tf.Tensor:
            with tf.control_dependencies([x]):
                return step(scope, x)

        return run

    def after(self, effect: Any, x: tf.Tensor) -> tf.Tensor:
        with tf.control_dependencies([effect]):
            return tf.cos(x)

    def through_handles(self) -> Step:
        return self.read()

    def loop(self, depth: int) -> Step:
        """A loop of this kind seldom writes, since only `--mutable keep` takes one that does."""
        rounds, writes = self.random.randrange(4), self.writes
        self.writes = writes and self.random.random() < 0.05
        body = self.block(depth)
        self.writes = writes

        def run(scope: Scope, x: tf.Tensor) -> tf.Tensor:
            return tf.while_loop(
                lambda done, x: done < rounds, lambda done, x: (done + 1, body(scope, x)), [0, x]
            )[1]

        return run

    def switch(self, depth: int) -> Step:
        """A gradient, whose conds use values from inside those of the forward pass."""
        i = self.which()

        def run(scope: Scope, x: tf.Tensor) -> tf.Tensor:
            y = tf.cond(x[i] > 0, lambda: tf.exp(x * scope.state[i]), lambda: tf.tanh(x))
            return mix(y, tf.gradients(y * y, x)[0])

        return run

    def call(self, depth: int) -> Step:
        body, picks = self.block(depth), [self.which() for _ in range(3)]
        return lambda s, x: body(replace(s, state=[s.state[pick] for pick in picks]), x)


def traced(function: Callable[..., Any], **options: Any) -> Any:
    return tf.function(function, autograph=False, **options)
