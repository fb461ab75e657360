import re
import shutil
import subprocess

import pandas as pd
import pytest
from conftest import ROOT, addalib_command, run_cells, unavailable

from addalib import load_results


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
    images = page.eval_on_selector_all("figure img", "all => all.map(i => [i.naturalWidth, i.alt])")
    assert len(images) == 9
    assert all(width > 300 and len(alt) > 15 for width, alt in images)
    assert page.locator(".formula img").first.bounding_box()["height"] > 10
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
    assert b"Table 2." in (tmp_path / "report.html").read_bytes()


def test_the_report_cites_the_paper_and_links_to_pages_with_titles_of_their_own(report, browser):
    page, _ = report
    links = page.eval_on_selector_all("main a", "all => all.map(a => a.href)")
    assert links[0] == "https://arxiv.org/abs/2412.19391"
    stage, titles = browser.new_page(offline=True), {page.title()}
    for link in links[1:]:
        stage.goto(link)
        titles.add(stage.title())
        assert "printed" in stage.title()
    assert len(titles) == 4


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """The report of the paper's seeds, from their records alone."""
    folder = tmp_path_factory.mktemp("paper")
    shutil.copytree(ROOT / "figures/paper/records", folder / "records")
    run_cells("04_report", records=folder)
    return folder


def test_the_published_records_give_the_published_numbers(published):
    for name in ("results.csv", "claims.csv", "tables/table-1.csv", "tables/table-2.csv"):
        now, then = (pd.read_csv(folder / name) for folder in (published, ROOT / "figures/paper"))
        pd.testing.assert_frame_equal(now[then.columns], then)
    both = load_results(published, ROOT / "figures/best-revision-1")
    assert both.groupby("recipe").adapted_target.mean().round(3).tolist() == [0.582, 0.976]


def test_no_two_published_folders_disagree_on_a_verdict():
    claims = pd.concat(map(pd.read_csv, ROOT.glob("figures/*/claims.csv")))
    firm = claims[(claims["verdict"] != "not run") & claims["note"].isna()]
    assert (
        firm.groupby("claim")["verdict"].nunique().max() == 1 < firm["claim"].value_counts().max()
    )


MEASURES = """() => ({
  page: document.documentElement.scrollWidth,
  shrunk: Math.min(1, ...[...document.querySelectorAll('figure img')].map(i => i.width / i.naturalWidth)),
  scrolled: [...document.querySelectorAll('table')].filter(t => t.offsetWidth > t.parentNode.clientWidth + 1).map(t => t.id),
})"""  # noqa: E501


@pytest.mark.parametrize("width", [390, 1280])
def test_every_page_fits_a_phone_and_a_laptop(browser, finished_project, published, width):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    for path in (*finished_project.glob("runs/tiny/**/*.html"), published / "report.html"):
        page.goto(path.as_uri())
        found = page.evaluate(MEASURES)
        assert found["page"] <= width, path
        assert found["shrunk"] > 0.5, path  # labels of 9 points stay 8 pixels high
        assert width == 390 or not found["scrolled"], path
    page.locator("#table-2").evaluate("table => table.parentNode.scrollBy(500, 0)")
    assert page.locator("#table-2 td").first.bounding_box()["x"] >= 0


def test_the_latex_tables_compile_and_fit_the_page(published, tmp_path):
    if not shutil.which("pdflatex"):
        unavailable("pdflatex is not on PATH")
    tables = {path.stem: path.read_text("utf-8") for path in published.glob("tables/*.tex")}
    body = "".join(f"{text}\\ref{{tab:{name}}}\\clearpage\n" for name, text in tables.items())
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{start}\n{body}\\end{{document}}", "utf-8")
    for _ in range(2):
        command = ["pdflatex", "-halt-on-error", "all.tex"]
        log = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout
    assert len(tables) > 10
    assert not re.findall(rb"Overfull|too large|undefined", log)
