import pytest

from data_ocean.config.pipelines import load_pipelines
from data_ocean.errors import ConfigError, WarehouseError
from deployer.cloud.schedules import compare_schedules
from deployer.project import Project
from sandbox.google.api import ApiError
from sandbox.server import disconnect
from tests.support.google_cloud import OUTAGE, execute_changes

PARENT = "projects/shop-dev/locations/europe-west1"
SCHEDULER = "scheduler@shop-dev.iam.gserviceaccount.com"
HOURLY = 'schedule = "every 1 hours from 00:07 to 23:07"'
TOO_MANY_REQUESTS = ApiError(429, "rateLimitExceeded", "Quota exceeded for requests per minute.")
DISABLED = ApiError(403, "forbidden", "BigQuery Data Transfer API has not been used in project 1 before.")


@pytest.fixture
def plan_schedules(project, warehouse):
    def compare_with_settings(settings=HOURLY, **options):
        project.write_file(
            "config/schedules.toml", f'[plans.SALES]\ndomain = "shop"\n{settings}' if settings else ""
        )
        environment = warehouse.environment
        return compare_schedules(
            Project(environment, pipelines=load_pipelines(environment, {})), warehouse, **options
        )

    return compare_with_settings


@pytest.fixture
def live_config(plan_schedules, google):
    """The pipeline's scheduled query, on the third page of the list."""
    for name in "SALES", "b", "c", "d", "e":
        google.transfers.add(PARENT, {"displayName": name, "dataSourceId": "scheduled_query"}, "someone")
    execute_changes(plan_schedules())
    return list(google.transfers.configs.values())[-1]


def test_pipeline_becomes_one_call_run_by_the_scheduler_account(plan_schedules, google):
    changes = plan_schedules()
    assert not google.transfers.configs
    assert execute_changes(changes) == [("CREATE", "shop-dev.SALES")]
    [config] = google.transfers.configs.values()
    assert config.pop("name").startswith(PARENT)
    assert config == {
        "displayName": "data-ocean: SALES",
        "dataSourceId": "scheduled_query",
        "params": {"query": "CALL `shop-dev.STG.SALES`('incremental', GENERATE_UUID());"},
        "schedule": "every 1 hours from 00:07 to 23:07",
        "notificationPubsubTopic": "projects/shop-dev/topics/runs",
        "ownerInfo": {"email": SCHEDULER},
    }


def test_schedule_is_found_on_any_page_and_unmanaged_ones_are_ignored(plan_schedules, live_config, google):
    assert plan_schedules() == []
    assert len(google.transfers.configs) == 6


@pytest.mark.parametrize(
    ("edit", "line"),
    [
        ({"params": {"query": "SELECT 1"}}, "- query: SELECT 1"),
        ({"schedule": "every 24 hours"}, "- schedule: every 24 hours"),
        ({"disabled": True}, "- paused: yes"),
        ({"scheduleOptions": {"disableAutoScheduling": True}}, "- on demand only: yes"),
        ({"notificationPubsubTopic": ""}, "+ topic: projects/shop-dev/topics/runs"),
        ({"ownerInfo": {"email": "someone"}}, "- runs as: someone"),
    ],
)
def test_drift_is_reported_and_reverted(plan_schedules, live_config, edit, line):
    before = dict(live_config)
    live_config.update(edit)
    [change] = plan_schedules()
    assert line in change.details
    assert execute_changes([change]) == [("UPDATE", "shop-dev.SALES")]
    assert live_config == before


def test_paused_setting_pauses_and_resumes_the_schedule(plan_schedules, live_config):
    execute_changes(plan_schedules(f"{HOURLY}\npaused = true"))
    assert live_config["disabled"]
    execute_changes(plan_schedules())
    assert "disabled" not in live_config


@pytest.mark.parametrize("settings", ["", 'description = "No schedule."'])
def test_obsolete_schedule_is_paused_then_only_reported(plan_schedules, live_config, settings):
    assert execute_changes(plan_schedules(settings)) == [("UPDATE", "shop-dev.SALES")]
    assert live_config["disabled"]
    assert live_config["schedule"]
    [change] = plan_schedules(settings)
    assert not change.is_pending
    assert f"bq rm --transfer_config {live_config['name']}" in change.details


def test_prune_deletes_only_obsolete_managed_schedules(plan_schedules, live_config, google):
    assert plan_schedules(prune=True) == []
    assert plan_schedules("", prune=True, project_ids=["board-dev"]) == []
    assert execute_changes(plan_schedules("", prune=True)) == [("DROP", "shop-dev.SALES")]
    assert [config["displayName"] for config in google.transfers.configs.values()] == ["SALES", *"bcde"]
    assert plan_schedules("", prune=True) == []


def test_duplicate_schedules_abort_the_apply(plan_schedules, live_config, google):
    duplicate = google.transfers.add(PARENT, live_config, SCHEDULER)
    [change] = plan_schedules()
    assert change.action.name == "REFUSE"
    assert f"bq rm --transfer_config {duplicate['name']}" in change.details


@pytest.mark.parametrize("fault", ["lost response", "rate limit", "outage", "another apply"])
def test_creation_is_idempotent(plan_schedules, google, fault):
    changes = plan_schedules()
    if fault == "lost response":
        google.run_after_request("POST", disconnect)
    elif fault == "another apply":
        execute_changes(plan_schedules())
    else:
        google.inject_fault(
            "transferConfigs", (OUTAGE if fault == "outage" else TOO_MANY_REQUESTS).to_response(), after=1
        )
    execute_changes(changes)
    assert len(google.transfers.configs) == 1


def test_rate_limit_on_any_page_is_retried(plan_schedules, live_config, google):
    google.inject_fault("shop-dev", TOO_MANY_REQUESTS.to_response(), after=1, times=2)
    assert plan_schedules() == []


def test_only_a_project_with_schedules_needs_the_api(plan_schedules, google):
    google.inject_fault("board-dev", DISABLED.to_response(), times=9)
    assert len(plan_schedules()) == 1
    google.inject_fault("shop-dev", DISABLED.to_response())
    with pytest.raises(WarehouseError, match=r"of shop-dev: BigQuery Data .* enable each API"):
        plan_schedules()


@pytest.mark.parametrize(
    "schedule",
    [
        *("every 15 minutes", "every day 03:07", "every mon,fri 09:10", "1 of month 04:20"),
        *("1st,3rd monday of month 15:30", "every wed,fri of jan,jun 13:15", "first sunday of quarter 00:00"),
    ],
)
def test_documented_schedules_pass(plan_schedules, schedule):
    assert f"+ schedule: {schedule}" in plan_schedules(f'schedule = "{schedule}"')[0].details


@pytest.mark.parametrize("schedule", ["7 * * * *", "0 5 1 1 1", "hourly", "every 2 minutes"])
def test_a_cron_line_or_a_short_interval_is_refused_before_any_change(plan_schedules, schedule):
    with pytest.raises(ConfigError, match=r"schedules\.toml:3:1: plans\.SALES\.schedule is"):
        plan_schedules(f'schedule = "{schedule}"')
