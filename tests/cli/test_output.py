"""Tables, and which stream a notice goes to."""

import logging

import pytest

from tankppo.cli.output import log, print_table, start_logging


def test_a_table_lines_up_wide_characters_and_keeps_names_as_text(capsys):
    print_table(("bot", "score"), [("戦車", "7"), ("[red]:smile:", "1,000"), ("a\x1b[2J", "")])
    assert capsys.readouterr().out.splitlines() == [
        "bot           score",
        "戦車              7",
        "[red]:smile:  1,000",
        "a\N{REPLACEMENT CHARACTER}[2J",
    ]


def test_a_table_is_neither_wrapped_nor_cut_however_narrow_the_terminal(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "dumb")
    name = "a long name " * 100 + "ends"
    print_table(("name", "kind", "n"), [(name, "run", "10")], text_columns=2)
    assert capsys.readouterr().out == f"{'name':{len(name)}}  kind   n\n{name}  run   10\n"


@pytest.mark.parametrize(
    ("json_only", "repeatable", "streams"),
    [(False, False, ("a\nb\n", "")), (False, True, ("b\n", "a\n")), (True, True, ("", "a\nb\n"))],
)
def test_the_notice_of_compiling_stays_out_of_output_that_must_repeat(
    json_only, repeatable, streams, capsys, monkeypatch
):
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(log, name, getattr(log, name))  # To be put back.
    start_logging(json_only, repeatable)
    logging.getLogger("tankppo.compiled.jit").info("a")
    log.info("b")
    log.setLevel(logging.NOTSET)
    assert capsys.readouterr() == streams
