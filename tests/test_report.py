import re
import shutil

import pytest
from conftest import addalib_command


@pytest.fixture(scope="module")
def report(browser, finished_project):
    """The page in a real browser with the network off, and every address that it asked for."""
    page, requests = browser.new_page(offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((finished_project / "runs/tiny/report.html").as_uri())
    return page, requests


def test_the_report_is_one_file_with_drawn_formulas_and_described_images(report):
    page, requests = report
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    images = page.eval_on_selector_all("img", "all => all.map(i => [i.naturalWidth, i.alt])")
    assert len(images) == 9
    assert all(width > 300 and len(alt) > 15 for width, alt in images)
    assert page.locator("math[display=block]").first.bounding_box()["height"] > 10
    text = page.inner_text("main")
    assert not re.findall(r"\\mathcal|\$|import |show\(|\b(?:None|nan)\b", text)


def test_the_report_opens_with_its_caveat_and_its_results(report):
    page, _ = report
    assert page.inner_text("blockquote").startswith("These are not the paper's data")
    assert page.locator("#table-1").bounding_box()["y"] < page.viewport_size["height"]


def test_the_table_of_contents_leads_to_the_sections(report):
    page, _ = report
    assert (
        page.locator("nav a").all_inner_texts()
        == page.locator("main :is(h2, h3)").all_inner_texts()
    )
    page.click("nav >> text=printed → street")
    assert abs(page.locator("h3").bounding_box()["y"]) < 5


def test_tables_are_rebuilt_from_the_records_alone(finished_project, tmp_path):
    out = finished_project / "runs/tiny"
    shutil.copytree(out / "records", tmp_path / "records")
    addalib_command("tables", tmp_path, cwd=tmp_path)
    for path in [*out.glob("*.csv"), out / "provenance.json", *out.glob("tables/*")]:
        assert (tmp_path / path.relative_to(out)).read_bytes() == path.read_bytes()
