"""Time biasvar and its peers side by side, and print each ratio as a row of a Markdown table."""

import time

HEADER = "| Job | biasvar | Peer | Peer's time | Ratio | Goal |\n|---|---|---|---|---|---|"


def best_seconds(function, budget=1.5):
    """The fastest of as many runs as fit in the budget, and of two unless one is long."""
    times = []
    while sum(times) < budget or (len(times) < 2 and sum(times) < 8):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def report(job, ours, peer, theirs, goal=2):
    ratio = theirs / ours
    figure = f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.1f}"
    verdict = f"{goal:g}×" + ("" if ratio >= goal else ", missed")
    print(
        f"| {job} | {shown(ours)} | {peer} | {shown(theirs)} | {figure}× | {verdict} |", flush=True
    )


def race(job, ours, peers, goal=2):
    """Hold `ours` against the fastest of `peers`, a dict from name to function."""
    ours()  # compile first
    times = {name: best_seconds(function) for name, function in peers.items()}
    fastest = min(times, key=times.get)
    report(job, best_seconds(ours), fastest, times[fastest], goal)
