"""A domain as a CSV file."""

import pytest
from test_folders import fill

from addalib import AddalibError, load_domain

CLEAN = "file,label\n" + "".join(
    f"all/{number}.png,{label}\n" for number, label in enumerate(["é", "007", ""] * 4)
)


@pytest.fixture
def sheet(tmp_path):
    return fill(tmp_path, "all", each=12) / "labels.csv"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        f"sep=,\n{CLEAN},\n\n".replace("file,label", "File, Label ").replace("/", "\\").encode(),
        "\n".join(["file,label", *reversed(CLEAN.splitlines()[1:])]).encode(),
    ],
)
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(sheet, saved):
    sheet.write_text(CLEAN, "utf-8")
    clean = load_domain(sheet).origin
    assert (clean.classes, clean.n_images, clean.n_labelled) == (("007", "é"), 12, 8)
    sheet.write_bytes(saved)
    assert load_domain(sheet).origin == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "gone.png,a", "line 14: there is no file 'gone.png'"),
        (CLEAN + "all/0.png,b", "line 14: all/0.png already has the label é"),
        (CLEAN + "all/0.png,a,b", "line 14 has more cells"),
        (CLEAN.replace("label", "kind"), "needs a row of headings"),
        ("file,label\n", "lists no images"),
    ],
)
def test_a_bad_sheet_is_refused_by_its_line(sheet, text, message):
    sheet.write_text(text, "utf-8")
    with pytest.raises(AddalibError, match=message):
        load_domain(sheet)


def test_an_accent_in_a_files_name_may_be_spelt_either_way(sheet):
    (sheet.parent / "all/0.png").rename(sheet.parent / "all/\u00e9.png")
    sheet.write_text(CLEAN.replace("all/0.png", "all/e\u0301.png"), "utf-8")
    assert load_domain(sheet).origin.n_images == 12


def test_a_label_with_an_invisible_character_makes_no_class_of_its_own(sheet):
    sheet.write_text(CLEAN.replace("007", "007\x1b", 1), "utf-8")
    with pytest.raises(AddalibError, match="line 3: .* control character"):
        load_domain(sheet)
