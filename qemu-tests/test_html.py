"""The flame-graph page, driven in a browser as a reader would."""

import re

import pytest
from browser import open_page, start_browser
from harness import bareperf, info
from perfdata import CYCLES, INSTRUCTIONS, PerfData, Program

HOSTILE = "</script><b>"
ROW_HEIGHT, GUTTER = 20, 56
# In order of time. Children stand in order of name, so the graph is, from the left:
# the hostile name 10%, parse 60% (of which scan 40%), print 30% (of which scan 10%).
PATHS = {
    "main;parse;scan": 400,
    "main;parse": 200,
    "main;print": 200,
    "main;print;scan": 100,
    f"main;{HOSTILE}": 100,
}


def write_recording(folder, name, paths):
    program = Program.of_names(folder / name, ["main", "parse", "print", "scan", HOSTILE])
    data = PerfData(CYCLES, INSTRUCTIONS)
    data.start(1, program)
    data.start(2, program)
    data.comm(2, "<!--<script>")
    data.map(2, program.path, 0x1000, 1 << 30)
    data.sample(program.chain("main;scan;scan;scan"), pid=2, event=1)
    for path, samples in paths.items():
        for _ in range(samples):
            data.sample(program.chain(path), cpu=int("print" in path))
    data.sample(program.chain("main"), event=1, period=3000)
    return data.write(folder / f"{name}.data")


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    data = write_recording(folder, "demo", PATHS)
    bareperf("export", data, "--format", "html", "-o", folder / "page.html")
    return folder / "page.html"


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        open_page(browser, path)

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def point(self, name, x, y, actions=None):
        from selenium.webdriver import ActionChains

        size = self[name].size
        return (actions or ActionChains(self.browser, 0)).move_to_element_with_offset(
            self[name], round(x - size["width"] / 2), round(y - size["height"] / 2)
        )

    def at_frame(self, part, row):
        return self.point("flame", part * self["flame"].size["width"], (row + 0.5) * ROW_HEIGHT)

    def tooltip(self, part, row):
        self.at_frame(part, row).perform()
        return self["tooltip"].text.splitlines()

    def drag_timeline(self, start, end):
        width = self["timeline"].size["width"] - GUTTER
        held = self.point("timeline", GUTTER + start * width, 10).click_and_hold()
        self.point("timeline", GUTTER + end * width, 10, held).release().perform()

    def choose(self, name, label):
        from selenium.webdriver.support.ui import Select

        Select(self[name]).select_by_visible_text(label)

    def table(self):
        rows = self.browser.execute_script(
            "return [...arguments[0].rows].map((r) => [...r.cells].map((c) => c.textContent))",
            self["functions"],
        )
        return {row[3]: tuple(row[:3]) for row in rows}

    def colour(self, part, row):
        return self.browser.execute_script(
            "const [canvas, part, y] = arguments;"
            "return [...canvas.getContext('2d').getImageData(part * canvas.width, y, 1, 1).data]",
            self["flame"],
            part,
            row * ROW_HEIGHT + 1,
        )


@pytest.fixture(scope="module")
def browser():
    with start_browser() as started:
        yield started


@pytest.fixture
def page(browser, html):
    yield Page(browser, html)
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_the_page_refers_to_nothing_outside_and_holds_no_name_as_markup(html):
    text = html.read_text()
    assert not re.search(r"https?:|\bsrc=|\bhref=|url\(", text)
    assert HOSTILE not in text and "<!--" not in text


@pytest.mark.slow
def test_frames_are_as_wide_as_their_share(page):
    names = [page.tooltip(part, 3)[0] for part in (0.09, 0.11, 0.69, 0.71)]
    assert names == [HOSTILE, "parse", "parse", "print"]
    assert page.tooltip(0.3, 4) == ["scan", "demo", "40.00% · 400 samples · 400,000 cycles"]
    assert page.tooltip(0.6, 4) == []
    assert page.table()["scan"] == ("50.00%", "50.00%", "500")
    assert page.table()["main"] == ("0.00%", "100.00%", "0")


@pytest.mark.slow
def test_a_click_zooms_and_the_button_undoes_it(page):
    page.at_frame(0.8, 3).click().perform()
    assert page["zoom"].text == "print: 300 samples"
    assert page.tooltip(0.32, 4)[0] == "scan"
    assert page.tooltip(0.35, 4) == []
    page["clear-zoom"].click()
    assert page["zoom"].text == "1,000 samples"


@pytest.mark.slow
@pytest.mark.parametrize(
    "text, matched, names",
    [
        ("SCA", "50.00% matched", {"scan"}),
        ("/^(parse|scan)$/", "70.00% matched", {"parse", "scan"}),
        (HOSTILE, "10.00% matched", {HOSTILE}),
        ('"pars"', "0.00% matched", set()),
    ],
)
def test_a_search_counts_each_sample_once(page, text, matched, names):
    before = page.colour(0.3, 4)
    page["search"].send_keys(text)
    assert page["matched"].text == matched
    assert set(page.table()) == names
    assert page.colour(0.3, 4) != before


@pytest.mark.slow
def test_a_range_of_time_chooses_its_samples(page):
    page.drag_timeline(0.78, 0.62)
    assert set(page.table()) == {"main", "print"}
    assert int(page.table()["print"][2]) == pytest.approx(160, abs=3)
    page["clear-range"].click()
    assert page["zoom"].text == "1,000 samples"


@pytest.mark.slow
def test_inverting_puts_the_sampled_function_first(page):
    page["invert"].click()
    assert page.tooltip(0.1, 1)[::2] == ["scan", "50.00% · 500 samples · 500,000 cycles"]
    assert [page.tooltip(part, 2)[0] for part in (0.39, 0.41)] == ["parse", "print"]


@pytest.mark.slow
def test_event_task_and_cpu_can_be_chosen_and_recursion_counts_once(page):
    page.choose("cpu", "1")
    assert page["zoom"].text == "300 samples"
    page.choose("cpu", "all")
    page.choose("event", "instructions")
    assert page.table()["scan"] == ("25.00%", "25.00%", "1")
    page.choose("task", "<!--<script>")
    assert page.table()["scan"] == ("100.00%", "100.00%", "1")


@pytest.mark.slow
def test_names_stay_text(page):
    assert page.tooltip(0.05, 3)[0] == HOSTILE
    assert HOSTILE in page.table()
    assert page.browser.find_elements("tag name", "b") == []


@pytest.mark.slow
def test_a_recording_with_no_samples_opens(browser, tmp_path):
    data = PerfData()
    data.comm(1, "idle")
    bareperf("export", data.write(tmp_path / "d"), "--format", "html", "-o", tmp_path / "d.html")
    assert Page(browser, tmp_path / "d.html")["zoom"].text == "0 samples"


@pytest.mark.slow
def test_a_differential_graph_is_red_for_growth_and_blue_for_a_fall(browser, tmp_path):
    old = write_recording(tmp_path, "old", {"main;parse": 200, "main;print": 500, "main;scan": 300})
    new = write_recording(tmp_path, "new", {"main;parse": 500, "main;print": 190, "main;scan": 310})
    bareperf("diff", old, new, "--html", tmp_path / "diff.html")
    page = Page(browser, tmp_path / "diff.html")
    red, _, blue, _ = page.colour(0.25, 2)
    assert red > blue + 50
    red, _, blue, _ = page.colour(0.6, 2)
    assert blue > red + 50
    assert page.tooltip(0.25, 2)[-1] == "+150.00%"
    assert page.tooltip(0.9, 2)[-1] == "+3.33%, within sampling noise"
    assert page.table()["print"] == ("−31.00%", "50.00%", "19.00%")


@pytest.mark.slow
def test_exact_counts_are_not_shown_as_samples(browser, tmp_path):
    bareperf("record", "--exact", "--", "true", cwd=tmp_path)
    bareperf("export", "-o", "page.html", cwd=tmp_path)
    page = Page(browser, tmp_path / "page.html")
    count = info(tmp_path / "bareperf.data")["events"][0]["weight"]
    assert page["zoom"].text == f"{count:,} instructions"
    assert not page["timeline"].is_displayed()
