"""Time biasvar and its peers side by side, and print each ratio as a row of a Markdown table."""

import time

HEADER = "| Job | biasvar | Peer | Peer's time | Ratio | Goal |\n|---|---|---|---|---|---|"


def best_seconds(function, budget=1.5, least=2):
    """The fastest of as many runs as fit in the budget, and of `least` unless one is long."""
    times = []
    while sum(times) < budget or (len(times) < least and sum(times) < 8):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def ratio(value):
    return f"{value:,.0f}×" if value >= 20 else f"{value:.1f}×" if value >= 1 else f"{value:.2f}×"


def report(job, ours, peer, theirs, goal=2):
    figure = ratio(theirs / ours)
    verdict = f"{goal:g}×" + ("" if theirs / ours >= goal else ", missed")
    print(
        f"| {job} | {shown(ours)} | {peer} | {shown(theirs)} | {figure} | {verdict} |", flush=True
    )


def race(job, ours, peers, goal=2):
    """Hold `ours` against the fastest of `peers`, a dict from name to function."""
    ours()  # compile first
    times = {name: best_seconds(function) for name, function in peers.items()}
    fastest = min(times, key=times.get)
    report(job, best_seconds(ours), fastest, times[fastest], goal)
