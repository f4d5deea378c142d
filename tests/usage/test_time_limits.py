"""Datasette's time limits, where a statement calls our search."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from datasette.app import Datasette
from datasette.database import QueryInterrupted

from clawgs_store.web import database
from transcripts import Claude


def test_a_count_that_runs_out_of_time_inside_a_search_is_left_out_and_is_no_error(stored):
    box = stored(Claude().user("The heron has landed"))
    datasette = Datasette(settings={"num_sql_threads": 1})
    store = datasette.add_database(database.StoreDatabase(datasette, str(box.db)), name="clawgs")
    count = "select count(*) from json_each(search_ids(slowly('heron')))"

    def prepare(db):
        db.create_function("slowly", 1, lambda words: time.sleep(0.01) or words)
        return db

    async def run():
        db = await store.execute_fn(prepare)
        try:
            assert (await store.execute(count, custom_time_limit=5000)).single_value() == 1
            with pytest.raises(QueryInterrupted):
                await store.execute(count, custom_time_limit=5)
        finally:
            db.close()
            datasette.executor.shutdown()

    # Playwright may have left an event loop running on this thread.
    with ThreadPoolExecutor() as threads:
        threads.submit(asyncio.run, run()).result()
