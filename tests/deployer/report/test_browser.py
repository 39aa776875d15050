"""The page in headless Chromium. Every test also fails on a console message or a network request."""

import shlex
import tomllib
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from sandbox.samples.meteologica import generate_forecast
from tests.deployer.operations.helpers import HUBS_HEADER, load_deals, load_rows
from tests.integration.pipelines.forecast_files import JOB, PLAN
from tests.support.project import clone_project

SCRIPT = "</script><script>document.title='ran'</script><img src=x>"
LABEL = "<a href='//localhost'>A</a> & <b>%{y}</b>"
FACT = "prj-data-dm-industrial-local.DM.FACT_energy_price_forecast"
VIEWS = ("overview", "runs", "rejects", "lineage", "catalog")

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def reported_project(applied_warehouse, tmp_path_factory):
    """A project with a report that has HTML in a rejected cell, a held file's name and chart labels."""
    directory = tmp_path_factory.mktemp("report")
    with clone_project(applied_warehouse, directory) as project:
        lines = generate_forecast(
            "France", datetime.now(UTC).replace(microsecond=0), days=1
        ).text.splitlines()
        lines[9] = f"{lines[9].rpartition(',')[0]},{SCRIPT}"
        project.run_loaders(
            "file", "meteologica_france", project.write_input("a.csv", "\n".join(lines)), "--run"
        )
        load_rows(project, "irm_hubs", HUBS_HEADER, ["TTF,gas,NL,EUR"])
        load_deals(project, D1=1, hub="NOHUB")
        hubs = project.write_input("<i>hubs.csv", "hub,commodity,country,currency\n,gas,FR,EUR\n")
        project.run_loaders("file", "irm_hubs", hubs, "--run", exit_code=1)
        query = f'SELECT "{LABEL}", name, 1 FROM UNNEST(["{LABEL}", "B"]) AS name'
        chart = f"[[charts]]\ntitle = 'Labels'\nkind = 'bar'\nquery = '''{query}'''\n"
        project.edit_file("config/charts.toml", "[[charts]]", f"{chart}[[charts]]")
        query = "SELECT TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL n DAY), n FROM UNNEST([-1, 1]) AS n"
        with (project.root / "config/charts.toml").open("a") as file:
            file.write(f"\n[[charts]]\ntitle = 'Spans now'\nquery = '{query}'\n")
        project.run_deploy("report", "--out", project.temp_directory / "report.html")
        yield project


@pytest.fixture(scope="module")
def monitored_page(browser, reported_project):
    page, unexpected_events = browser.new_page(), []
    url = (reported_project.temp_directory / "report.html").as_uri()
    page.on("console", lambda message: unexpected_events.append(message.text))
    page.on("pageerror", lambda error: unexpected_events.append(error.stack))
    page.on("request", lambda request: request.url.startswith(url) or unexpected_events.append(request.url))
    page.goto(url)
    return page, unexpected_events


@pytest.fixture
def page(monitored_page):
    page, unexpected_events = monitored_page
    page.set_viewport_size({"width": 1280, "height": 800})
    open_view(page, "overview")
    yield page
    events, unexpected_events[:] = unexpected_events[:], []
    assert events == []


def open_view(page, view):
    page.click(f"nav a[href='#{view}']")
    expect(page.locator(f"#view-{view}")).to_be_visible()


def test_problem_shows_recovery_commands(page, reported_project):
    [(batch,)] = reported_project.query_rows("SELECT batch_id FROM STG.V_batches WHERE state = 'HELD'")
    held = page.locator(".problem[data-status=HELD]")
    expect(held).to_contain_text("<i>hubs.csv: All of its rows are rejected.")
    expect(held.locator("code")).to_have_text(
        ["deploy logs --rejects irm_hubs", f"deploy release {batch}", f"deploy release {batch} --discard"]
    )
    held.get_by_text("Downstream impact").click()
    expect(page.locator(".node[data-id=irm_hubs] .badge")).to_have_text("HELD")
    expect(page.locator(".node", has_text="V_FACT_irm_energy_deals_daily")).to_be_visible()


def test_markup_in_rejected_cell_is_escaped(page):
    open_view(page, "rejects")
    expect(page.locator(".value")).to_have_text(SCRIPT)
    open_view(page, "runs")
    expect(page.locator("#runs-steps")).to_contain_text(SCRIPT[:20])
    assert page.title().endswith("Data Ocean · local")
    assert page.locator("img").count() == 0


def test_content_security_policy_blocks_injected_script(page, monitored_page):
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in monitored_page[1].pop()


def test_charts_render_with_escaped_labels(page):
    labels, prices = page.locator("[data-chart='0']"), page.locator("[data-chart='1']")
    labels.scroll_into_view_if_needed()
    expect(prices.locator(".scatterlayer .trace")).to_have_count(1)
    expect(labels.locator(".legendtext")).to_have_text([LABEL, "B"])
    expect(labels.locator(".xtick")).to_have_text([LABEL])
    assert labels.locator("a").count() == 0


def test_timeline_cell_links_to_steps_and_equivalent_command(page, reported_project):
    page.click("[data-scale=day]")
    page.click(f"[data-timeline={PLAN}] .rejected")
    expect(page.locator("#runs-timeline p")).to_contain_text("1 rejected")
    command = shlex.split(page.inner_text("#runs-command code"))
    steps = [step["step"] for step in reported_project.run_deploy_json(*command[1:])]
    assert "Staging to ODS" in steps
    assert command[-2:] == ["--limit", "1000000"]
    expect(page.locator("#runs-steps [data-label=Step]")).to_have_text(steps[::-1])
    page.check("#runs-problems")
    expect(page.locator("#runs-steps [data-label=Step]")).to_have_text(["Staging to ODS"])


def test_search_matches_columns_descriptions_and_legacy_jobs(page):
    open_view(page, "catalog")
    headings = page.locator(".entry h3")
    page.fill("#search", "gsheet_oee")
    expect(headings).to_have_text(["feedoeeindustrialSTALE"])
    page.fill("#search", "no such & thing?")
    expect(page.locator("#result-count")).to_have_text("0 results")
    page.fill("#search", "LOSS_CODE headers")
    expect(headings).to_have_text(["tableDM.FACT_oee_lossesindustrial"])
    headings.click()
    expect(page.locator(".entry tr", has_text="loss_code")).to_contain_text("INT64")
    page.get_by_text("Show lineage").click()
    expect(page.locator(".node[aria-current]")).to_contain_text("FACT_oee_losses")


def test_lineage_navigates_on_click_and_hides_generated_objects_by_default(page):
    open_view(page, "lineage")
    page.select_option("#lineage-selector", PLAN)
    expect(page.locator(".node[data-kind=feed]")).to_have_count(6)
    page.click(f".node[data-id='{FACT}']")
    expect(page.locator(".node[data-kind=feed]")).to_have_count(4)
    expect(page.locator("#lineage-entry")).to_contain_text(JOB)
    page.click(".node[data-id=meteologica_italy]")
    expect(page.locator(".node[data-kind=feed]")).to_have_count(1)
    expect(page.locator(".node[data-kind=table] b")).to_have_text(["ODS table", "DM table"])
    expect(page.locator("#graph path")).to_have_count(page.locator(".node").count() - 1)
    assert "STG" not in page.inner_text("#graph")
    page.check("#lineage-generated")
    expect(page.locator(".node", has_text="V_typed_meteologica_italy")).to_be_visible()
    page.go_back()
    expect(page.locator("#lineage-selector")).to_have_value(FACT)


@pytest.mark.parametrize("url", ["#runs?of=constructor&scale=x&at=9", "#lineage?of=gone", "#toString"])
def test_link_with_unknown_target_opens_a_view(page, url):
    page.evaluate("url => { location.hash = url; renderRoute(); }", url)
    expect(page.locator("section:visible h2").first).to_be_visible()


def open_link(page, fragment):
    page.evaluate(
        "fragment => new Promise((resolve) => {"
        "  addEventListener('hashchange', () => resolve(), { once: true }); location.hash = fragment; })",
        fragment,
    )


def test_warning_assertion_is_listed_but_not_counted_as_a_reject(page):
    expect(page.locator(".problem[data-status=WARNING]")).to_contain_text(
        'found 1 row, such as {"deal_id":"D1"'
    )
    title = page.get_attribute("[data-timeline=J009_ODS_TO_DM_FACT_IRM_DEALS] .rejected", "title")
    assert title.endswith("1 row written, 1 assertion violation")


def test_reject_count_links_to_its_feed_with_key_and_dm_state(page):
    page.set_viewport_size({"width": 1280, "height": 240})
    open_link(page, "#runs?of=meteologica_france")
    page.click("#runs-steps [data-label=Rejected] a")
    section = page.locator("[data-feed=meteologica_france]")
    expect(section.locator("summary")).to_be_in_viewport()
    expect(section.locator("[data-label=Key]")).to_contain_text("series=forecast")
    expect(section.locator("[data-label='In DM']")).to_have_text("missing")
    open_link(page, "#rejects?of=oee")
    expect(page.locator("#rejects-notice")).to_have_text("oee has no uncorrected rejected rows.")


def test_catalog_finds_every_alias_and_qualified_columns(page, reported_project):
    def search_ids(query):
        return page.evaluate(
            "q => (renderCatalogView({ q }), "
            "[...document.querySelectorAll('.entry')].map((row) => row.dataset.id))",
            query,
        )

    aliases = tomllib.loads((reported_project.root / "config/aliases.toml").read_text())
    assert [alias for alias, name in aliases.items() if name not in search_ids(alias)] == []
    for table in ("FACT_energy_price_forecast", "industrial.DM.FACT_energy_price_forecast", FACT):
        assert search_ids(f"{table}.period_end") == [FACT]
    assert search_ids(f"{FACT}.no_such_column") == []


def test_lineage_resolves_short_names_and_reports_unknown_or_ambiguous_ones(page):
    page.set_viewport_size({"width": 700, "height": 400})
    open_link(page, "#lineage?of=DPL.V_complaint_rate")
    expect(page.locator(".node[aria-current]")).to_contain_text("V_complaint_rate")
    expect(page.locator(".node[aria-current]")).to_be_in_viewport(ratio=1)
    open_link(page, "#lineage?of=V_sfc_case")
    expect(page.locator("#graph")).to_contain_text("Several objects are named V_sfc_case")
    open_link(page, "#lineage?of=DPL.V_missing")
    expect(page.locator("#graph")).to_contain_text("There is no pipeline, feed or object DPL.V_missing.")
    expect(page.locator(".node")).to_have_count(0)


def test_chart_that_spans_the_present_has_a_now_line(page):
    chart = page.locator("figure", has_text="Spans now")
    chart.scroll_into_view_if_needed()
    expect(chart.locator(".annotation-text")).to_have_text("now")
    expect(chart.locator(".shapelayer path")).to_have_count(1)


def test_no_view_overflows_narrow_viewport_in_dark_mode(page):
    page.set_viewport_size({"width": 320, "height": 740})
    page.emulate_media(color_scheme="dark")
    for view in VIEWS:
        open_view(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") == 320, view
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 19, 26)")


def test_ages_advance_and_outdated_page_shows_notice(page):
    page.clock.set_fixed_time(datetime.now(UTC) + timedelta(hours=20))
    page.reload()
    expect(page.locator("[data-age]").first).to_have_text("20 h ago")
    expect(page.locator("#outdated")).to_be_hidden()
    page.clock.set_fixed_time(datetime.now(UTC) + timedelta(days=3))
    page.reload()
    expect(page.locator("#outdated")).to_contain_text("This page is 3 days old")
