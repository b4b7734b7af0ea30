"""A fused function gives what the plain one would, whatever Python state it reads."""

import collections
import contextvars
import dataclasses
import functools
import itertools
import math
import os
import random
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import assert_same

import sennit as sn

GAIN = 2
CASES = []


def case(make):
    """`make` gives a function that multiplies by a gain of 2, and a way to change the gain."""
    CASES.append(make)
    return make


def setter(owner, name="gain"):
    return functools.partial(setattr, owner, name)


def item_setter(collection, key):
    return functools.partial(collection.__setitem__, key)


@case
def a_global():
    globals()["GAIN"] = 2
    return lambda x: GAIN * x, item_setter(globals(), "GAIN")


@case
def a_global_by_its_name():
    globals()["GAIN"] = 2
    return lambda x: globals()["GA" + "IN"] * x, item_setter(globals(), "GAIN")


@case
def a_global_of_another_function():
    globals()["GAIN"] = 2
    return lambda x: setter.__globals__["GAIN"] * x, item_setter(globals(), "GAIN")


@case
def a_module_that_it_imports():
    def function(x):
        import test_fusion_state

        return test_fusion_state.GAIN * x

    sys.modules[__name__].GAIN = 2
    return function, setter(sys.modules[__name__], "GAIN")


@case
def an_attribute_of_itself():
    def function(x):
        return function.gain * x

    function.gain = 2
    return function, setter(function)


@case
def an_attribute_of_a_function_in_a_list():
    def holder():
        pass

    holder.gain, holders = 2, [holder]
    return lambda x: holders[0].gain * x, setter(holder)


@case
def a_default():
    def function(x, gain=2):
        return gain * x

    return function, lambda gain: setattr(function, "__defaults__", (gain,))


@case
def a_keyword_default():
    def function(x, *, gain=2):
        return gain * x

    return function, item_setter(function.__kwdefaults__, "gain")


@case
def its_own_code():
    def function(x):
        return 2 * x

    return function, lambda gain: setattr(
        function, "__code__", eval(f"lambda x: {gain} * x").__code__
    )


@case
def a_partial():
    function = functools.partial(lambda x, gain: gain * x, gain=2)
    return function, item_setter(function.keywords, "gain")


class Base:
    gain = 2

    def __call__(self, x):
        return self.gain * x

    def in_a_comprehension(self, x):
        return sum([self.gain * each for each in (x,)])

    def through_an_alias(self, x):
        other = self
        return other.gain * x

    @classmethod
    def of_the_class(cls, x):
        return cls.gain * x


def derived():
    return type("Derived", (type("Middle", (Base,), {}),), {})()


@case
def a_callable_object():
    model = derived()
    return model, setter(model)


@case
def an_inherited_attribute():
    model = derived()
    return model.in_a_comprehension, setter(type(model).__base__)


@case
def an_alias_of_self():
    model = derived()
    return model.through_an_alias, setter(model)


@case
def a_class_method():
    model = derived()
    return lambda x: model.of_the_class(x), setter(type(model))


@case
def a_replaced_method():
    model = derived()
    return model, lambda gain: setattr(type(model), "__call__", lambda _, x: gain * x)


@case
def a_replaced_class():
    model = derived()
    return model, lambda gain: setattr(model, "__class__", type("New", (Base,), {"gain": gain}))


@case
def a_static_method():
    box = [2]

    class Model:
        @staticmethod
        def apply(x):
            return box[0] * x

    return lambda x: Model.apply(x), item_setter(box, 0)


@case
def a_property():
    class Model(Base):
        hidden = 2
        gain = property(lambda self: self.hidden)

    model = Model()
    return model, setter(model, "hidden")


@case
def a_slot():
    @dataclasses.dataclass(slots=True)
    class Config:
        gain: int

    config = Config(2)
    return lambda x: config.gain * x, setter(config)


@case
def a_missing_attribute_hook():
    table = {"gain": 2}
    config = type("Config", (), {"__getattr__": lambda _, name: table[name]})()
    return lambda x: config.gain * x, item_setter(table, "gain")


@case
def an_attribute_by_its_name():
    config, name = SimpleNamespace(gain=2), "gain"
    return lambda x: getattr(config, name) * x, setter(config)


@case
def a_key_of_a_dictionary():
    table = {2: None}

    def change(gain):
        table.clear()
        table[gain] = None

    return lambda x: sum(table) * x, change


@case
def a_list_that_it_also_appends_to():
    box = [2]

    def function(x):
        box.append(0)
        return box[0] * x

    return function, item_setter(box, 0)


@case
def a_number_with_state():
    number = type("Number", (float,), {"gain": 2})(1)
    return lambda x: number.gain * x, setter(number)


@case
def the_elements_of_an_array():
    table = sn.asarray([2], device="cpu")
    return lambda x: int(np.positive(table)[0]) * x, item_setter(table, 0)


@case
def the_environment():
    os.environ["TEST_GAIN"] = "2"
    return lambda x: int(os.environ["TEST_GAIN"]) * x, lambda g: os.environ.update(TEST_GAIN=str(g))


@case
def a_context_variable():
    variable = contextvars.ContextVar("gain", default=2)
    return lambda x: variable.get() * x, variable.set


@case
def a_ufunc_made_from_python():
    box = [2]
    ufunc = np.frompyfunc(lambda _: box[0], 1, 1)
    return lambda x: ufunc(0) * x, item_setter(box, 0)


@case
def a_fused_function():
    model = derived()
    inner = sn.fuse(model)
    return lambda x: inner(x), setter(model)


@pytest.mark.parametrize("make", CASES, ids=lambda make: make.__name__)
def test_a_change_is_seen(make):
    function, change = make()
    fused, x = sn.fuse(function), np.array([1.0, 2])
    for gain in (2, 5, 7):
        if gain != 2:
            change(gain)
        assert fused(x).tolist() == fused(x).tolist() == [gain, 2 * gain]


@pytest.mark.parametrize(
    "kind", [list, bytearray, np.array, collections.deque, collections.UserList]
)
def test_an_item_of_any_collection_is_seen(kind):
    table = collections.UserDict(inner=kind([2]))
    plain = {"inner": table["inner"]}
    for fused in map(sn.fuse, (lambda x: table["inner"][0] * x, lambda x: plain["inner"][0] * x)):
        for gain in (2, 5):
            table["inner"][0] = gain
            assert fused(np.ones(1)).item() == gain


def test_a_function_that_changes_its_own_state_runs_once_for_each_call(tmp_path):
    def functions():
        count, box, numbers, generator = 0, [0], itertools.count(), random.Random(1)

        def counts(x, n):
            nonlocal count
            count += 1
            return x * count

        def counts_in_a_list(x, n):
            box[0] += 1
            return x * box[0] if n > 0 else x

        return [
            counts,
            counts_in_a_list,
            lambda x, n: x * next(numbers) if n > 0 else x,
            lambda x, n: x * generator.random(),
        ]

    x = sn.ones(1, device="cpu")
    for plain, function in zip(functions(), functions(), strict=True):
        fused = sn.fuse(function)
        assert [fused(x, 1).item() for _ in range(4)] == [plain(x, 1).item() for _ in range(4)]


def test_a_variable_that_is_not_yet_assigned():
    fused = sn.fuse(lambda x, uses_it: x * later if uses_it else x)
    assert fused(np.ones(1), False).item() == 1
    with pytest.raises(NameError, match="later"):
        fused(np.ones(1), True)
    later = 3
    assert fused(np.ones(1), True).item() == 3


@pytest.mark.parametrize("divisors", [(0, 2, 0), (2, 0, 4)])
def test_an_error_in_arithmetic_that_the_function_catches(divisors):
    def function(x, n):
        try:
            return x * (1 / n)
        except ZeroDivisionError:
            return -x

    fused, x = sn.fuse(function), np.ones(1)
    for n in divisors:
        assert_same(fused(x, n), function(x, n))


def test_ordinary_functions_are_traced_once():
    traces = []
    config = SimpleNamespace(grid=collections.namedtuple("Grid", "step")(0.5))
    table, weights = {"shifts": [1, 2.0]}, sn.ones(2, device="cpu")

    def helper(x, *, power=2):
        return abs(x) ** power

    class Model:
        def __init__(self):
            self._gain = np.float32(2)

        def scaled(self, x):
            return self._gain * x

        def __call__(self, x, xp_sum=sn.sum):
            traces.append(1)
            for shift in table["shifts"]:
                x = helper(self.scaled(x)) + shift * config.grid.step * math.pi * np.sqrt(2.0)
            return xp_sum(sn.astype(x, np.float32) * weights) + sn.arange(len(x), device="cpu")

    fused = sn.fuse(Model())
    for _ in range(3):
        fused(np.ones(2))
    assert len(traces) == 1
