import csv
import gzip
import os
import re
from datetime import date

import pytest

from loaders import batch_registry
from sandbox.samples import energy
from warehouse import WarehouseError
from warehouse.embedded.bucket import DirectoryBucket

DAY = date(2024, 10, 27)


@pytest.fixture
def bucket(project):
    return project.warehouse.get_bucket("industrial").directory


def list_file_names(directory):
    return sorted(path.name for path in directory.glob("*") if path.is_file())


def write_extract(path, text, second):
    """Write a deterministic gzip file whose modification time is `second` after a fixed instant."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode(), mtime=0))
    os.utime(path, (1_700_000_000 + second,) * 2)


def build_price_csv(value):
    return f"{','.join(energy.PRICE_HEADER)}\nspot,1,2024-01-01T00:00:00.000Z,{value},EUR,MWh\n"


def build_deals_tsv(*numbers):
    return "".join("\t".join(map(str, row)) + "\n" for row in energy.generate_deals(DAY, numbers))


def read_landed_prices(project, bucket):
    """Return each batch's source name and the prices in its normalized CSV, by extraction time."""

    def read_prices(uri):
        lines = (bucket / uri.split("/", 3)[3]).read_text().splitlines()
        return [row["price"] for row in csv.DictReader(lines)]

    batches = project.query_rows("SELECT source_name, uri FROM STG.V_batches ORDER BY extracted_at")
    return [(name, read_prices(uri)) for name, uri in batches]


def count_batches(project):
    return project.query_rows("SELECT COUNT(*) FROM STG.V_batches")[0][0]


def test_prices_and_deals_load_and_move_to_processed(project, bucket):
    energy.write_gzip(bucket / "in/enr/out-s0.csv.gz", energy.generate_prices(DAY))
    write_extract(bucket / "in/enr/irm-deals/deals.csv.gz", build_deals_tsv(1, 2), 0)
    write_extract(bucket / "in/enr/drafts/other.csv.gz", build_price_csv(1), 0)
    (bucket / "in/enr/_SUCCESS").touch()
    [warning] = project.run_loaders("dataiku", "--run").stderr.splitlines()
    assert "in/enr/drafts/other.csv.gz is not loaded, as it is in a subdirectory" in warning
    hours = f"SELECT COUNTIF(local_date = '{DAY}' AND curve_id = '0101') FROM DM.FACT_energy_price_hourly"
    assert project.query_rows(hours, "robustify") == [(25,)]
    assert project.query_rows("SELECT COUNT(*) FROM DM.FACT_irm_energy_deals_daily") == [(28,)]
    assert set(project.query_rows("SELECT job_name FROM STG.run_jobs")) == {
        ("J010_FIL_Energy_F_O_TO_ODS",),
        ("J005_ODS_TO_DM_FACT_ENERGY_PRICE",),
        ("J014_FIL_IRM_ENERGY_DEAL_F_O_TO_ODS",),
        ("J009_ODS_TO_DM_FACT_IRM_DEALS",),
    }
    for directory, pattern in {
        "in/enr": "_SUCCESS",
        "in/enr/drafts": r"other\.csv\.gz",
        "in/enr/irm-deals": "",
        "in/enr/Processed": r"out-s0_\d{8}_\d{6}_\d+\.csv\.gz",
        "in/enr/irm-deals/Processed": r"deals_\d{8}_\d{6}_\d+\.csv\.gz",
        "ENERGY/irm-conso": r"energy_prices_\d{8}_\w+\.csv",
        "ENERGY/irm-deals": r"irm_deals_20231114_\w+\.csv",
    }.items():
        assert re.fullmatch(pattern, " ".join(list_file_names(bucket / directory))), directory


def test_extracts_land_in_time_order_and_processed_files_are_not_overwritten(project, bucket):
    write_extract(bucket / "in/enr/z.csv.gz", build_price_csv(1), 0)
    write_extract(bucket / "in/enr/a.csv.gz", build_price_csv(2), 1)
    project.run_loaders("dataiku")
    write_extract(bucket / "in/enr/z.csv.gz", build_price_csv(1), 2)
    project.run_loaders("dataiku")
    assert [prices for _, prices in read_landed_prices(project, bucket)] == [["1"], ["2"], ["1"]]
    assert len(list_file_names(bucket / "in/enr/Processed")) == 3


def test_recompressed_equal_snapshot_is_moved_but_not_landed(project, bucket):
    for second in (1, 2):
        (bucket / "in/enr/irm-deals").mkdir(parents=True, exist_ok=True)
        (bucket / "in/enr/irm-deals/out-s0.csv.gz").write_bytes(
            gzip.compress(build_deals_tsv(1).encode(), mtime=second)
        )
        project.run_loaders("dataiku")
    assert count_batches(project) == 1
    assert len(list_file_names(bucket / "in/enr/irm-deals/Processed")) == 2


@pytest.mark.parametrize("truncated_size", [0, 2000, -4])
def test_truncated_gzip_stays_in_the_inbox_and_others_load(project, bucket, truncated_size):
    path = energy.write_gzip(bucket / "in/enr/cut.csv.gz", energy.generate_prices(DAY))
    path.write_bytes(path.read_bytes()[:truncated_size])
    energy.write_gzip(
        bucket / "in/enr/whole.csv.gz", [line.split(",") for line in build_price_csv(7).split()]
    )
    assert "cut.csv.gz" in project.run_loaders("dataiku", exit_code=1).stderr
    assert read_landed_prices(project, bucket) == [("whole.csv.gz", ["7"])]
    assert list_file_names(bucket / "in/enr") == ["cut.csv.gz"]
    assert len(list_file_names(bucket / "ENERGY/irm-conso")) == 1


def test_every_gzip_member_is_read(project, bucket):
    write_extract(path := bucket / "in/enr/out-s0.csv.gz", build_price_csv(1), 0)
    path.write_bytes(path.read_bytes() + gzip.compress(b"spot,2,2024-01-01,2,EUR,MWh\n"))
    project.run_loaders("dataiku")
    assert read_landed_prices(project, bucket) == [("out-s0.csv.gz", ["1", "2"])]


def test_second_part_is_rejected_and_partial_snapshot_is_not_landed(project, bucket):
    for part in (0, 1):
        write_extract(bucket / f"in/enr/out-s{part}.csv.gz", build_price_csv(part), part)
        write_extract(bucket / f"in/enr/irm-deals/out-s{part}.csv.gz", build_deals_tsv(part), part)
    assert "a second part, in/enr/out-s1.csv.gz" in project.run_loaders("dataiku", exit_code=1).stderr
    assert list_file_names(bucket / "in/enr") == ["out-s1.csv.gz"]
    assert list_file_names(bucket / "in/enr/irm-deals") == ["out-s0.csv.gz", "out-s1.csv.gz"]
    assert project.query_rows("SELECT feed FROM STG.batches") == [("energy_prices",)]


@pytest.mark.parametrize(
    ("owner", "step"), [(DirectoryBucket, "put"), (batch_registry, "record_run"), (DirectoryBucket, "move")]
)
def test_source_moves_only_after_its_batch_is_registered(project, bucket, monkeypatch, owner, step):
    def fail(*arguments, **options):
        raise WarehouseError("out of service")

    for second in (1, 2):
        write_extract(bucket / f"in/enr/irm-deals/{second}.csv.gz", build_deals_tsv(second), second)
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, fail)
        project.run_loaders("dataiku", exit_code=1)
    assert len(list_file_names(bucket / "in/enr/irm-deals")) == 2
    project.run_loaders("dataiku")
    assert (count_batches(project), list_file_names(bucket / "in/enr/irm-deals")) == (2, [])


def test_failed_download_blocks_later_extracts(project, bucket, monkeypatch):
    def download(self, file, path, download=DirectoryBucket.download):
        if file.name.endswith("/1.csv.gz"):
            raise WarehouseError("out of service")
        download(self, file, path)

    for second in (1, 2):
        write_extract(bucket / f"in/enr/irm-deals/{second}.csv.gz", build_deals_tsv(second), second)
    with monkeypatch.context() as patch:
        patch.setattr(DirectoryBucket, "download", download)
        assert "1.csv.gz: out of service" in project.run_loaders("dataiku", exit_code=1).stderr
    assert count_batches(project) == 0


def test_file_replaced_after_the_listing_is_deferred(project, bucket, monkeypatch):
    path, download = bucket / "in/enr/out-s0.csv.gz", DirectoryBucket.download
    write_extract(path, build_price_csv(1), 1)
    with monkeypatch.context() as patch:
        patch.setattr(
            DirectoryBucket,
            "download",
            lambda *arguments: write_extract(path, build_price_csv(2), 2) or download(*arguments),
        )
        project.run_loaders("dataiku")
    assert count_batches(project) == 0
    project.run_loaders("dataiku")
    assert read_landed_prices(project, bucket) == [("out-s0.csv.gz", ["2"])]


def test_dry_run_moves_nothing(project, bucket):
    write_extract(bucket / "in/enr/out-s0.csv.gz", build_price_csv(1), 1)
    assert "would land out-s0.csv.gz, 1 row" in project.run_loaders("dataiku", "--dry-run").stdout
    assert (count_batches(project), list_file_names(bucket / "in/enr")) == (0, ["out-s0.csv.gz"])


def test_nested_partition_is_reported_but_processed_and_other_inboxes_are_not(project, bucket):
    for name in (
        "2024/01/out-s0.csv.gz",
        "Processed/old.csv.gz",
        "irm-deals/out-s0.csv.gz",
        "empty/_SUCCESS",
    ):
        write_extract(bucket / "in/enr" / name, build_price_csv(1), 0)
    [warning] = project.run_loaders("dataiku", "energy_prices").stderr.splitlines()
    assert "in/enr/2024/01/out-s0.csv.gz is not loaded" in warning


def test_unix_style_extract_loads_with_format_escape(project, bucket):
    project.edit_file("config/feeds/irm_deals.toml", "[format]", "[format]\nescape = '\\'")
    text = build_deals_tsv(1, 2).replace("Rheinberg", r'"Plant \"North\""').replace("Torrelavega", r'"A\\B"')
    write_extract(bucket / "in/enr/irm-deals/out-s0.csv.gz", text, 0)
    project.run_loaders("dataiku", "--run")
    sites = project.query_column("SELECT DISTINCT site FROM DM.FACT_irm_energy_deals_daily ORDER BY site")
    assert sites == ["A\\B", 'Plant "North"']


def test_local_midnight_written_in_utc_loads_as_the_local_date(project, bucket):
    header, row = build_deals_tsv(1).splitlines(keepends=True)[:2]
    text = header + row.replace(str(DAY), "2024-01-04T23:00:00.000Z")
    write_extract(bucket / "in/enr/irm-deals/out-s0.csv.gz", text, 0)
    project.run_loaders("dataiku", "--run")
    assert project.query_column("SELECT delivery_date FROM DM.FACT_irm_energy_deals_daily") == [
        date(2024, 1, 5)
    ]


def test_empty_extract_without_a_header_is_a_batch_of_zero_rows(project, bucket):
    project.edit_file("config/feeds/irm_deals.toml", "[format]", "[format]\nheader = false")
    write_extract(bucket / "in/enr/irm-deals/out-s0.csv.gz", "", 0)
    project.run_loaders("dataiku")
    assert project.query_column("SELECT row_count FROM STG.batches") == [0]
