"""Opens inspect's page in a headless browser and uses it, on small models and on large ones.

Needs Playwright and a `chromium` on the PATH. With SCREENSHOTS set to a folder, it leaves there
what each test saw last; `test_resnet_50.png` is the manual's picture.

    python oracle/model_page.py [--tool PATH]
"""

import os
import sys
from itertools import combinations
from pathlib import Path

import tf_keras
from playwright.sync_api import FloatRect, Locator, Page, expect

from browsing import HOSTILE, PageTest, main
from support import FIXTURES, tf
from text_graphs import node

MOST_BOXES = 200
"""More boxes than this at once are no overview."""


def box(page: Page, text: str) -> Locator:
    return page.locator(".node", has=page.locator(f'text:text-is("{text}")'))


def listed(page: Page, title: str) -> Locator:
    return page.locator(f'#panel [data-list="{title}"] .row')


def place(element: Locator) -> FloatRect:
    found = element.bounding_box()
    assert found
    return found


def go_to(page: Page, query: str) -> None:
    page.get_by_label("Search").fill(query)
    page.get_by_label("Search").press("Enter")


def save_training_graph(path: Path, layers: int) -> int:
    """A TensorFlow 1 graph with gradients, Adam and a saver. Returns the number of its nodes."""
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 8], name="x")
        for index in range(layers):
            with v1.variable_scope(f"layer_{index}", use_resource=False):
                kernel, bias = v1.get_variable("kernel", [8, 8]), v1.get_variable("bias", [8])
                x = x + tf.nn.relu(x @ kernel + bias)
        error = tf.identity(x, name="y") - v1.placeholder(tf.float32, [None, 8], name="labels")
        v1.train.AdamOptimizer().minimize(tf.reduce_mean(tf.square(error)))
        v1.train.Saver()
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return len(graph.get_operations())


class ModelPage(PageTest):
    def open(self, *words: object) -> Page:
        page = self.open_page("inspect", *words)
        if folder := os.environ.get("SCREENSHOTS"):
            self.addCleanup(page.screenshot, path=Path(folder, f"{self._testMethodName}.png"))
        return page

    def open_text(self, text: str) -> Page:
        (self.folder / "g.pbtxt").write_text(text)
        return self.open("g.pbtxt")

    def require_tidy(self, page: Page) -> None:
        """Requires few enough boxes, of which no two overlap."""
        boxes = page.locator(".node rect").evaluate_all(
            "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
        )
        self.assertTrue(0 < len(boxes) <= MOST_BOXES, len(boxes))
        for a, b in combinations(boxes, 2):
            side_by_side = a["right"] <= b["left"] or b["right"] <= a["left"]
            stacked = a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
            self.assertTrue(side_by_side or stacked, (a, b))

    def test_resnet_50(self) -> None:
        model = tf_keras.applications.ResNet50(weights=None)
        serve = tf.function(model, input_signature=[tf.TensorSpec([None, 224, 224, 3], name="x")])
        module = tf.Module()
        module.weights = model.weights
        tf.saved_model.save(module, str(self.folder / "resnet"), serve)
        page = self.open("resnet")
        expect(page.locator("#facts")).to_contain_text("25.6M parameters · 3.86G multiply-adds")
        expect(listed(page, "Cost").first).to_contain_text(f"{model.count_params():,}")
        self.assertLess(page.locator(".node").count(), 20)

        box(page, "▸ conv2").click()
        box(page, "▸ conv2_block1").click()
        expect(page.locator(".edge text", has_text="?×56×56×256").first).to_be_attached()  # noqa: RUF001
        box(page, "▸ conv2_block1_2_conv").click()
        page.locator(".node.product:not(.layer)").click()
        expect(listed(page, "Cost").last).to_contain_text(f"{56 * 56 * 64 * 3 * 3 * 64:,}")
        expect(listed(page, "Weights and constants")).to_have_text(
            "conv2_block1_2_conv/kernelfloat32[3,3,64,64]"
        )
        expect(listed(page, "Attributes").filter(has_text="padding")).to_contain_text("SAME")
        page.mouse.move(100, 400)
        page.mouse.wheel(0, 230)
        self.require_tidy(page)

    def test_a_training_graph_of_5000_nodes(self) -> None:
        self.assertGreater(save_training_graph(self.folder / "graph.pb", layers=80), 5000)
        page = self.open("graph.pb")
        expect(listed(page, "Outputs")).to_have_text("yfloat32[?,8]")
        expect(listed(page, "Cost")).to_contain_text([f"{80 * 72:,}", f"{80 * 64:,}"])
        self.require_tidy(page)

        # The gradients of the first layer need nearly all the rest.
        page = self.open("graph.pb", "--outputs", "Adam/update_layer_0/kernel/ApplyAdam")
        self.require_tidy(page)
        go_to(page, "gradients/layer_40/Relu_grad")
        expect(page.locator("#panel h2")).to_have_text("ReluGrad")
        expect(page.locator(".node.selected")).to_be_in_viewport()

    def test_5000_nodes_with_no_scopes_are_folded_in_order(self) -> None:
        adds = (node(f"n{i}", "AddV2", f"n{i - 1}", f"n{i // 2}") for i in range(1, 5000))
        page = self.open_text(node("n0", "Placeholder") + "".join(adds))
        self.require_tidy(page)
        go_to(page, "n2500")
        expect(page.locator(".node.selected title")).to_have_text("n2500")
        expect(page.locator(".node.selected")).to_be_in_viewport()
        self.require_tidy(page)

    def test_a_layer_opens_and_closes_in_its_place(self) -> None:
        page = self.open(FIXTURES / "keras-conv/model")
        before, layer = page.locator(".node").count(), page.locator(".node.layer").first
        top, name = place(layer)["y"], layer.locator("title").text_content()
        layer.click()
        heading = page.locator(".heading", has_text=f"▾ {name}").last
        self.assertGreater(page.locator(".node").count(), before)
        self.assertAlmostEqual(place(heading)["y"], top, delta=3)
        heading.click()
        expect(page.locator(".node")).to_have_count(before)

    def test_dragging_pans_without_a_click_and_fit_undoes_a_zoom(self) -> None:
        page = self.open(FIXTURES / "dense/model")
        page.get_by_text("Fit").click()
        source = page.locator(".node.input")
        start = place(source)
        page.mouse.move(start["x"] + 9, start["y"] + 9)
        page.mouse.down()
        page.mouse.move(start["x"] + 109, start["y"] + 59, steps=5)
        page.mouse.up()
        self.assertAlmostEqual(place(source)["x"], start["x"] + 100, delta=1)
        expect(page.locator(".node.selected")).to_have_count(0)
        page.get_by_label("Zoom in").click()
        self.assertGreater(place(source)["width"], start["width"] * 1.3)
        page.get_by_text("Fit").click()
        self.assertEqual(place(source), start)

    def test_search_finds_a_node_by_its_weight_and_enter_goes_on(self) -> None:
        page = self.open(FIXTURES / "dense/model")
        page.get_by_label("Search").fill("KERNEL")
        expect(page.locator("#panel h2")).to_have_text("2 found")
        for layer in ("hidden", "head"):
            page.get_by_label("Search").press("Enter")
            expect(listed(page, "Weights and constants")).to_contain_text(f"{layer}/kernel")

    def test_the_body_of_a_loop_is_drawn(self) -> None:
        page = self.open(FIXTURES / "control-flow/model")
        go_to(page, "While")
        expect(page.locator(".node", has_text=": body")).not_to_have_count(0)
        self.require_tidy(page)

    def test_every_fixture_is_drawn(self) -> None:
        graphs = [*FIXTURES.glob("*/model"), *FIXTURES.glob("*/*.meta")]
        for path in [*graphs, FIXTURES / "dense/model/variables"]:
            with self.subTest(path=path):
                self.require_tidy(self.open(path))

    def test_a_name_stays_text(self) -> None:
        page = self.open_text(
            node("x", "Placeholder") + node(HOSTILE, "Neg", "x") + node("y", "Neg", HOSTILE)
        )
        go_to(page, "onerror")
        expect(page.locator("#panel p").first).to_have_text(HOSTILE)
        expect(page.locator("img")).to_have_count(0)


if __name__ == "__main__":
    sys.exit(main(__doc__))
