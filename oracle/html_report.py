"""Opens diff's HTML report in a headless browser and uses it.

Needs Playwright and a `chromium` on the PATH, but not TensorFlow.

    python oracle/html_report.py [--tool PATH]
"""

import sys
from collections.abc import Mapping

from playwright.sync_api import Page, expect

from browsing import HOSTILE, PageTest, main
from text_graphs import node


def stack(
    layers: int, ops: Mapping[int, str] = {}, scales: Mapping[int, float] = {}, tail: str = ""
) -> str:
    """Layers of a scale and an activation, with other `ops` and `scales` in some."""
    text, last = node("x", "Placeholder"), "x"
    for index in range(layers):
        scale, product, activation = (f"layer{index}/{part}" for part in ("scale", "mul", "act"))
        value = f"tensor {{ dtype: DT_FLOAT float_val: {scales.get(index, index)} }}"
        text += node(scale, "Const", value=value)
        text += node(product, "Mul", last, scale) + node(
            activation, ops.get(index, "Relu"), product
        )
        last = activation
    if tail:
        text, last = text + node(tail, "Neg", last), tail
    return text + node("y", "Identity", last)


class Report(PageTest):
    def open(self, a: str, b: str) -> Page:
        (self.folder / "a.pbtxt").write_text(a)
        (self.folder / "b.pbtxt").write_text(b)
        return self.open_page("diff", "a.pbtxt", "b.pbtxt", status=int(a != b))

    def open_changed(self) -> Page:
        other = stack(12, ops={2: "Tanh", 9: "Elu"}, scales={4: 4.5, 5: 105, 6: float("nan")})
        return self.open(stack(12), other)

    def test_the_same_model_has_only_a_summary(self) -> None:
        page = self.open(stack(2), stack(2))
        expect(page.locator("#verdict")).to_have_text("Same")
        expect(page.locator("#summary span")).to_have_text(["no difference"] * 3)
        expect(page.locator("#drawing")).to_be_hidden()

    def test_a_change_is_drawn_between_its_neighbours(self) -> None:
        page = self.open_changed()
        expect(page.locator("#summary span")).to_have_text(
            ["no difference", "2 changed", "3 changed"]
        )
        expect(page.locator(".node.changed .op")).to_have_text("Relu → Tanh")
        names = ("layer2/mul", "layer2/act", "layer3/mul")
        boxes = [page.locator(".node", has_text=name).bounding_box() for name in names]
        tops = [box["y"] for box in boxes if box]
        self.assertTrue(tops[0] < tops[1] < tops[2], tops)
        expect(page.locator(".edge")).to_have_count(2)

    def test_rows_nodes_and_arrows_lead_to_one_another(self) -> None:
        page = self.open_changed()
        page.locator("#structure tr", has_text="layer9/act").click()
        expect(page.locator("#region-title")).to_have_text("Region 2 of 2")
        expect(page.locator(".node.selected .op")).to_have_text("Relu → Elu")
        page.get_by_label("Previous region").click()
        page.locator(".node.changed").press("Enter")
        expect(page.locator("tr.selected")).to_contain_text("layer2/act")

    def test_search_filters_the_tables_and_finds_the_region(self) -> None:
        page = self.open_changed()
        page.get_by_label("Search").fill("LAYER9/act")
        expect(page.locator("tbody tr")).to_have_count(1)
        expect(page.locator(".node.found .op")).to_have_text("Relu → Elu")
        page.get_by_label("Search").fill("")
        expect(page.locator("tbody tr")).to_have_count(5)

    def test_weights_sort_and_show_new_nans(self) -> None:
        page = self.open_changed()
        page.get_by_text("By at most").click()
        rows = page.locator("#weights tbody tr")
        expect(rows).to_contain_text(["layer5/scale", "layer4/scale", "1 new NaN"])

    def test_a_long_table_grows_on_request(self) -> None:
        page = self.open(stack(300), stack(300, scales=dict.fromkeys(range(300), -1)))
        expect(page.locator("tbody tr")).to_have_count(200)
        page.get_by_text("Show more").click()
        expect(page.locator("tbody tr")).to_have_count(300)

    def test_a_name_stays_text(self) -> None:
        page = self.open(stack(1), stack(1, tail=HOSTILE))
        expect(page.locator("#structure tr.added")).to_contain_text(HOSTILE)
        expect(page.locator(".node.added title")).to_have_text(HOSTILE)
        expect(page.locator("img")).to_have_count(0)


if __name__ == "__main__":
    sys.exit(main(__doc__))
