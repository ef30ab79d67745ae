"""Two gateways and two workers that share Redis and a folder, and the faults that strike them. Linux only."""

import resource
import signal
import time
from contextlib import ExitStack, contextmanager

import psutil

from tests.support.clients import finish
from tests.support.processes import Kgserve, Redis, Server, as_tsv, eventually, families

BASE = families(4)
STEADY = "/kg/steady/predict?head=elder0&relation=lives_in"


class Cluster:
    """Each fault is a method: it does the harm, checks that it took, and does what a supervisor would."""

    def __init__(self, stack, folder):
        self.redis = stack.enter_context(Redis(folder / "redis.log"))
        # Sweeps run all the time, so that they too meet the faults.
        settings = {
            "redis": self.redis.url,
            "keep_replaced_seconds": 4,
            "keep_snapshots": 1000,
            "drain_seconds": 0.2,
        }
        self.gateways = [
            stack.enter_context(Server(folder / f"gateway{i}.log", **settings)) for i in range(2)
        ]
        self.workers = [
            stack.enter_context(Kgserve("worker", folder / f"worker{i}.log", **settings)) for i in range(2)
        ]
        self.clients = [stack.enter_context(gateway.client()) for gateway in self.gateways]
        self.jobs = {}
        self.wait_until_ready()
        self.clients[0].put("/kg/steady", content=as_tsv(BASE)).raise_for_status()
        finish(self.clients[0], "/kg/steady/embed")
        self.steady_answer = self.clients[0].get(STEADY).raise_for_status().json()

    def wait_until_ready(self):
        for process in (*self.gateways, *self.workers):
            process.wait_until_ready()

    def busy_worker(self, **fields):
        """A worker that has a job in hand, as soon as there is one."""
        return eventually(lambda: next((each for each in self.workers if each.is_busy(**fields)), None))

    def kill_worker(self, draw):
        worker = self.busy_worker()
        children = psutil.Process(worker.popen.pid).children()
        worker.kill()
        worker.start()
        eventually(lambda: not any(map(_is_alive, children)))

    def stop_worker(self, draw):
        worker = self.busy_worker()
        assert worker.terminate() == 0
        worker.start()

    def kill_child(self, draw):
        worker = self.busy_worker()
        deaths = len(worker.events("compute process died"))
        psutil.Process(worker.child("short")).kill()
        eventually(lambda: len(worker.events("compute process died")) > deaths)

    def kill_gateway(self, draw):
        self.gateways[0].kill()
        self.gateways[0].start()

    def stop_gateway(self, draw):
        assert self.gateways[0].terminate() == 0
        self.gateways[0].start()

    def restart_redis(self, draw):
        with self._jobs_waiting():
            self.redis.kill()
        self._expect_refusal("POST", "/kg/steady/evaluate")
        time.sleep(1)
        self.redis.start()

    def empty_redis(self, draw):
        self.busy_worker()
        with self._jobs_waiting():
            self.redis.flush()

    def evict_streams(self, draw):
        """As Redis may when it is short of memory. The library's notes of the jobs in them stay."""
        with self._jobs_waiting():
            self.redis.evict_streams()

    def freeze_redis(self, draw):
        """For less than a worker's lease, or for more."""
        self.redis.signal(signal.SIGSTOP)
        self._expect_refusal("POST", "/kg/steady/evaluate")
        time.sleep(draw.choice([1, 9]))
        self.redis.signal(signal.SIGCONT)

    def fill_disk(self, draw):
        """A limit on file size makes writes break off as they do on a full disk, and needs no privilege."""
        parents = [psutil.Process(process.popen.pid) for process in (*self.gateways, *self.workers)]
        processes = [process for parent in parents for process in (parent, *parent.children())]
        for size in (400, 0, resource.RLIM_INFINITY):
            for process in processes:
                process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            if size != resource.RLIM_INFINITY:
                self._expect_refusal("PUT", "/kg/steady", content=as_tsv(BASE))
                time.sleep(0.7)

    @contextmanager
    def _jobs_waiting(self):
        """More jobs than workers, so that the queue has some to lose however fast the workers are."""
        for worker in self.workers:
            worker.signal(signal.SIGSTOP)
        # Until their last reads have timed out, Redis would still hand them jobs.
        time.sleep(0.3)
        for _ in range(len(self.workers) + 1):
            job = self.clients[0].post("/kg/steady/anomalies?wait=0", json={"k": 1}).raise_for_status().json()
            self.jobs[job["id"]] = "/kg/steady"
        yield
        for worker in self.workers:
            worker.signal(signal.SIGCONT)

    def _expect_refusal(self, method, path, **options):
        reply = self.clients[0].request(method, path, **options)
        assert reply.status_code == 503, reply.text


FAULTS = [
    Cluster.kill_worker,
    Cluster.kill_gateway,
    Cluster.restart_redis,
    Cluster.kill_child,
    Cluster.empty_redis,
    Cluster.freeze_redis,
    Cluster.stop_worker,
    Cluster.fill_disk,
    Cluster.stop_gateway,
    Cluster.evict_streams,
]


@contextmanager
def cluster_in(folder):
    with ExitStack() as stack:
        yield Cluster(stack, folder)


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
