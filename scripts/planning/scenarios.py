"""Seeded clusters that have grown, or are about to shrink, as snapshots."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

DAY = 86_400
# Bytes a second of a partition, times its cost in CPU against one that batches well.
BUSIEST = 500_000
# Most topics are narrow, and a few are wider than the cluster.
WIDTHS = {1: 24, 2: 5, 3: 16, 6: 15, 8: 5, 12: 13, 24: 10, 36: 5, 64: 4, 96: 3}
TEAMS = ("ads", "billing", "chat", "logs", "maps", "orders", "search", "users")


@dataclass(frozen=True)
class Scenario:
    """A cluster and a job for it."""

    title: str
    # How many brokers there were while each equal batch of topics was made, and how many there are now.
    past: tuple[int, ...]
    brokers: int
    racks: int = 3
    topics: int = 130
    factors: tuple[int, ...] = (3,)
    flags: tuple[str, ...] = ()
    policy: Json = field(default_factory=dict)
    # Each topic draws one of these as its number of consumer groups.
    readers: tuple[int, ...] = ()
    # Each topic draws one of these as what its bytes cost in CPU, against a topic that batches well.
    cpu: tuple[int, ...] = ()
    # The policy's limit on the network, against what the mean broker receives or sends, whichever is more.
    network: float = 0


SCENARIOS = {
    "grow": Scenario("12 brokers to 15", (12,), 15),
    "drain": Scenario("15 to 12, with `--remove`", (15,), 15, flags=("--remove", "13,14,15")),
    "aged": Scenario("Topics made on 6, 12 and 18 brokers", (6, 12, 18), 18, topics=180),
    "rackless": Scenario("7 to 10, no racks", (7,), 10, racks=0),
    "four-racks": Scenario("12 to 16, four racks", (12,), 16, racks=4),
    "uneven-racks": Scenario("9 to 13, uneven racks", (9,), 13),
    "third-replica": Scenario("`--replication-factor 3`", (12,), 12, factors=(2,), flags=("--replication-factor", "3")),
    "mixed": Scenario("9 to 13, one to four replicas", (9,), 13, factors=(1, 2, 3, 3, 4)),
    "pool": Scenario(
        "15 to 18, six in a pool",
        (15,),
        18,
        topics=190,
        policy={
            "pools": {"money": list(range(13, 19))},
            "topics": [{"match": ["billing.*", "ads.*"], "pool": "money"}],
        },
    ),
    "sites": Scenario(
        "12 to 14, two sites, named racks and frozen topics",
        (12,),
        14,
        racks=2,
        topics=150,
        policy={
            "topics": [
                {"match": ["*.40", "*.85", "*.130"], "frozen": True},
                {"match": ["orders.*", "users.*"], "racks": {"zone-1": 2, "zone-2": 1}, "leader_racks": ["zone-1"]},
            ]
        },
    ),
    "roles": Scenario("12 to 15, one retired and one demoted", (12,), 15, policy={"retired": [4], "demoted": [8]}),
    "traffic": Scenario("12 to 15, with `--traffic`", (12,), 15, flags=("--traffic",)),
    "readers": Scenario("The same, with consumers", (12,), 15, flags=("--traffic",), readers=(0, 1, 1, 2, 4, 9)),
    "cpu": Scenario("The same, with CPU", (12,), 15, flags=("--traffic",), readers=(1, 2), cpu=(1, 1, 1, 4, 60)),
    "inflow": Scenario("12 to 15, network limit 2% over the mean received", (12,), 15, network=1.02),
    "failover": Scenario(
        "12 to 15, network limit 15% over the mean sent", (12,), 15, readers=(0, 1, 1, 2, 4, 9), network=1.15
    ),
    "wide": Scenario("30 to 36", (30,), 36, topics=400),
}


def replica_lists(rng: random.Random, racks: list[list[int]], factor: int) -> Iterator[list[int]]:
    """Leaders take turns, and followers go round the other racks, much as when Kafka makes a topic."""
    turns = sorted((broker, at) for at, rack in enumerate(racks) for broker in rack)
    for leader, at in itertools.islice(itertools.cycle(turns), rng.randrange(len(turns)), None):
        others = racks[:at] + racks[at + 1 :]
        replicas = [leader]
        for rack in itertools.islice(itertools.cycle([*rng.sample(others, len(others)), racks[at]]), factor - 1):
            replicas.append(rng.choice([broker for broker in rack if broker not in replicas]))
        yield replicas


def snapshot(name: str, seed: int) -> Json:
    """Returns the scenario's cluster. One topic in ten is empty, and the rest span four orders of magnitude."""
    scenario, rng = SCENARIOS[name], random.Random(f"{seed} {name}")
    stride = max(scenario.racks, 1)
    partitions: list[Json] = []
    used = [0] * (scenario.brokers + 1)
    for number in range(scenario.topics):
        last = scenario.past[number * len(scenario.past) // scenario.topics]
        lists = replica_lists(
            rng, [list(range(1 + at, 1 + last, stride)) for at in range(stride)], rng.choice(scenario.factors)
        )
        topic, width = f"{rng.choice(TEAMS)}.{number}", rng.choices(list(WIDTHS), list(WIDTHS.values()))[0]
        mean = 10 ** rng.triangular(7, 11, 9) if rng.randrange(10) else 0
        kept_for = rng.choice((1, 2, 7, 14)) * DAY
        readers = rng.choice(scenario.readers) if scenario.readers else 0
        # Only a quiet topic is unbatched: one partition that costs a broker's whole share leaves nothing to measure.
        cpu = rng.choice(scenario.cpu) if scenario.cpu else 0
        cpu = min(cpu, max(1, int(BUSIEST * kept_for / max(mean, 1))))
        for index, replicas in enumerate(itertools.islice(lists, width)):
            size = int(mean * rng.gammavariate(10, 0.1))
            partitions.append(
                {
                    "topic": topic,
                    "partition": index,
                    "replicas": replicas,
                    "leader": replicas[0],
                    "isr": replicas,
                    "size_bytes": size,
                    "bytes_in_per_sec": size // kept_for,
                    "bytes_out_per_sec": size // kept_for * readers,
                }
            )
            if cpu:
                partitions[-1]["leader_cpu_micros_per_sec"] = size // kept_for * cpu // 20
                partitions[-1]["follower_cpu_micros_per_sec"] = size // kept_for * (3 + cpu) // 200
            for broker in replicas:
                used[broker] += size
    disk = 5 * max(used)  # The bounds know nothing of free space, so it must not be what limits a plan.
    brokers = [
        {
            "id": broker,
            "rack": f"zone-{1 + (broker - 1) % stride}" if scenario.racks else None,
            "log_dirs": [{"path": "/data", "total_bytes": disk, "usable_bytes": disk - used[broker]}],
        }
        for broker in range(1, scenario.brokers + 1)
    ]
    cluster: Json = {"version": 1, "cluster_id": name, "brokers": brokers, "partitions": partitions}
    if scenario.policy:
        cluster["policy"] = {"version": 1, **scenario.policy}
    if scenario.network:
        received = sum(each["bytes_in_per_sec"] * len(each["replicas"]) for each in partitions)
        sent = received + sum(each["bytes_out_per_sec"] - each["bytes_in_per_sec"] for each in partitions)
        limit = scenario.network * max(received, sent) / scenario.brokers
        cluster["policy"] = {"version": 1, "limits": {"network": f"{limit:.0f}B/s"}}
    return cluster
