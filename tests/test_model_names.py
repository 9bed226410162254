"""A model's name is true, and works wherever the model does."""

import json
from pathlib import Path

import pytest

import dgprune

from helpers import EXAMPLES


@pytest.mark.parametrize(
    ("name", "changes", "renamed"),
    [
        ("vlmm:2", {"decay": 2}, "vlmm:2,decay=2"),
        ("vlmm:2,y,a,decay=0.5,alpha=1", {"decay": 2}, "vlmm:2,y,a,alpha=1,decay=2"),
        ("fixed-share", {"rate": 0.2}, "fixed-share:rate=0.2"),
        ("seg:eta=1,low=0,high=9", {"eta": 0.1}, "seg:low=0,high=9,eta=0.1"),
        ("seg:eta=1", {}, "seg:eta=1"),
    ],
)
def test_new_settings_give_a_name_that_means_the_new_model(name, changes, renamed):
    changed = dgprune.model(name).with_settings(**changes)
    assert (changed.name, changed) == (renamed, dgprune.model(renamed))


def test_every_row_of_a_comparison_has_its_own_label():
    tree, switching = dgprune.vlmm(2), dgprune.model("fixed-share:rate=0.1,over=markov:0..1")
    models = [tree, tree.with_settings(decay=2), switching, switching.with_settings(rate=0.2)]
    assert {score.model for score in dgprune.compare({"beat": "011" * 9}, models)} == {
        "vlmm:2",
        "vlmm:2,decay=2",
        "fixed-share:rate=0.1 over 2 models",
        "fixed-share:rate=0.2 over 2 models",
    }


def test_options_show_in_the_name_and_a_state_matches_either_spelling(command):
    shown = command("report g.dg d.txt --set alpha=1 --loss square --json", g_dg="node n = learn", d_txt="0110").out
    assert json.loads(shown)["model"] == "g.dg,alpha=1,loss=square"
    command("predict vlmm:2 d.txt --set decay=2 --state s")
    command("predict vlmm:2,decay=2.0 d.txt --state s --append")
    assert "holds the model 'vlmm:2,decay=2.0', not 'vlmm:2'" in command("predict vlmm:2 d.txt --state s", 2).err


@pytest.mark.parametrize("path", ["hand.dg", "a,b=c.dg", "x,discount=0.5,y.DG", "auto,1.dg", "old.dg,alpha=2/hand.dg"])
def test_a_file_takes_settings_whatever_its_path_holds(path, folder):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("set discount = 0.5\nnode n = learn")
    assert (dgprune.model(path).name, dgprune.model(path).settings.discount) == (path, 0.5)
    changed = dgprune.model(f"{path}, discount=0.99,alpha=1")
    assert changed == dgprune.parse("set discount = 0.99\nset alpha = 1\nnode n = learn")
    assert changed.name == f"{path},discount=0.99,alpha=1"
    assert changed.with_settings(discount=0.9).name == f"{path},alpha=1,discount=0.9"


def test_every_command_takes_settings_on_a_file(command, report):
    files = {"g_dg": "node n = learn", "d_txt": "0001" * 9}
    expected = report("g.dg d.txt --set discount=0.9", **files)
    assert report("g.dg,discount=0.9 d.txt") == expected
    Path("d.dg,x=1.txt").write_text(files["d_txt"])  # data, though it looks like a model
    scores = json.loads(command("compare d.txt d.dg,x=1.txt g.dg,discount=0.9 g.dg --json").out)
    assert [score["loss"] for score in scores if score["model"] == "g.dg,discount=0.9"] == [expected["loss"]] * 2
    assert report("bayes:over=g.dg+g.dg,discount=0.9 d.txt")["experts"][1]["name"] == "g.dg,discount=0.9"
    assert "would overwrite" in command("report g.dg,discount=0.9 d.txt --pruned g.dg", 2).err
    for wrong, message in (("discont=1", "'discount'"), ("0.9", "key=value"), ("discount=2", "from 0 to 1")):
        assert message in command(f"check g.dg,{wrong}", 2).err
    assert "cannot read h.dg:" in command("check h.dg,discount=0.9", 2).err


def test_a_name_works_wherever_a_model_does():
    orders = dgprune.combine("bayes", over=[dgprune.markov(0), dgprune.markov(1)])
    for over in (["markov:0", "markov:1"], ["markov:0..1"], "markov:0+markov:1"):
        assert dgprune.combine("bayes", over=over) == orders
    streaks = EXAMPLES / "streaks.dg"
    assert dgprune.combine("bayes", over=[streaks]).members == (dgprune.load(streaks),)
    for name in ("vlmm:2,decay=0.5", streaks):
        assert dgprune.from_networkx(dgprune.to_networkx(name)) == dgprune.model(name)
    with pytest.raises(dgprune.ModelError, match="auto is not a graph"):
        dgprune.to_networkx("auto")
    with pytest.raises(dgprune.ModelError, match="expected a list"):
        dgprune.combine("bayes", over=dgprune.vlmm(2))


@pytest.mark.parametrize("name", ["vlmm:2", "markov:1,alpha=1", "ctw:3"])
def test_equal_models_behave_alike(name):
    model = dgprune.model(name)
    for twin in (dgprune.parse(str(model)), dgprune.from_networkx(dgprune.to_networkx(model))):
        assert twin == model
        assert dgprune.evaluate(twin, "abcabca").loss == dgprune.evaluate(model, "abcabca").loss
