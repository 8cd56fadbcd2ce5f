import sys
from dataclasses import dataclass, field, make_dataclass
from types import ModuleType

import pytest

from swarmfs.digest import describe
from swarmfs.fitness.checkpoint import fingerprint


@pytest.mark.parametrize("digest", [describe, fingerprint])
@pytest.mark.parametrize(
    "code",
    [
        "thing = lambda x: x + {}",
        "cost = {}\ndef thing(x): return sum(cost * each for each in x)",
        "costs = dict(a=[{}])\ndef thing(x): return costs['a']",
        "def make(cost): return lambda x: cost * x\nthing = make({})",
        "def helper(): return {}\ndef thing(x): return thing(helper())",
        "class Model:\n def fit(self): return {}\nthing = Model()",
        "costs = [{}]\nclass Model:\n def fit(self): return costs\nthing = Model()",
        "class Score:\n def __call__(self): return {}\nthing = Score()",
        "class Model:\n @property\n def cost(self): return {}\nthing = Model()",
        "class Box: pass\nbox = Box()\nbox.cost = {}\ndef thing(x): return box.cost",
        "import mine\nmine.cost = {}\ndef thing(x): return mine.cost",
        "import pandas\nt = pandas.Series(range(999))\nt[500] = {}\ndef thing(x): return t",
        "import threading\nlock = threading.Lock()\ndef thing(x, cost={}): return lock",
    ],
)
def test_it_sees_an_edit_to_a_users_code_or_what_it_reads_but_not_a_move(code, digest, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", ModuleType("mine"))

    def run(number, file):
        scope = {"__name__": "__main__"}
        exec(compile("\n" * len(file) + code.format(number), file, "exec"), scope)
        return digest(scope["thing"])

    assert run(1, "cell") == run(1, "another cell") != run(2, "cell")


def test_a_new_field_is_left_out_only_at_the_value_that_was_in_effect():
    def settings(*more):
        return make_dataclass("Settings", [("a", int, 1), *more], namespace={"__module__": "mine"})

    old = describe(settings()())
    assert describe(settings(("b", int, 2))(), ["a"]) == old
    assert describe(settings(("b", int, 2))(b=3), ["a"]) != old
    changed = field(default=2, metadata={"where_unrecorded": 3})
    assert describe(settings(("b", int, changed))(), ["a"]) != old
    assert describe(settings(("b", int, changed))(b=3), ["a"]) == old


def test_a_revision_tells_new_runs_from_old():
    @dataclass
    class Revised:
        revision = 2

    assert describe(Revised()).endswith("/2()")
