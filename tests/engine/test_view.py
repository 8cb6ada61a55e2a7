"""What can be reached of an engine from outside."""

import inspect

import pytest

from tests.lab.virtual import HOST, VirtualFleet


def test_an_engine_shows_only_its_inputs_and_its_view():
    engine = VirtualFleet.serving()["eu"].engine
    public = {name: getattr(engine, name) for name in dir(engine) if not name.startswith("_")}
    assert [name for name, each in public.items() if not inspect.ismethod(each)] == ["view"]


def test_the_views_mappings_follow_the_engine_and_cannot_change_it():
    fleet = VirtualFleet.serving()
    view = fleet["us"].engine.view
    decisions = view.decisions
    for mapping in (decisions, view.nodes, view.drains, view.cluster("eu").entries):
        with pytest.raises(TypeError):
            mapping[HOST] = None
    fleet.set_ready("eu", 0)
    fleet.run(1)
    assert decisions[HOST].serving == ("us",)
