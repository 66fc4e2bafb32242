from rigs import TANKPPO, cli_json
from tutorial import follow


def test_the_tutorial_ends_with_a_bot_that_the_booter_can_start(store, tmp_path):
    outputs = follow(TANKPPO, tmp_path)
    assert "only the critic learns" in outputs["train"]
    assert "corners and default" in outputs["eval"]
    assert ">cornered</text>" in (store.run_folder("corners") / "report.html").read_text()
    assert store.load("gift").snapshot.model.digest() == store.load("corners").snapshot.model.digest()

    (tmp_path / "corners.py").unlink()
    battle = cli_json("battle", tmp_path / "bots" / "Corny", "--weights", "untrained", "--no-learn", "--rounds", 1)
    assert battle["results"][0]["name"] == "Corny"
