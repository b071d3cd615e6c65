"""A new command or function must not go untimed unnoticed."""

from pathlib import Path


def test_every_function_has_a_row_in_the_table_of_times_or_a_reason(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from command_table.calls import COMMANDS, FUNCTIONS
    from command_table.rows import ROWS, UNTIMED

    assert COMMANDS.keys() <= FUNCTIONS.keys() == {row.name for row in ROWS} | UNTIMED.keys()
