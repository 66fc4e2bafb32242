"""Reading bot folders as people have them. Nothing here is started."""

import json
import os

import pytest
from rigs import make_bot

from tankppo.errors import UserError
from tankppo.match.botdir.advice import advice, why_late
from tankppo.match.botdir.directory import read_bot_directory
from tankppo.match.names import distinct
from tankppo.training.evaluation.games import find_opponents

ROVER = json.dumps({"name": "Rover", "version": "1.0", "authors": ["A"]})
URL = "ws://127.0.0.1:1"
NO_JAVA_API = "Rover.java:1: error: package dev.robocode.tankroyale.botapi does not exist"


@pytest.fixture(autouse=True)
def programs(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("programs")
    for name in ("java", "dotnet", "node"):
        (folder / name).touch(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.defpath}")


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def launch_at(path):
    (launch,) = read_bot_directory(path).programs
    return launch


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"name": "R", "version": "1", "authors": ["Zoé"]}'.encode("cp1252"), ("R", "1", "Zo\ufffd")),
        ('{"name": "R",\r\n"version": "1", "authors": ["Zoé"]}'.encode("utf-8-sig"), ("R", "1", "Zoé")),
        ('{"name": "R", "version": 1.10, "authors": "A, B"}', ("R", "1.10", "A, B")),
        ('{"description": "two\nlines", "authors": null, "more": {}}', ("Rover", "0.0.1", "unknown")),
        (r'{"name": "R\u0000\ud800", "version": "1", "authors": ["A"]}', ("R?", "1", "A")),
        (None, ("Rover", "0.0.1", "unknown")),
    ],
)
def test_a_description_is_read_as_people_write_it(content, expected, tmp_path):
    write(tmp_path / "Rover", {"Rover.py": ""} | ({"Rover.json": content} if content else {}))
    variables = launch_at(tmp_path / "Rover").variables
    assert (variables["BOT_NAME"], variables["BOT_VERSION"], variables["BOT_AUTHORS"]) == expected


@pytest.mark.parametrize(
    ("files", "given", "command"),
    [
        ({"Rover-main/Rover.json": ROVER, "Rover-main/Rover.py": ""}, "Rover-main", "python Rover.py"),
        ({"x/bots/Rover/Rover.json": ROVER, "x/bots/Rover/Rover.sh": "", "x/bin/A.json": ROVER}, "x", "bash Rover.sh"),
        ({"x/Rover.py": "import robocode_tank_royale\nRover().start()", "x/plot.py": ""}, "x", "python Rover.py"),
        ({"x/Rover.json": ROVER, "x/Rover.js": "", "x/package.json": '{"name": "x"}'}, "x", "node Rover.js"),
        ({"rover/Rover.JSON": ROVER, "rover/ROVER.sh": ""}, "rover", "bash ROVER.sh"),
        ({"Rover/Rover.json": ROVER, "Rover/Rover.py": ""}, "Rover/Rover.json", "python Rover.py"),
        ({"x/A.json": ROVER, "x/A.py": "", "x/B.json": ROVER, "x/B.py": ""}, "x/B.py", "python B.py"),
        ({"Rover/Rover.sh": "#!/usr/bin/env node\n", "Rover/Rover.py": ""}, "Rover", "node Rover.sh"),
        ({"Rover/Rover.run": "  #!/bin/sh -e\n"}, "Rover", "bash -e Rover.run"),
        ({"Rover/Rover.cmd": "", "Rover/Rover.java": ""}, "Rover", "java -cp ../lib/* Rover.java"),
        ({"x/Rover.json": ROVER.encode("utf-16"), "x/Rover.py": ""}, "x", "python Rover.py"),
        ({"Rover/Rover.jar": ""}, "Rover", "java -jar Rover.jar"),
        ({"Rover/Rover.class": ""}, "Rover", "java -cp .:../lib/* Rover"),
        ({"Rover/Rover.cs": "", "Rover/Other.csproj": ""}, "Rover", "dotnet run -c Release"),
        (
            {"R/R.json": '{"base": "a/M", "platform": "Python 3"}', "R/a/M.py": "", "R/a/M.java": ""},
            "R",
            "python a/M.py",
        ),
    ],
)
def test_the_bot_and_its_command_are_found(files, given, command, tmp_path):
    launch = launch_at(write(tmp_path / "my bots", files) / given)
    assert " ".join(launch.command.words).replace(f"{launch.folder}/", "") == command


@pytest.mark.parametrize(
    ("files", "given", "cause"),
    [
        ({"R/R.json": '{"name": "R",\n}', "R/R.py": ""}, "R", r"R.json is not a valid.*line \d.*trailing commas"),
        ({"R/R.json": '{"authors": {"a": 1}}', "R/R.py": ""}, "R", r"\$.authors"),
        ({"R/R.json": "[]", "R/R.py": ""}, "R", "Expected `object`"),
        ({"R/R.json": ROVER, "R/R.cmd": ""}, "R", "R.cmd, is for another operating system"),
        ({"R/R.json": ROVER, "R/run.sh": ""}, "R", "no R.sh.*run.sh"),
        ({"R/R.sh": "#!/usr/bin/env no-such-shell\n"}, "R", "needs `no-such-shell`, which is not on PATH"),
        ({"x/A/A.json": ROVER, "x/B/B.json": ROVER}, "x", r"(?s)holds 2 bots.*x/A\n.*x/B$"),
        ({"x/notes.py": ""}, "x/notes.py", "give its folder"),
        (
            {"x/notes/notes.sh": "", "x/tests/try.py": "import robocode_tank_royale\nA().start()"},
            "x",
            "not a bot directory",
        ),
        ({"T/T.json": '{"teamMembers": ["Gone"]}'}, "T", "has the member 'Gone'.*no such bot"),
        ({"T/T.json": json.dumps({"teamMembers": ["A"] * 100})}, "T", "the limit is 99"),
    ],
)
def test_what_cannot_be_started_has_its_cause_named(files, given, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        read_bot_directory(write(tmp_path, files) / given)


def test_a_missing_runtime_is_named_before_anything_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="needs `java`, which is not on PATH"):
        read_bot_directory(make_bot(tmp_path, "J", "class J {}", ".java"))


def test_a_linked_team_finds_its_members_by_folder_or_by_name_and_version(tmp_path):
    write(tmp_path / "root", {"r-1/r-1.json": ROVER, "r-1/r-1.py": "", "Bad/Bad.json": "{"})
    team = make_bot(tmp_path / "elsewhere", "Team", None, teamMembers=["Rover 1.0", "r-1"])
    (tmp_path / "root" / "Link").symlink_to(team)
    programs = read_bot_directory(tmp_path / "root" / "Link").programs
    assert [(each.name, each.variables["TEAM_NAME"]) for each in programs] == [("Rover", "Team")] * 2


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ('java -cp "../../jars/*" Rover.java', "in {root}/jars"),
        ('cd "$(dirname "$0")"\njava -cp .:api-1.jar Rover', "as {root}/bots/Rover/api-1.jar"),
        ('java -cp "$JARS/*" Rover.java', "that its script gives, $JARS/*"),
        ("cd build\njava -cp lib/* Rover", "that its script gives, lib/*"),
        ('java -cp ".;../lib/*" Rover', "separated by `:`, not `;`."),
        ("java -jar Rover.jar", "that it is started with."),
        (None, "in {root}/bots/lib"),
    ],
)
def test_the_advice_for_a_missing_java_api_is_true_for_that_script(script, ending, tmp_path):
    folder = write(tmp_path / "bots" / "Rover", {"Rover.java": ""} | ({"Rover.sh": script} if script else {}))
    (line,) = advice(launch_at(folder), URL, {"python": NO_JAVA_API})
    assert line.endswith(ending.format(root=tmp_path))


def test_no_interpreter_is_named_for_a_script_that_chooses_its_own(tmp_path):
    launch = launch_at(make_bot(tmp_path, "V", "exec ../venv/bin/python V.py", ".sh"))
    (line,) = advice(launch, URL, dict.fromkeys(("/one", "/other"), "No module named 'robocode_tank_royale'"))
    assert line.startswith("The Python that its script chooses lacks")


def test_an_address_that_is_only_a_default_is_not_blamed(tmp_path):
    launch = launch_at(make_bot(tmp_path, "D", 'url = os.getenv("SERVER_URL", "ws://127.0.0.1:2")'))
    assert "127.0.0.1:2" not in why_late(launch, URL)


def test_names_that_look_alike_are_numbered():
    taken, wishes = set(), ["Zoé", "Zoe\u0301", "Zo\u200bé", "Zoé\u3164", " Zoé\ufe0f", "Zoé-2", "\u200b", "zoé"]
    expected = ["Zoé", "Zoé-2", "Zoé-3", "Zoé-4", "Zoé-5", "Zoé-2-2", "bot", "zoé"]
    assert [distinct(wish, taken) for wish in wishes] == expected


def test_the_opponents_of_an_evaluation_do_not_look_alike(store, tmp_path):
    folders = [str(make_bot(tmp_path, name, "pass")) for name in ("Twin", "Twin\u200b")]
    assert [each.name for each in find_opponents(store, folders, directories=True)] == [folders[0], f"{folders[0]}-2"]
