"""Seeded faults on real processes, under load: python -m benchmarks.service_faults --seeds 200

A seed picks the fault, its moment and the requests; the order in which threads and processes run is left to
chance. After a failure, the logs and the store stay in the folder that is printed first.
"""

import argparse
import shutil
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

from tests.support.cluster import FAULTS, cluster_in
from tests.support.fault_trial import Trial


def kill_every_worker_that_takes_a_job(cluster):
    """The seconds from each of the first two deaths until the job ran again. The third must end it."""
    api = cluster.clients[0]
    endless = {"id": "deadly", "sources": ["steady"], "steps": 10**6, "patience": 10**6}
    id = api.post("/models?wait=0", json=endless).json()["id"]
    deaths = []
    for _ in range(3):
        worker = cluster.busy_worker(job=id)
        deaths.append(time.monotonic())
        worker.kill()
        worker.start()
    job = api.get(f"/jobs/{id}?wait=120").json()
    assert (job["status"], job["error"]["code"]) == ("failed", "crashed"), job
    assert "worker died" in job["error"]["message"], job
    return [later - earlier for earlier, later in pairwise(deaths)]


def report(cluster, trials):
    events = (event for worker in cluster.workers for event in worker.events("job started", ever=True))
    starts = Counter(event["job"] for event in events)
    for fault in FAULTS:
        own = [trial for trial in trials if trial.fault is fault]
        jobs = [id for trial in own for id in trial.jobs]
        print(
            f"{fault.__name__}, {len(own)} seeds: "
            f"{sum(len(trial.patches) + len(trial.uploads) for trial in own)} acknowledged writes kept, "
            f"{sum(len(trial.refused) for trial in own)} requests refused or unanswered; "
            f"{len(jobs)} jobs ended once, {sum(starts[id] > 1 for id in jobs)} of them after a second start"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="kgserve-faults-"))
    print(folder, flush=True)
    with cluster_in(folder) as cluster:
        passed = []
        try:
            for seed in range(arguments.first, arguments.first + arguments.seeds):
                trial = Trial(cluster, seed)
                print(f"seed {seed}: {trial.fault.__name__}", flush=True)
                trial.run()
                passed.append(trial)
        finally:
            report(cluster, passed)
        slowest = max(kill_every_worker_that_takes_a_job(cluster))
        print(f"A dead worker's job ran again within {slowest:.1f} s, and failed after the third death.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
