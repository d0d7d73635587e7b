"""view: the command, and the page in a real browser."""

import itertools
import shutil

import onnx
import pytest
from playwright.sync_api import expect, sync_playwright

import onnxc
from support.command import run_onnxc
from support.models import as_proto
from support.paths import EXAMPLES

HEADER = '<ir_version: 8, opset_import: ["" : 17]>'
MARKUP = """</script><img src=x onerror="document.title='ran'"><!-- @SCRIPT@ " ]; \\"""


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser):
    """Opens HTML in a tab, which must raise no error and ask for no other file."""
    tab, trouble = browser.new_page(), []
    tab.set_default_timeout(180_000)
    expect.set_options(timeout=60_000)
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.on("request", lambda request: trouble.append(request))
    yield lambda html: tab.set_content(html) or tab
    tab.close()
    assert trouble == []


def chain(count, name):
    model = as_proto(HEADER + f"g (float[N,8] v0) => (float[N,8] v{count}) {{}}")
    for i in range(count):
        model.graph.node.append(onnx.helper.make_node("Add", [f"v{i}", f"v{max(i - 2, 0)}"], [f"v{i + 1}"], name(i)))
    return model


def search(tab, text):
    tab.fill("#search", text)
    tab.press("#search", "Enter")


def test_the_command(tmp_path):
    run_onnxc("view", EXAMPLES / "classifier.onnxtxt", "-o", tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == onnxc.view(EXAMPLES / "classifier.onnxtxt").html
    assert (
        "cannot write"
        in run_onnxc("view", EXAMPLES / "classifier.onnxtxt", "-o", tmp_path / "no/page.html", status=1).stderr
    )
    run_onnxc("view", EXAMPLES / "classifier.onnxtxt", "-o", tmp_path / "model.onnx", status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["page.html"]


def test_scopes_fold_and_nothing_overlaps(show):
    tab = show(onnxc.view(chain(24, lambda i: f"/net/layer{i // 8}/part{i // 4}/Add{i}")).html)
    expect(tab.locator("rect.node")).to_have_count(24)
    assert set(tab.locator("text.shape").all_text_contents()) == {"[N,8]"}
    frames = tab.eval_on_selector_all(
        "rect:not(.open)", "all => all.map(r => r.getBBox()).map(b => [b.x, b.y, b.x + b.width, b.y + b.height])"
    )
    for a, b in itertools.combinations(frames, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    tab.click("#fold")
    expect(tab.locator("rect.scope")).to_have_count(3)
    tab.locator("rect.scope").first.click()
    expect(tab.locator("rect.scope")).to_have_count(5)


def test_the_first_screen_shows_the_inputs_and_the_numbers_of_long_shapes(show):
    branches = "  ".join(f'["/b{i}/r{j}"] t{i}_{j} = Relu (x)' for i in range(6) for j in range(8))
    results = ", ".join(f"t{i}_{j}" for i in range(6) for j in range(8))
    shape = "float[batch_size,12,sequence_length,sequence_length]"
    model = as_proto(f"{HEADER} g ({shape} x) => ({shape} y) {{ {branches} [total] y = Sum ({results}) }}")
    tab = show(onnxc.view(model).html)
    expect(tab.locator("rect.input")).to_be_in_viewport()
    expect(tab.locator("rect.node")).to_have_count(1)
    assert set(tab.locator("text.shape").all_text_contents()) == {"[batch…,12,seque…,seque…]"}


def test_three_thousand_nodes_with_search_pan_and_zoom(show):
    tab = show(onnxc.view(chain(3000, lambda i: f"step {i}.")).html)
    search(tab, "step 2718.")
    expect(tab.locator("#found")).to_have_text("1 of 1")
    expect(tab.locator("rect.selected")).to_be_in_viewport()
    before = tab.locator("rect.selected").bounding_box()
    tab.mouse.move(50, 300)
    tab.mouse.down()
    tab.mouse.move(150, 340)
    tab.mouse.up()
    assert tab.locator("rect.selected").bounding_box()["x"] == pytest.approx(before["x"] + 100, abs=1)
    tab.dispatch_event("#canvas", "wheel", {"deltaY": -300})
    assert tab.locator("rect.selected").bounding_box()["width"] > 1.5 * before["width"]
    tab.click("#unfold")
    expect(tab.locator("rect.node")).to_have_count(3000)


def test_names_with_markup_stay_text_also_in_a_notebook(show):
    model = chain(4, lambda i: f"{i // 2}{MARKUP}")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = MARKUP
    model.graph.node[3].op_type = MARKUP
    frame = show(onnxc.load(model)._repr_html_()).frame_locator("iframe")
    frame.locator("#search").fill("1" + MARKUP)
    frame.locator("#search").press("Enter")
    expect(frame.locator("#details")).to_contain_text(MARKUP)
    expect(frame.locator("img")).to_have_count(0)


def test_changes_are_marked_inside_bodies(show):
    graph = """g (float[2] x, bool c) => (float[2] y) { a = Elu <alpha = %s> (x)
      y = If (c) <then_branch = p () => (float[2] s) { s = %s (a) },
                  else_branch = q () => (float[2] t) { t = Abs (a) }> }"""
    tab = show(onnxc.view(onnxc.parse(HEADER + graph % (2.0, "Neg")), onnxc.parse(HEADER + graph % (3.0, "Exp"))).html)
    for mark in ("removed", "added", "changed"):
        expect(tab.locator(f"rect.{mark}")).to_have_count(1)
    tab.click("rect.changed")
    expect(tab.locator("#details")).to_contain_text("alpha: 2 -> 3")


def test_heat_colours_nodes_and_sums_up_groups(show):
    model = chain(300, lambda i: f"layer{i // 100}/add{i}")
    times = {"v1": 1.0, "v2": 3.0, "layer1/add100": 0.5}
    tab = show(onnxc.view(model, heat=onnxc.Heat(MARKUP, times, "{:.1f} ms", additive=True)).html)
    expect(tab.locator("#legend")).to_contain_text(MARKUP)
    assert tab.locator("text:has-text(' ms')").all_text_contents() == ["+ layer0  4.0 ms", "+ layer1  0.5 ms"]
    hot, mild = (box.evaluate("box => box.style.fill") for box in tab.locator("rect[style]").all())
    assert hot != mild
    assert "layer0  3" in onnxc.view(model, heat=onnxc.Heat("error", times)).html


def test_many_parallel_values_are_drawn_as_one():
    names = [f"a{i}" for i in range(450)]
    nodes = " ".join(f"{name} = Neg (x)" for name in names)
    text = f"g (float[2] x) => (float[900] y) {{ {nodes}  y = Concat <axis = 0> ({', '.join(names)}) }}"
    page = onnxc.view(as_proto(HEADER + text)).html
    assert '"caption":"339 values"' in page
    assert page.count('"label":"Neg"') == 450
