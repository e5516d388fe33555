import pytest

from biasvar import InputError, checks


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": 2**29}),
        ("0::/jobs/7", {"jobs/memory.max": 2**29, "jobs/7/memory.max": "max"}),
        ("5:cpu:/\n4:memory:/docker/ab12\n0::/", {"memory/memory.limit_in_bytes": 2**29}),
    ],
)
def test_a_containers_memory_is_the_limit(tmp_path, monkeypatch, groups, files):
    texts = {f"sys/fs/cgroup/{name}": value for name, value in files.items()}
    for name, text in {"proc/self/cgroup": groups, **texts}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    limit = checks.memory_limit(tmp_path)
    monkeypatch.setattr(checks, "memory_limit", lambda: limit)
    checks.check_memory(30_000_000, "It", "")
    with pytest.raises(InputError, match=r"would take 0\.4 GB.* half of the 0\.5 GB"):
        checks.check_memory(50_000_000, "It", "")


def test_without_control_groups_the_machines_memory_is(tmp_path):
    assert checks.memory_limit(tmp_path) >= checks.memory_limit() > 0
