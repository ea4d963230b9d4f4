import json

from faults.agent import run_module


def test_the_next_run_undoes_any_kill(sandbox, is_long, request):
    kills, seed = 1000 if is_long else 42, request.config.getoption("--fault-seed", 1)
    report = json.loads(run_module(sandbox, "kills", kills, seed))
    print(f"\nkills inside the work: {report['landed']}; too late: {report['missed']}")
    assert not report["faults"], "\n".join(report["faults"])
    assert sum(report["landed"].values()) == kills
