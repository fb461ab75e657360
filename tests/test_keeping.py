"""Nothing that a user has edited, and no last good report, is ever lost."""

import pytest

from addalib.batch import runfolder


def texts(folder):
    return sorted(path.read_text() for path in folder.iterdir() if path.is_file())


def test_every_version_of_a_replaced_file_is_kept_once(tmp_path):
    for edit in ("first edit", "second edit"):
        (tmp_path / "predictions.csv").write_text(edit)
        for _ in range(2):
            runfolder.publish(tmp_path, {"predictions.csv": "ours"})
    assert texts(tmp_path / "earlier") == ["first edit", "second edit"]


def test_a_new_report_retires_the_last_ones_files_and_no_other(tmp_path):
    runfolder.publish_report(tmp_path, {"report.html": "good", "tables/old.csv": "old"})
    (tmp_path / "tables/mine.csv").write_text("mine")
    runfolder.publish_report(tmp_path, {"tables/new.csv": "new"})
    assert (tmp_path / "report.html").read_text() == "good"
    assert (texts(tmp_path / "tables"), texts(tmp_path / "earlier/tables")) == (
        ["mine", "new"],
        ["old"],
    )


@pytest.mark.parametrize("emptied", [".addalib-run", "report/files.json"])
def test_an_empty_bookkeeping_file_is_mended(tmp_path, emptied):
    runfolder.publish_report(tmp_path, {"records/old.json": "old"})
    (tmp_path / emptied).write_text("")
    runfolder.publish_report(tmp_path, {"records/new.json": "new"})
    assert (texts(tmp_path / "records"), texts(tmp_path / "earlier/records")) == (["new"], ["old"])
