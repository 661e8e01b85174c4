"""The explorer in Chromium, served and as a file."""

import os
import re
import shutil
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import x2vec

OFFLINE = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
# The share of the map that is not background, and where that lies on average.
INK = """() => {
  const canvas = document.getElementById("points"), { width, height } = canvas;
  const pixels = new Int32Array(canvas.getContext("2d").getImageData(0, 0, width, height).data.buffer);
  let count = 0, sum = 0;
  pixels.forEach((pixel, at) => { if (pixel !== pixels[0]) { count++; sum += at % width; } });
  return [count / pixels.length, sum / count];
}"""


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        reason = "No Chromium: put one on PATH, or name it in $CHROMIUM."
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def page(browser):
    """Fails its test if a script fails, breaks the page's policy, or asks anything of another host."""
    page, faults = browser.new_page(viewport={"width": 1100, "height": 700}, reduced_motion="reduce"), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on(
        "request", lambda sent: urlsplit(sent.url).hostname in (None, "127.0.0.1") or faults.append(sent.url)
    )
    yield page
    page.close()
    assert not faults


def visit(page, url):
    page.goto(url)
    if url.startswith("http"):
        enter(page, "#token", "open-sesame")
    expect(page.locator("#details h2")).to_be_attached()


def enter(page, field, text):
    page.fill(field, text)
    page.press(field, "Enter")


def names(page, panel):
    return page.locator(f"{panel} .row .name > bdi:first-child")


def address(page):
    return parse_qs(urlsplit(page.url).fragment)


def centre(page):
    box = page.locator("#map").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_page_shows_nothing_until_it_has_the_token(page, server):
    page.goto(f"{server.url}/#space=words&key=king")
    expect(page.locator("#unlock")).to_be_visible()
    enter(page, "#token", "open")
    expect(page.locator("#unlock-why")).to_contain_text("That was not the token")
    expect(page.locator("#space option")).to_have_count(0)
    enter(page, "#token", "open-sesame")
    expect(page.locator("#details h2")).to_have_text("king")
    page.reload()
    expect(page.locator("#details h2")).to_have_text("king")
    assert "open-sesame" not in page.url


def test_a_server_without_a_token_asks_for_none(page, stocked, serving):
    with serving(stocked) as server:
        page.goto(f"{server.url}/#space=words&key=king")
        expect(page.locator("#details h2")).to_have_text("king")
        expect(page.locator("#unlock")).to_be_hidden()


def test_search_shows_neighbours_and_the_address_holds_them(page, server, stocked):
    visit(page, f"{server.url}/#space=words")
    page.keyboard.press("/")
    page.keyboard.type("MAN")
    expect(page.locator("#search-options li")).to_have_text(["man", "woman"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    nearest = [hit.key for hit in stocked["words"].similar("woman")]
    expect(names(page, "#details")).to_have_text(nearest)
    expect(page.locator("#details dd")).to_have_text(["blue", "2"])
    page.reload()
    names(page, "#details").first.click()
    expect(page.locator("#details h2")).to_have_text("queen")
    page.go_back()
    expect(page.locator("#details h2")).to_have_text("woman")
    enter(page, "#where", "rank = 50")
    expect(names(page, "#details")).to_have_text(["w50"])


def test_hover_click_pan_and_lasso(page, server, eventually):
    visit(page, f"{server.url}/#space=words")
    x, y = centre(page)
    share, before = eventually(lambda: (ink := page.evaluate(INK))[0] and ink)
    assert 0.001 < share < 0.5
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 25, y, steps=3)
    page.mouse.up()
    eventually(lambda: page.evaluate(INK)[1] == pytest.approx(before + 25, abs=6))
    expect(page).to_have_url(re.compile("view=-"))

    page.keyboard.press("-")
    page.keyboard.press("s")
    expect(page.locator("#details")).to_contain_text("1,200 keys")
    expect(page.locator("#details h2")).to_have_text("Selection")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="green").click()
    expect(page.locator("#details")).to_contain_text("400 keys")

    page.wait_for_timeout(100)  # the camera has gone to that group, so the middle of the map has points
    found = next(d for d in range(0, 200, 10) if page.mouse.move(x + d, y) or page.is_visible("#tip"))
    expect(page.locator("#tip")).to_contain_text("team: green")
    key = page.locator("#tip bdi").first.inner_text()
    page.mouse.click(x + found, y)
    expect(page.locator("#details h2")).to_have_text(key)

    page.click("#lasso")
    page.mouse.move(x + found - 15, y - 15)
    page.mouse.down()
    for dx, dy in (15, -15), (15, 15), (-15, 15):
        page.mouse.move(x + found + dx, y + dy)
    page.mouse.up()
    expect(page.locator("#details h2")).to_have_text("Selection")
    assert key in (caught := names(page, "#details").all_inner_texts())
    assert len(caught) < 100


def test_analogy(page, server):
    visit(page, f"{server.url}/#space=words")
    page.get_by_role("tab", name="Analogy").click()
    for term, key in zip("abc", ("man", "kng", "woman"), strict=True):
        enter(page, f"#term-{term}", key)
    page.locator("#analogy").get_by_role("button", name="king").click()
    expect(page.locator("#term-d")).to_have_text("queen")
    assert [address(page)[term] for term in "abc"] == [["man"], ["king"], ["woman"]]
    expect(page.get_by_role("tab", name="Cart")).to_be_hidden()


def test_documents_have_no_cart_though_they_recommend_tags(page, server):
    visit(page, f"{server.url}/#space=tagged&key=0")
    expect(names(page, "#details")).to_have_count(10)
    expect(page.get_by_role("tab")).to_have_text(["Details", "Analogy"])


def test_cart_in_a_narrow_dark_window(page, server, stocked):
    page.set_viewport_size({"width": 380, "height": 740})
    page.emulate_media(color_scheme="dark")
    visit(page, server.url)
    page.select_option("#space", "shop")
    page.get_by_role("tab", name="Cart").click()
    expect(page.locator("#cart")).to_contain_text("Best sellers")
    enter(page, "#cart-add", "tea no. 3")
    hits = stocked["shop"].recommend(["tea3"], explain=True)
    expect(names(page, "#cart-answer")).to_have_text([hit.label for hit in hits])
    together = hits.details[0]["because"][0]["together"]
    expect(page.locator("#cart-answer small").first).to_have_text(f"{together}× with Tea no. 3")
    page.get_by_role("button", name="Add to the cart").first.click()
    expect(names(page, "#cart-answer")).to_have_text(
        [h.label for h in stocked["shop"].recommend(["tea3", hits[0].key])]
    )
    page.get_by_role("button", name="Remove from the cart").first.click()
    assert address(page)["cart"] == [hits[0].key]
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    expect(page.locator("#stage")).to_have_css("background-color", "rgb(14, 17, 23)")
    page.click("#theme")
    expect(page.locator("#stage")).to_have_css("background-color", "rgb(251, 251, 253)")


def test_a_button_clusters_and_the_page_follows_versions(page, store, serving):
    store.import_vectors("pairs", np.repeat(np.eye(2), 10, axis=0) + np.linspace(0, 0.1, 20)[:, None])
    with serving(store, "--write", token="open-sesame") as server:
        visit(page, server.url)
        expect(page.locator("#caption")).to_contain_text("PCA")
        enter(page, "#cluster-count", "2")
        expect(page.locator("#job")).to_be_visible()
        expect(page.locator("#details .row .figure")).to_have_text(["10", "10"])
        store["pairs"].remove("19")
        page.wait_for_timeout(600)
        enter(page, "#search", "3")
        expect(page.locator("#caption")).to_contain_text("19 keys")


def test_an_exported_page_works_alone_and_keeps_keys_as_text(page, stocked, hostile, tmp_path):
    words = stocked["words"]
    made = x2vec.Map.run(words._loaded, "pca")
    path = made.plot(tmp_path / "map.html", color="rank", title=hostile, show="team")
    visit(page, path.as_uri())
    expect(page.locator("#color")).to_have_value("rank")
    enter(page, "#search", "onerror")
    expect(page.locator("#details h2")).to_have_text(hostile)
    expect(names(page, "#details")).to_have_text([hit.key for hit in words.similar(hostile)])
    expect(page.locator("#details dd")).to_have_text(["4", "green"])
    expect(page).to_have_title(f"{hostile} · x2vec")
    assert page.locator("img").count() == 0


def test_an_exported_page_works_without_columns(page, stocked, eventually, tmp_path):
    visit(page, x2vec.Map.run(stocked["words"]._loaded, "pca").plot(tmp_path / "map.html").as_uri())
    expect(page.locator("#color option")).to_have_text(["nothing"])
    eventually(lambda: page.evaluate(INK)[0])
    enter(page, "#search", "queen")
    expect(names(page, "#details")).to_have_count(10)
    expect(page.locator("#details dd")).to_have_count(0)
