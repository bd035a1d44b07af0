"""The balance rules of docs/planning.md, for brokers with equal disks. It shares nothing with the planner.

A placement is two tables of partitions by brokers: who holds, and who leads. Every rule is a set of bands on sums over
one of them, so the same bands serve to judge a plan and, with fractions allowed, to bound what any plan must cost.
"""

from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scenarios import Json

Floats = NDArray[np.float64]

TOLERANCE = 0.05
ROUNDING = 1e-7


@dataclass(frozen=True)
class Job:
    """The planning flags that bear on the rules."""

    remove: tuple[int, ...] = ()
    factor: int = 0
    traffic: bool = False


@dataclass(frozen=True)
class Bands:
    """One rule, or part of one: low <= sums @ table <= high, with the table read row by row."""

    rule: int
    sums: sparse.csr_array
    low: Floats
    high: Floats

    def hold_for(self, table: Floats) -> bool:
        loads = self.sums @ table.ravel()
        return bool(np.all((loads >= self.low - ROUNDING) & (loads <= self.high + ROUNDING)))


@dataclass
class Side:
    """Holding or leading. Each table is partitions by brokers."""

    now: Floats
    fair: Floats  # each broker's part of each partition
    allowed: Floats
    bands: list[Bands] = field(default_factory=list)

    def broken_by(self, table: Floats) -> set[int]:
        broken = {bands.rule for bands in self.bands if not bands.hold_for(table)}
        return broken | {1} if np.any(table > self.allowed) else broken

    def over_brokers(self, groups: sparse.csr_array) -> tuple[sparse.csr_array, Floats]:
        """Returns each broker's sum and fair share, for each weighted group of partitions."""
        sums = sparse.csr_array(sparse.kron(groups, sparse.eye_array(self.now.shape[1])))
        return sums, sums @ self.fair.ravel()

    def even_amount(self, rule: int, amounts: Floats, tolerance: float) -> None:
        if amounts.any():
            sums, share = self.over_brokers(sparse.csr_array([amounts / amounts.mean()]))
            self.bands.append(Bands(rule, sums, share * (1 - tolerance), share * (1 + tolerance)))

    def even_count(self, rule: int, groups: sparse.csr_array, tolerance: float, only_capped: bool = False) -> None:
        sums, share = self.over_brokers(groups)
        low = np.minimum(np.floor(share + ROUNDING), np.ceil(share * (1 - tolerance) - ROUNDING))
        high = np.maximum(np.ceil(share - ROUNDING), np.floor(share * (1 + tolerance) + ROUNDING))
        self.bands.append(Bands(rule, sums, np.zeros_like(low) if only_capped else low, high))


def even_split(factor: int, sizes: Floats) -> tuple[Floats, Floats]:
    """Returns the fewest and the most replicas that each rack holds when they are dealt out in rounds."""
    if factor > sizes.sum():
        raise ValueError(f"{factor} replicas do not fit on {sizes.sum():.0f} brokers")
    rounds = 1
    while np.minimum(sizes, rounds).sum() < factor:
        rounds += 1
    most = np.minimum(sizes, rounds)
    return most if most.sum() == factor else np.minimum(sizes, rounds - 1), most


def part_per_broker(factor: int, sizes: Floats, fewest: Floats, most: Floats) -> Floats:
    """Returns, by rack, the part of a partition that each broker holds: alike for all, but for the racks' limits."""
    low, high = fewest / np.maximum(sizes, 1), most / np.maximum(sizes, 1)
    corners = np.unique([low, high])
    totals = [np.clip(corner, low, high) @ sizes for corner in corners]
    return np.clip(np.interp(factor, totals, corners), low, high)


class Rules:
    """What a balanced placement of one snapshot looks like."""

    def __init__(self, cluster: Json, job: Job) -> None:
        self.partitions: list[Json] = cluster["partitions"]
        self.ids = np.array([broker["id"] for broker in cluster["brokers"]])
        self.policy: Json = cluster.get("policy", {})
        self.sizes = self.column("size_bytes")
        self.stays = ~np.isin(self.ids, [*job.remove, *self.policy.get("retired", [])])
        racks = np.array([broker.get("rack") or "" for broker in cluster["brokers"]])
        if "" in racks[self.stays]:
            racks[:] = ""
        self.rack_names = np.unique(racks)
        self.in_rack = (self.rack_names[:, None] == racks).astype(float)
        self.holding, self.leading = (Side(now, np.zeros_like(now), np.zeros_like(now)) for now in self.tables({}))
        self.share_out(job)
        self.add_evenness(job)
        self.traffic = job.traffic
        # The scenarios write the limit in bytes.
        self.network = float(self.policy.get("limits", {}).get("network", "0").removesuffix("B/s"))
        self.add_network()

    def column(self, key: str) -> Floats:
        return np.array([partition.get(key, 0) for partition in self.partitions], dtype=float)

    def tables(self, plan: Json) -> tuple[Floats, Floats]:
        """Returns who holds and who leads after the plan."""
        planned = {(entry["topic"], entry["partition"]): entry["replicas"] for entry in plan.get("partitions", [])}
        holds, leads = np.zeros((2, len(self.partitions), len(self.ids)))
        column_of = {broker: column for column, broker in enumerate(self.ids)}
        for row, partition in enumerate(self.partitions):
            replicas = planned.pop((partition["topic"], partition["partition"]), partition["replicas"])
            np.add.at(holds[row], [column_of[broker] for broker in replicas], 1)
            leads[row, column_of[replicas[0]]] = 1
        if planned:
            raise ValueError(f"the plan names partitions that the cluster lacks, such as {next(iter(planned))}")
        return holds, leads

    def broken_by(self, plan: Json) -> set[int]:
        """Returns the rules that are broken after the plan. The limit on the network is part of rule 1."""
        holds, leads = self.tables(plan)
        broken = self.holding.broken_by(holds) | self.leading.broken_by(leads)
        if self.network and self.most_sent(plan) > self.network:
            broken.add(1)
        if self.traffic and not self.cpu_is_even(holds, leads):
            broken.add(9)
        return broken

    def most_sent(self, plan: Json) -> int:
        """Returns the most that a broker sends, with each broker down in turn and with none."""
        planned = {(entry["topic"], entry["partition"]): entry["replicas"] for entry in plan.get("partitions", [])}
        most = 0
        for lost in [None, *self.ids]:
            sent = Counter[int]()
            for each in self.partitions:
                live = [b for b in planned.get((each["topic"], each["partition"]), each["replicas"]) if b != lost]
                if live:
                    sent[live[0]] += each["bytes_out_per_sec"] + each["bytes_in_per_sec"] * (len(live) - 1)
            most = max(most, *sent.values())
        return most

    def cpu_is_even(self, holds: Floats, leads: Floats) -> bool:
        """Judges rule 9. It spans both tables, so it has no bands, and the bounds do without it."""
        each = self.column("follower_cpu_micros_per_sec")
        on_top = self.column("leader_cpu_micros_per_sec") - each
        load, share = each @ holds + on_top @ leads, each @ self.holding.fair + on_top @ self.leading.fair
        return bool(np.all(np.abs(load - share) <= share * (2 * TOLERANCE + ROUNDING)))

    def add_network(self) -> None:
        """Caps what each broker receives, and what it sends with none down. The bounds do without failover."""
        if not self.network:
            return
        writes = self.column("bytes_in_per_sec")
        sends = self.column("bytes_out_per_sec") + writes * (self.holding.fair.sum(axis=1).round() - 1)
        for side, amounts in (self.holding, writes), (self.leading, sends):
            sums, share = side.over_brokers(sparse.csr_array([amounts / amounts.mean()]))
            side.bands.append(Bands(1, sums, np.zeros_like(share), np.full_like(share, self.network / amounts.mean())))

    def topic_rule(self, topic: str) -> Json:
        matching = (rule for rule in self.policy.get("topics", []) if any(fnmatchcase(topic, m) for m in rule["match"]))
        return next(matching, {})

    def members(self, rule: Json) -> Floats:
        """Marks the brokers that may hold the rule's topics."""
        pools = self.policy.get("pools", {})
        if "pool" in rule:
            inside = np.isin(self.ids, pools[rule["pool"]])
        else:
            inside = ~np.isin(self.ids, [broker for pool in pools.values() for broker in pool])
        return (self.stays & inside) * self.in_racks(rule.get("racks"))

    def in_racks(self, names: list[str] | None) -> Floats:
        return np.isin(self.rack_names, list(names or self.rack_names)) @ self.in_rack

    def share_out(self, job: Job) -> None:
        """Fills in the fair parts and rule 1."""
        count = len(self.partitions)
        factors, self.frozen = np.zeros(count), np.zeros(count, dtype=bool)
        fewest, most = np.zeros((2, count, len(self.rack_names)))
        for row, partition in enumerate(self.partitions):
            rule = self.topic_rule(partition["topic"])
            members = self.members(rule)
            sizes = self.in_rack @ members
            if "racks" in rule:
                factor = sum(rule["racks"].values())
                fewest[row] = most[row] = [rule["racks"].get(name, 0) for name in self.rack_names]
            else:
                factor = job.factor or len(partition["replicas"])
                fewest[row], most[row] = even_split(factor, sizes)
            leaders = (
                members * self.in_racks(rule.get("leader_racks")) * ~np.isin(self.ids, self.policy.get("demoted", []))
            )
            self.holding.fair[row] = members * (part_per_broker(factor, sizes, fewest[row], most[row]) @ self.in_rack)
            self.leading.fair[row] = leaders / leaders.sum()
            self.holding.allowed[row], self.leading.allowed[row] = members, leaders
            factors[row], self.frozen[row] = factor, rule.get("frozen", False)
        for side in self.holding, self.leading:
            side.allowed[self.frozen] = side.now[self.frozen]
        fewest[self.frozen] = most[self.frozen] = self.holding.now[self.frozen] @ self.in_rack.T
        each = sparse.eye_array(count)
        whole = sparse.csr_array(sparse.kron(each, np.ones((1, len(self.ids)))))
        # Where every rack's count is fixed, so is the total. Leaving it out lets the racks be bounded apart.
        loose = np.any(fewest != most, axis=1)
        self.holding.bands += [
            Bands(1, sparse.csr_array(sparse.kron(each, sparse.csr_array(self.in_rack))), fewest.ravel(), most.ravel()),
            Bands(1, whole[loose], factors[loose], factors[loose]),
        ]
        self.leading.bands.append(Bands(1, whole, np.ones(count), np.ones(count)))

    def add_evenness(self, job: Job) -> None:
        """Adds rules 2 to 8."""
        _, topic_of = np.unique([partition["topic"] for partition in self.partitions], return_inverse=True)
        topics = sparse.csr_array((1.0 - self.frozen, (topic_of, np.arange(len(topic_of)))))
        everything = sparse.csr_array(np.ones((1, len(topic_of))))
        self.holding.even_amount(2, self.sizes, TOLERANCE)
        self.holding.even_count(3, everything, TOLERANCE)
        self.leading.even_count(4, everything, TOLERANCE)
        self.holding.even_count(5, topics, 0)
        self.leading.even_count(6, topics, 0, only_capped=True)
        if job.traffic:
            self.holding.even_amount(7, self.column("bytes_in_per_sec"), TOLERANCE)
            self.leading.even_amount(7, self.column("bytes_in_per_sec"), 2 * TOLERANCE)
            self.leading.even_amount(8, self.column("bytes_out_per_sec"), 2 * TOLERANCE)
