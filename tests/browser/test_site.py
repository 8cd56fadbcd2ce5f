"""Using the built book in Chromium, with no kernel and no network."""

import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

ROOT = Path(__file__).resolve().parents[2]
CHAPTERS = sorted(ROOT.glob("notebooks/*/*.ipynb"))
WITH_ABLATION = [
    path.relative_to(ROOT).as_posix()
    for path in CHAPTERS
    if path.parent.name == "mechanisms" or "explore ablation" in path.read_text("utf-8")
]
MODEL = "notebooks/mechanisms/gaussian_leader"


def pixels(figure):
    return figure.locator(".panels").screenshot()


@pytest.mark.parametrize("name", WITH_ABLATION, ids=lambda name: Path(name).stem)
def test_the_keyboard_moves_the_ablation(name, visit, page):
    visit(name)
    ablation = page.locator(".ablation").first
    caption = ablation.locator(".caption")

    def press(control, key):
        before = caption.text_content()
        control.press(key)
        expect(caption).not_to_have_text(before)
        return pixels(ablation)

    # A first change swaps the still for layers, so compare two changed frames with each other.
    other_data = press(ablation.get_by_label("data set"), "ArrowDown")
    control = ablation.locator("input").first
    at_end = control.input_value() == control.get_attribute("max")
    key = {"checkbox": "Space", "range": "ArrowLeft" if at_end else "ArrowRight"}
    assert press(control, key[control.get_attribute("type")]) != other_data


def test_an_animation_plays_and_pauses(visit, page):
    visit(MODEL)
    animation = page.locator(".explore:has(button)").first
    slider, before = animation.locator("input"), pixels(animation)
    assert slider.input_value() == "0"
    animation.get_by_role("button", name="Play").press("Enter")
    page.wait_for_function("slider => slider.value >= 2", arg=slider.element_handle())
    animation.get_by_role("button", name="Pause").press("Enter")
    expect(animation.get_by_role("button", name="Play")).to_be_visible()
    assert pixels(animation) != before


def test_a_slider_is_disabled_while_its_mechanism_is_off(visit, page):
    visit(MODEL)
    ablation = page.locator(".ablation")
    for checked in False, True:
        ablation.get_by_role("checkbox").set_checked(checked)
        expect(ablation.get_by_role("slider")).to_be_enabled(enabled=checked)


def test_a_phone_shows_controls_with_their_results(visit, page):
    visit("notebooks/mechanisms/psova1", width=390)
    for figure in page.locator(".explore").all():
        figure.locator("img").last.evaluate(
            "image => image.scrollIntoView({block: 'end', behavior: 'instant'})"
        )
        for part in ["input >> nth=0", ".caption", "img >> nth=-2", "img >> nth=-1"]:
            expect(figure.locator(part)).to_be_in_viewport(ratio=0.99)


def test_only_a_table_that_is_cut_has_a_cue(visit, page):
    visit(MODEL, width=390)
    box = page.locator(".pst-scrollable-table-container").first
    expect(box).not_to_have_class(re.compile("cut"))
    box.locator("table").evaluate("table => table.style.minWidth = '900px'")
    page.set_viewport_size({"width": 380, "height": 900})
    expect(box).to_have_class(re.compile("cut"))


def test_choosing_a_section_closes_the_drawer(visit, page):
    visit(MODEL, width=390)
    page.locator(".secondary-toggle:visible").first.click()
    link = page.locator("#pst-secondary-sidebar-modal").get_by_role("link", name="What we found")
    link.click()
    expect(link).not_to_be_in_viewport()
    expect(page.locator("#what-we-found h2")).to_be_in_viewport()


def test_the_contents_open_on_a_phone(visit, page):
    visit(MODEL, width=400)
    contents = page.locator("nav.bd-docs-nav")
    expect(contents).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").first.click()
    expect(contents).to_be_in_viewport()


@pytest.fixture(scope="module")
def served(site):
    """The site's address on a local server, under a sub-path as on GitHub Pages."""
    handler = partial(SimpleHTTPRequestHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@pytest.mark.parametrize("from_disk", [True, False], ids=["disk", "server"])
def test_search_leads_from_the_front_page_to_a_chapter(from_disk, site, served, page, faults):
    page.goto((site / "index.html").as_uri() if from_disk else served)
    page.locator(".search-button-field").click()
    page.keyboard.type("mirroring\n")
    results = page.locator("#search-results")
    expect(results).to_contain_text("Search finished", timeout=20_000)
    expect(results.locator("a[href*='references']")).to_have_count(0)
    if not from_disk:
        expect(results.locator("li:not(:has(.context))")).to_have_count(0, timeout=20_000)
        expect(results.locator(".context").first).to_contain_text("mirror", ignore_case=True)
    results.locator("a[href$='mechanisms/mirroring.html']").first.click()
    expect(page.locator("mjx-container").first).to_be_visible()


def test_search_puts_a_chapter_first_and_quotes_only_prose(served, page, faults):
    page.goto(f"{served}search.html?q=rank-refine")
    results = page.locator("#search-results")
    expect(results).to_contain_text("Search finished", timeout=20_000)
    expect(results.locator("li a").first).to_have_attribute(
        "href", re.compile("default_search.html$")
    )
    expect(results.locator("li").first.locator(".context")).to_be_visible()
    expect(results).not_to_contain_text(re.compile("Download this notebook|Show the|Contents"))


def test_a_notebook_and_its_tables_download(served, page, faults):
    name = "notebooks/experiments/bajer2020"
    page.goto(f"{served}{name}.html")

    def download(link):
        with page.expect_download() as started:
            link.click()
        return started.value

    notebook = download(page.get_by_role("link", name="Download this notebook"))
    assert notebook.suggested_filename == "bajer2020.ipynb"
    assert notebook.path().read_bytes() == (ROOT / f"{name}.ipynb").read_bytes()
    table = download(page.locator("a[download$='.csv']").first)
    assert table.suggested_filename.endswith(".csv")
    assert min(pd.read_csv(table.path()).shape) > 1


def test_a_plain_citation_lands_on_its_entry(visit, page):
    visit(MODEL)
    page.locator("article a[href*='references.html']", has_text="Xie").first.click()
    expect(page.locator(":target")).to_contain_text("Hailun Xie")
    expect(page.locator(":target")).to_be_in_viewport()
