"""`python -m benchmarks [WORD...]` prints a Markdown table of the workloads that match a word."""

import argparse
import pkgutil
import warnings
from importlib import import_module
from statistics import geometric_mean

from threadpoolctl import threadpool_info

from benchmarks import workloads
from benchmarks.harness import OURS, Measured, fastest_peer, measure
from benchmarks.sweep import sweep


def cells(result: Measured) -> str:
    seconds = result.seconds
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit} | {result.error:.2g} | {result.peak_bytes / 1e6:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="a module in workloads/, or part of a row's name")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--all-peers", action="store_true", help="also list the slower peers")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearnex|onedal|daal4py")
    print("| Workload | Time | Error | MB | Peer | Time | Error | MB | Ratio | Target |")
    print("|---|--:|--:|--:|---|--:|--:|--:|--:|--:|")
    ratios = []
    for module in pkgutil.iter_modules(workloads.__path__):
        for workload in import_module(f"{workloads.__name__}.{module.name}").WORKLOADS:
            words = options.words
            if words and not any(word == module.name or word in workload.name for word in words):
                continue
            trial = workload.prepare(options.seed)
            results = measure(trial, options.rounds)
            peer = fastest_peer(results, trial.tolerance)
            ratio = results[peer].seconds / results[OURS].seconds
            ratios += [ratio] if workload.target else []
            target = f"{workload.target:g}x" if workload.target else ""
            ours, theirs = cells(results[OURS]), cells(results[peer])
            print(f"| {workload.name} | {ours} | {peer} | {theirs} | {ratio:.1f}x | {target} |")
            for name in results if options.all_peers else ():
                if name not in (OURS, peer):
                    print(f"| | | | | {name} | {cells(results[name])} | | |")
            print(end="", flush=True)
    if ratios:
        print(
            f"\nGeometric mean of {len(ratios)} rows with a target: {geometric_mean(ratios):.1f}x"
        )
    if not options.words or "sweep" in options.words:
        print()
        sweep()
    blas = {(i["architecture"], i["num_threads"]) for i in threadpool_info() if "architecture" in i}
    print(f"BLAS kernel and threads: {sorted(blas)}; seed {options.seed}")


if __name__ == "__main__":
    main()
