"""Random histories of valid, rejected, late, held, released and reverted batches, against plain Python.

After each run, DM must follow from the accepted batches alone. A reload must then change nothing, even after
the oldest batches have expired from ODS.
"""

import csv
from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from data_ocean.config.feeds import get_source_columns
from data_ocean.config.pipelines import find_downstream_pipelines
from loaders.sources.file import land_files
from tests.integration.pipelines.history_models import DAYS, MODELS, UNREADABLE, Batch
from warehouse.runs import run_pipeline

START = datetime(2026, 1, 1, tzinfo=UTC)


class History:
    """Applies random operations to one warehouse, and compares its tables with `model`."""

    def __init__(self, project, definitions, model, rng):
        self.project, self.definitions, self.model, self.rng = project, definitions, model, rng
        self.domain = definitions.feeds[model.feeds[0]].domain
        self.batches, self.delivery_count = {}, 0

    def generate_rows(self):
        rng, keys = self.rng, self.model.keys
        first_rows = []
        if self.model.feeds == ["oee"]:  # The sheet is trimmed by one date every third delivery.
            keys = [key for key in keys if key[0] >= DAYS[min(self.delivery_count // 3, 2)]]
            first_rows = [(keys[0], 1)]
        chosen = rng.sample(keys, rng.randint(1, min(len(keys), 4)))
        rows = [(key, rng.choice([1, 1, 2, 3, None, UNREADABLE])) for key in chosen + rng.sample(chosen, 1)]
        if rng.random() < 0.25:
            key, value = rows.pop()
            index = rng.randrange(self.model.first_unreadable_part, len(key))
            rows.append(((*key[:index], UNREADABLE, *key[index + 1 :]), value))
        return [(key, UNREADABLE) for key, _ in rows] if rng.random() < 0.15 else first_rows + rows

    def land_batch(self):
        self.delivery_count += 1
        is_late = self.rng.random() < 0.2 and self.model.feeds != ["oee"]
        extracted_at = START + timedelta(days=self.delivery_count - 2 * is_late, hours=is_late)
        batch = Batch(self.rng.choice(self.model.feeds), extracted_at, self.generate_rows())
        feed, path = (
            self.definitions.feeds[batch.feed],
            self.project.temp_directory / f"{self.delivery_count}.csv",
        )
        with path.open("w", newline="") as file:
            columns = get_source_columns(self.definitions.tables[feed.table])
            writer = csv.DictWriter(file, [column.name for column in columns])
            writer.writeheader()
            writer.writerows(self.model.build_cells(key, value) for key, value in batch.rows)
        for landed in land_files(self.project.warehouse, feed, [path], extracted_at):
            self.batches[landed.batch_id] = batch

    def list_batches(self, *states):
        sql = "SELECT batch_id, state FROM STG.V_batches ORDER BY extracted_at, landed_at"
        return [batch_id for batch_id, state in self.project.query_rows(sql, self.domain) if state in states]

    def revert_batch(self):
        if accepted := self.list_batches("ACCEPTED"):
            self.project.query_rows(f"CALL STG.revert_batches(['{self.rng.choice(accepted)}'])", self.domain)

    def release_batch(self):
        """Release a reverted batch, or the newest one if it is held."""
        held = set(self.list_batches("HELD")) & set(self.list_batches("HELD", "ACCEPTED")[-1:])
        if candidates := self.list_batches("REVERTED") + list(held):
            self.project.query_rows(
                f"CALL STG.release_batch('{self.rng.choice(candidates)}', FALSE)", self.domain
            )

    def run_and_compare(self, mode="incremental"):
        for pipeline in find_downstream_pipelines(self.definitions.pipelines, self.model.feeds):
            error = run_pipeline(self.project.warehouse, pipeline, mode, "test").error
            assert not error or " is held. " in error.splitlines()[0], error
        accepted = [self.batches[batch_id] for batch_id in self.list_batches("ACCEPTED")]
        for query, expected in zip(self.model.queries, self.model.compute_tables(accepted), strict=True):
            domain, sql = query.split(": ")
            assert Counter(self.project.query_rows(sql, domain)) == Counter(expected), (mode, accepted)

    def expire_oldest_batches(self):
        for feed in set(self.model.feeds):
            table, cutoff = self.definitions.feeds[feed].table, START + timedelta(days=2)
            self.project.query_rows(f"DELETE FROM {table.sql} WHERE meta_business_date <= '{cutoff}'")


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 8))])
@pytest.mark.parametrize("name", MODELS)
def test_dm_follows_from_the_accepted_batches(project, repository_project, name, seed):
    history = History(project, repository_project, MODELS[name], rng := Random(f"{name} {seed}"))
    operations = [history.land_batch, history.land_batch, history.revert_batch, history.release_batch]
    rounds = [
        [history.land_batch] * 3,
        [history.land_batch, history.revert_batch],
        [history.release_batch, history.land_batch],
    ]
    rounds += [rng.choices(operations, k=rng.randint(1, 3)) for _ in range(6 if seed else 0)]
    for round_operations in rounds:
        for operation in round_operations:
            operation()
        history.run_and_compare()
    history.run_and_compare("reload")
    if seed and "ODS." not in history.model.queries[0]:  # Those views read ODS directly.
        history.expire_oldest_batches()
        history.run_and_compare("reload")
