"""Properties of the project's own code, under hypothesis. Merging is in test_report.py."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mpsgate import _engine
from mpsgate.strategies import tensors
from run_folders import SEEDED


def seen_by_the_reference(call, schema):
    seen = []

    def spy(x, alpha, mode):
        seen.append((x.dtype, x.shape, repr(x.resolve_conj().tolist()), repr(alpha), mode))

    _engine.check(call, _engine.Target(schema, spy, spy), _engine.Context())
    return seen[0]


@SEEDED
@given(
    x=tensors(shape=st.lists(st.integers(0, 4), max_size=4)),
    alpha=st.floats() | st.integers(-(2**63), 2**63 - 1) | st.booleans(),
    mode=st.text(st.characters(codec="utf-8"), max_size=6),
    history=st.sampled_from([_engine.History.NONE, _engine.History.REPEATED]),
)
def test_a_case_id_rebuilds_its_call(x, alpha, mode, history):
    schema = "spy(Tensor x, Scalar alpha, str mode) -> ()"
    call = _engine.describe(_engine.Target(schema, print, print), (x, alpha, mode))
    call.history = history
    rebuilt = _engine.Call(call.id)
    assert (rebuilt.id, rebuilt.history) == (call.id, history)
    given_values = (x.dtype, x.shape, repr(x.resolve_conj().tolist()), repr(alpha), mode)
    assert seen_by_the_reference(rebuilt, schema) == given_values


@settings(SEEDED, max_examples=3)
@given(seed=st.integers(0, 2**32))
def test_every_mutation_has_an_id_that_reads_back(seed):
    target = _engine.target_of("add.Tensor")
    example = _engine.describe(target, (torch.ones(2, 3), torch.ones(3)))
    ids = [call.id for call in _engine.mutate([example], target, _engine.Plan(seed=seed))]
    assert len(ids) > 100
    assert [_engine.Call(each).id for each in ids] == ids


@settings(SEEDED, max_examples=3)
@given(count=st.integers(2, 4), seed=st.integers(0, 2**32))
def test_shards_partition_the_cases(mpsgate, count, seed):
    def listed(*options):
        run = mpsgate("list", "cases", "--suite", "ops", "--op", "neg", "--seed", seed, *options)
        assert run.status == 0
        return run.stdout.splitlines()

    shards = [listed("--shard", f"{index + 1}/{count}") for index in range(count)]
    assert all(shards)
    assert sorted(case for shard in shards for case in shard) == sorted(listed())
