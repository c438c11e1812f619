"""The page's keys, buttons, filters and layout."""

from pathlib import Path

import pytest
from browser import DESKTOP, build_errors, format_rows
from selenium.webdriver import ActionChains, Keys

import kgcomplete as kg

pytest_plugins = ["command_fixtures", "review_fixtures"]


def get_value(page, selector):
    return page.find(selector).get_property("value")


def get_selected_id(page):
    return page.find("[aria-selected=true]").get_attribute("id")


def test_letters_in_a_dropdown_choose_an_option(page):
    page.press("/", Keys.TAB, "borders")
    assert get_value(page, "#relation") == "borders"
    page.press(Keys.TAB, Keys.TAB, "acc")
    assert get_value(page, "#status") == "accepted"
    assert page.get_text("#counts") == "0 shown · 0 accepted · 0 rejected"


def test_an_arrow_after_choosing_a_relation_moves_to_the_next_row(page):
    page.press("/", Keys.TAB, "borders", Keys.DOWN)
    assert (get_value(page, "#relation"), get_selected_id(page)) == ("borders", "row-1")
    page.press("a")
    assert "1 accepted" in page.get_text("#counts")


def test_a_pointers_choice_gives_the_keys_back_to_the_list(page):
    # A driver cannot click inside the native popup, and sends no pointer event to its dropdown.
    page.run_script("""
        const select = document.getElementById("relation");
        select.dispatchEvent(new PointerEvent("pointerdown"));
        select.focus();
        select.value = "borders";
        select.dispatchEvent(new Event("change"));
    """)
    page.press("a")
    assert "1 accepted" in page.get_text("#counts")


@pytest.mark.parametrize(
    ("button", "counts"), [("#accept", "1 accepted"), ("#reject", "1 rejected")]
)
def test_a_double_click_is_one_decision(page, button, counts):
    ActionChains(page.driver, duration=0).double_click(page.find(button)).perform()
    assert counts in page.get_text("#counts")
    assert get_selected_id(page) == "row-1"


def test_a_double_tap_and_a_held_key_are_one_decision_each(page):
    repeats_were_cancelled = page.run_script("""
        const button = document.getElementById("accept");
        for (const _ of "12") button.dispatchEvent(new MouseEvent("click", { detail: 1 }));
        const press = (key, repeat) => button.dispatchEvent(
            new KeyboardEvent("keydown", { key, repeat, bubbles: true, cancelable: true }));
        press("r", false);
        return !press("r", true) && !press("Enter", true);
    """)
    assert repeats_were_cancelled
    assert "1 accepted · 1 rejected" in page.get_text("#counts")


def test_undo_shows_the_row_that_it_changes(page, suggestions):
    page.press("ja")
    page.choose("#status", "rejected")
    page.press("u")
    assert page.get_text("[aria-selected=true].open .triple") == format_rows(suggestions)[1]


def test_the_controls_and_the_list_agree_after_back(page, suggestions):
    page.choose("#relation", "borders")
    page.press("/land", Keys.ENTER)
    filtered = page.get_texts(".row .triple")
    assert 0 < len(filtered) < len(suggestions)
    Path("other.html").write_text("<p>Another page.")
    page.open("other.html")
    page.driver.back()
    page.wait_until(lambda: page.get_texts(".row .triple"))
    assert (get_value(page, "#relation"), get_value(page, "#search")) == ("borders", "land")
    assert page.get_texts(".row .triple") == filtered


def test_a_search_lists_names_first_and_highlights_them(browser, model):
    triples = [
        ("NL", "borders", "ES"),
        ("PT", "borders", "ES"),
        ("MK", "has a coast on", "baltic"),
        ("PL", "has a coast on", "north-sea"),
    ]
    kg.write_review(model, "page.html", triples)
    browser.open("page.html")
    browser.press("/nörth SEA")
    assert browser.get_texts(".heading, .row .name:first-child") == [
        *("In a name or id (2)", "Poland", "North Macedonia"),
        *("In a description (1)", "Netherlands"),
    ]
    assert browser.get_texts("#row-0 mark") == ["North", "Sea"]
    browser.find(".card:last-child .filter").click()
    assert (get_value(browser, "#entity"), get_value(browser, "#search")) == ("north-sea", "")
    assert browser.get_texts(".row .triple") == ["Poland has a coast on North Sea"]


def test_rows_are_grouped_by_entity_and_filtered_by_kind(browser, model):
    triples = [("PT", "borders", "FR"), ("IT", "borders", "DE"), ("PT", "borders", "DE")]
    errors = build_errors(("IT", "borders", "FR", 0.0, "Doubted.", "IT", "PL"))
    kg.write_review(model, "page.html", triples, errors=errors)
    browser.open("page.html")
    browser.choose("#group", "head")
    assert browser.get_texts(".heading, .row .name:last-child") == [
        *("Portugal (2)", "France", "Germany"),
        *("Italy (2)", "Germany", "Poland"),
    ]
    browser.press("jj")
    assert browser.get_text("h2.triple") == "Italy borders Germany"
    for selector, value in (("#entity", "PL"), ("#entity", ""), ("#kind", "errors")):
        browser.choose(selector, value)
        assert not value or browser.get_texts(".row .triple") == ["Italy borders France → Poland"]


def test_a_phone_shows_reasons_and_every_button(page, request):
    request.addfinalizer(lambda: page.resize(*DESKTOP))
    page.resize(390, 720)
    page.press("a")
    layout = page.run_script("""
        const list = (selector) => [...document.querySelectorAll(selector)];
        const isReachable = (element) => {
            const { x, y, width, height } = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        };
        const countLines = (element) => {
            const { lineHeight, paddingTop } = getComputedStyle(element);
            return (element.clientHeight - 2 * parseFloat(paddingTop)) / parseFloat(lineHeight);
        };
        return {
            size: [document.documentElement.scrollWidth, document.documentElement.scrollHeight],
            buttons: list("button").filter(isReachable).map(({ id }) => id),
            detailHeight: document.getElementById("detail").clientHeight,
            lineCount: Math.max(...list(".link, .stop").map(countLines)),
        };
    """)
    assert layout["size"] == [390, 720]
    assert {"accept", "reject", "undo", "export", "toggle-filters"} <= {*layout["buttons"]}
    assert layout["detailHeight"] > 360
    assert round(layout["lineCount"]) == 1
    page.find("#undo").click()
    page.find("#toggle-filters").click()
    assert page.find("#entity").is_displayed()
    assert "0 accepted" in page.get_text("#counts")
