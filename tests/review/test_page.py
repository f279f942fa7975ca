"""The page in headless Chromium, opened from disk."""

import io
import os
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from lungseg_monai.inference.batch.folder import ResultFolder
from lungseg_monai.inference.batch.journal import Journal
from lungseg_monai.inference.batch.table import COLUMNS
from lungseg_monai.io.layout import Layout
from lungseg_monai.io.spreadsheet import read_csv, write_csv
from tests.inference.films import phantom, save_film
from tests.io.dicoms import levels
from tests.io.forms import orientation_exif

AWKWARD = [
    '<img src=x onerror="document.title=1">.png',
    "=1+1;@2.png",
    "50% #1 ?'.png",
    "胸部.png",
    os.fsdecode(b"caf\xe9.png"),
]


def names(page):
    return page.locator(".card .name").all_text_contents()


def export(page):
    with page.expect_download() as download:
        page.click("#export")
    download.value.save_as("marked.csv")
    return list(read_csv(Path("marked.csv")))


def test_worst_first_with_filters_marks_and_their_export(predict, review, open_page):
    for seed in range(6):
        save_film(Path(f"in/{seed}.png"), seed)
    one_lung = phantom()[0]
    one_lung[:, 64:] = 0.8 + one_lung[:, 64:] / 5
    Image.fromarray(levels(one_lung, 255)).save("in/one lung.png")
    Path("in/empty.png").touch()
    rows = predict("in", status=1)
    review("out")
    page = open_page()

    def having(status):
        found = (row for row in rows.values() if row["status"] == status)
        return [row["input"] for row in sorted(found, key=lambda row: float(row["quality"] or 0))]

    assert "in/one lung.png" in having("review") and len(having("ok")) > 2
    assert names(page) == [*having("review"), *having("ok"), "in/empty.png"]
    assert page.locator(".card image").count() == 7 and "8 files" in page.inner_text("#about")
    page.click("[data-status=ok]")
    assert names(page) == having("ok")
    page.click("#reset")
    page.click("[data-cause='the file is empty']")
    assert names(page) == ["in/empty.png"]
    page.click("#reset")
    page.locator("#histogram button:enabled").last.click()
    assert max(rows.values(), key=lambda row: row["quality"])["input"] in names(page) and len(names(page)) < 7
    page.click("#reset")

    first, second = names(page)[:2]
    page.locator(".card .mark").first.click()
    page.locator(".card .open").first.click()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("m")
    assert page.inner_text("#viewer-name") == second
    assert f"{int(rows[second]['left_area_px']):,} px" in page.inner_text("#viewer-numbers")
    page.keyboard.press("o")
    assert page.locator("#viewer path").first.is_hidden()

    review("out")
    page = open_page()
    page.click("#only-marked")
    assert names(page) == [first, second]
    assert [(row["input"], row["status"]) for row in export(page)] == [
        (name, rows[name]["status"]) for name in (first, second)
    ]
    assert list(predict("marked.csv", out="again")) == [
        str(Path(name).absolute()) for name in (first, second)
    ]


def test_names_stay_text(predict, review, open_page):
    for name in AWKWARD:
        save_film(Path(name))
    predict(*AWKWARD, out="<b>out")
    review("<b>out", "--pictures", "0")
    page = open_page("<b>out/review")
    assert names(page)[:4] == AWKWARD[:4]
    assert page.title() == "<b>out · lungseg review" and not page.locator("img").count()
    for button in page.locator(".card .mark").all():
        button.click()
    assert page.locator(".card image").count() == len(AWKWARD), "each link leads to its file"
    assert [row["input"] for row in export(page)] == AWKWARD
    assert b"\"'=1+1;'@2.png\"" in Path("marked.csv").read_bytes()
    page.fill("#search", "<IMG")
    assert names(page) == AWKWARD[:1]


def test_a_linked_film_lies_as_its_picture_does(predict, review, open_page):
    film = levels(phantom(90, 140)[0], 255)
    film[5:30, 5:40] = 255
    Path("in").mkdir()
    for name in ("a.jpg", "b.png", "c.png"):
        Image.fromarray(np.rot90(film)).save(f"in/{name}", exif=orientation_exif(6))
    predict("in")
    # As if the model had turned this film.
    journal = Journal(Path("out/.lungseg"))
    record = journal["c.png"]
    journal.add(record._replace(turn=9, cells=record.cells | {"layout": Layout(True, True, False)}))
    journal.close()
    shots = []
    for pictures in ("0", "all"):
        review("out", "--pictures", pictures)
        page = open_page()
        page.wait_for_load_state("networkidle")
        shots.append(
            [Image.open(io.BytesIO(card.screenshot())).convert("L") for card in page.locator(".open").all()]
        )
    for linked, pictured in zip(*shots, strict=True):
        assert np.corrcoef(np.ravel(linked), np.ravel(pictured))[0, 1] > 0.97


def test_films_that_have_moved_keep_their_outlines(predict, review, open_page):
    predict(save_film(Path("in/a.png")))
    review("out", "--pictures", "0")
    shutil.rmtree("in")
    open_page().wait_for_selector("text=The film has moved")
    review("out")
    page = open_page()
    assert "no longer in" in page.inner_text("#notices") and "The film has moved" in page.inner_text(".card")
    assert page.locator(".card path").count() == 2


def test_a_long_run_loads_only_what_it_shows(predict, review, open_page):
    count = 5000
    (row,) = predict(save_film(Path("a.png"))).values()
    rows = ({**row, "input": f"{index}.png", "quality": 1 - index / 10_000} for index in range(count))
    write_csv(ResultFolder(Path("out")).table, COLUMNS, rows)
    review("out")
    page = open_page()
    assert names(page) == [f"{count - 1 - index}.png" for index in range(60)]
    assert page.evaluate("() => Object.keys(lungsegFilms)") == ["0"]
    page.fill("#page", "999")
    page.keyboard.press("Enter")
    assert names(page)[-1] == "0.png" and page.inner_text("#count") == "4,981–5,000 of 5,000"
