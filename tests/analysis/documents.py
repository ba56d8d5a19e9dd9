"""Made-up summaries of runs."""

from jettop.analysis.comparison import compare


def run(rate=None, watts=10.0, work="net", precision="fp16", gpu=(1020, 1020), cores=6, counts=(), **more):
    """`gpu` is the lowest and the highest clock, and `counts` holds more keys of the workload."""

    def metric(low, high=None):
        return {"min": low, "mean": (low + (high or low)) / 2, "max": high or low}

    metrics = {f"cpu.{core}.load_pct": metric(10) for core in range(cores)}
    metrics |= {"gpu.clock_mhz": metric(*gpu), "gpu.load_pct": metric(50), "heat.hottest_c": metric(40, 60)}
    made = {"name": "x", "samples": 60, "duration_s": 60, "energy_j": 60 * watts}
    made |= {"metrics": metrics | {"power.total_w": metric(watts)}, "energy": {"mean_w": watts}}
    if rate:
        made["workload"] = {"name": work, "precision": precision, "items_per_s": rate, "power_w": watts}
        made["workload"] |= {"energy_per_item_j": watts / rate, "duration_s": 5, **dict(counts)}
    return made | more


def benchmark(rates):
    """The last test leads. A token takes a thousandth of the peak."""
    tests = [
        {
            "name": name,
            "unit": "tokens",
            "is_test": True,
            "items_per_s": rate,
            "ops_per_s": rate,
            "duration_s": 5,
        }
        for name, rate in rates.items()
    ]
    ladder = {"flops.rated": 1000, "flops.measured": tests[-1]["ops_per_s"]}
    return run(workload=tests[-1], workloads=tests if tests[1:] else [], ladder=ladder, blind_spots={})


def table(**runs):
    return compare((f"runs/{name}.log", each) for name, each in runs.items())
