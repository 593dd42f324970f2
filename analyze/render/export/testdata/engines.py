"""Sums the export in the current folder with each engine, opening it with no options.

    engines.py tables|dataset|cluster
"""

import json
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

TABLES = "calls", "commands", "objects", "marks", "traces", "processes", "devices", "programs"
OF_CALLS = "calls", "call_ns", "errors"
OF_COMMANDS = "commands", "timed", "command_ns", "queued_ns", "submit_ns", "bytes"


def totals(calls, commands, joined):
    """Each argument is rows of a name and its sums."""
    sums: dict[str, dict[str, int]] = {}
    for keys, rows in (OF_CALLS, calls), (OF_COMMANDS, commands), (["joined"], joined):
        for name, *values in rows:
            for key, value in zip(keys, values, strict=True):
                sums.setdefault(key, {})[name] = int(value or 0)
    return sums


def with_pyarrow(calls, commands):
    def group(table, key, *sums):
        table = table.set_column(table.column_names.index(key), key, table[key].cast(pa.string()))
        return [row.values() for row in table.group_by(key).aggregate([([], "count_all"), *sums]).to_pylist()]

    calls = calls.append_column("failed", pc.less(calls["status"], 0))
    commands = commands.append_column("queued", pc.subtract(commands["submit_at_ns"], commands["queued_at_ns"]))
    commands = commands.append_column("submit", pc.subtract(commands["start_ns"], commands["submit_at_ns"]))
    joined = commands.select(["id", "name"]).unify_dictionaries().join(calls.select(["command_id"]), "id", "command_id", "inner")
    return totals(
        group(calls, "function", ("duration_ns", "sum"), ("failed", "sum")),
        group(commands, "name", ("duration_ns", "count"), *[(c, "sum") for c in ("duration_ns", "queued", "submit", "bytes")]),
        group(joined, "name"),
    )


def with_frames(calls, commands, compute=lambda frame: frame):
    """For pandas and Dask."""

    def group(frame, key, **sums):
        return compute(frame.groupby(key, observed=True).agg(**sums)).itertuples()

    calls = calls.assign(failed=(calls.status.fillna(0) < 0).astype(int))
    commands = commands.assign(
        queued=commands.submit_at_ns - commands.queued_at_ns, submit=commands.start_ns - commands.submit_at_ns
    )
    enqueues = calls[["command_id"]].dropna().astype("int64")
    joined = commands[["id", "name"]].merge(enqueues, left_on="id", right_on="command_id")
    sums = {column: (column, "sum") for column in ("duration_ns", "queued", "submit", "bytes")}
    return totals(
        group(calls, "function", n=("start_ns", "count"), ns=("duration_ns", "sum"), errors=("failed", "sum")),
        group(commands, "name", n=("id", "count"), timed=("duration_ns", "count"), **sums),
        group(joined, "name", n=("id", "count")),
    )


def with_polars(calls, commands):
    c = pl.col
    waits = (c.submit_at_ns - c.queued_at_ns).sum(), (c.start_ns - c.submit_at_ns).sum()
    return totals(
        calls.group_by("function").agg(pl.len(), c.duration_ns.sum(), (c.status < 0).sum()).rows(),
        commands.group_by("name").agg(pl.len(), c.end_ns.count(), c.duration_ns.sum(), *waits, c.bytes.sum()).rows(),
        commands.select("id", "name").join(calls, left_on="id", right_on="command_id").group_by("name").len().rows(),
    )


def with_duckdb(calls, commands):
    calls.create_view("calls")
    commands.create_view("commands")
    queries = (
        "SELECT function, count(*), sum(duration_ns), count_if(status < 0) FROM calls GROUP BY ALL",
        """SELECT name, count(*), count(end_ns), sum(duration_ns), sum(submit_at_ns - queued_at_ns),
           sum(start_ns - submit_at_ns), sum(bytes) FROM commands GROUP BY ALL""",
        "SELECT name, count(*) FROM commands JOIN calls ON id = command_id GROUP BY ALL",
    )
    return totals(*(duckdb.sql(query).fetchall() for query in queries))


def read_arrow(path):
    return pa.ipc.open_file(path).read_all()


def read_with_fastparquet(path):
    """Also compares every number with pyarrow's, since a sum could hide wrong ones."""
    frame, wanted = pd.read_parquet(path, engine="fastparquet"), pd.read_parquet(path, engine="pyarrow")
    for column in wanted.select_dtypes("integer"):
        assert frame[column].astype("Int64").equals(wanted[column].astype("Int64")), (path, column)
    return frame


def run(engines):
    sums = {}
    for name, (summer, read, path) in engines.items():
        calls, commands, *_ = [read(path.format(table)) for table in TABLES]
        sums[name] = summer(calls, commands)
    return sums


def tables():
    for table in TABLES:
        arrow = read_arrow(f"{table}.arrow")
        arrow.validate(full=True)
        assert pl.read_ipc(f"{table}.arrow").equals(pl.read_parquet(f"{table}.parquet")), table
        assert arrow.schema.equals(pq.read_schema(f"{table}.parquet")), table
        assert arrow.schema.metadata == pq.read_schema(f"{table}.parquet").metadata, table
    assert duckdb.sql("SELECT bool_and(json_valid(args)) FROM 'calls.parquet'").fetchall() == [(True,)]
    return run({
        "pyarrow on Arrow": (with_pyarrow, read_arrow, "{}.arrow"),
        "pyarrow on Parquet": (with_pyarrow, pq.read_table, "{}.parquet"),
        "pandas on Arrow": (with_frames, pd.read_feather, "{}.arrow"),
        "pandas on Parquet": (with_frames, pd.read_parquet, "{}.parquet"),
        "fastparquet": (with_frames, read_with_fastparquet, "{}.parquet"),
        "Polars on Arrow": (with_polars, pl.read_ipc, "{}.arrow"),
        "Polars on Parquet": (with_polars, pl.read_parquet, "{}.parquet"),
        "DuckDB on Arrow": (with_duckdb, lambda path: duckdb.from_arrow(read_arrow(path)), "{}.arrow"),
        "DuckDB on Parquet": (with_duckdb, duckdb.read_parquet, "{}.parquet"),
    })


def dataset():
    return run({
        "pyarrow": (with_pyarrow, pq.read_table, "{}"),
        "pandas": (with_frames, pd.read_parquet, "{}"),
        "fastparquet": (with_frames, read_with_fastparquet, "{}"),
        "Polars": (with_polars, pl.read_parquet, "{}"),
        "DuckDB": (with_duckdb, duckdb.read_parquet, "{}/**/*.parquet"),
    })


def cluster():
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    local = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with local, Client(local) as client:
        calls, commands = dd.read_parquet("calls"), dd.read_parquet("commands")
        sums = with_frames(calls, commands, lambda frame: frame.compute())
        launches = commands[commands.name == "matmul_tiled"].groupby("rank", observed=True).id.count().compute()
        assert launches.to_dict() == {0: 100, 1: 200, 2: 300, 3: 400}, launches
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(tasks) == 2 and all(tasks.values()), f"a worker took no part: {tasks}"
    return {"Dask": sums}


if __name__ == "__main__":
    json.dump({"tables": tables, "dataset": dataset, "cluster": cluster}[sys.argv[1]](), sys.stdout)
