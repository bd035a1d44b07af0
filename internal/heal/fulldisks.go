package heal

import (
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
	"kafka/internal/placement/preflight"
	"kafka/internal/planner"
)

const (
	fullDisks = "full_disks"
	// lingering outlasts the minute for which a broker keeps the files of a replica that has left.
	lingering = 3 * time.Minute
	// reliefMargin is the part of a disk that is freed beyond its floor, once it fills a second time in a day.
	reliefMargin = 0.01
)

func (j *judge) findFullDisks() (steps []Step) {
	isFull := func(disk disks.Disk) bool { return disk.Known() && placement.Room(disk, j.Settings.MinFree) < 0 }
	for _, b := range j.Brokers {
		for _, dir := range b.LogDirs {
			if dir.Offline || !isFull(disks.Disk{TotalBytes: dir.TotalBytes, UsableBytes: dir.UsableBytes}) {
				continue
			}
			step := Step{
				Action: "move the fewest bytes off it",
				Reason: fmt.Sprintf("%s of broker %d has %s free, under %g%%",
					dir.Path, b.ID, units.Size(dir.UsableBytes), float64(float32(100*j.Settings.MinFree))),
				cause: fmt.Sprint(fullDisks, "/", b.ID, ":", dir.Path), broker: b.ID, dir: dir.Path,
			}
			if last := j.relieved(step.cause); last != nil && j.Now.Sub(last.At) < lingering {
				step.State, step.Why = Waiting, "run "+last.Run+" has just worked on it, and removed files linger"
			}
			steps = append(steps, step)
		}
	}
	return steps
}

// relieved returns the day's latest run against that cause, or nil.
func (j *judge) relieved(cause string) *Deed {
	for i, deed := range j.Memory.Deeds {
		if slices.Contains(deed.Remedy.Causes, cause) && j.Now.Sub(deed.At) < cluster.Day {
			return &j.Memory.Deeds[i]
		}
	}
	return nil
}

func (j *judge) relieve(steps []Step) (proposal, error) {
	o := planner.Options{Relieve: j.Settings.MinFree}
	if slices.ContainsFunc(steps, func(step Step) bool { return j.relieved(step.cause) != nil }) {
		o.Relieve += reliefMargin
	}
	// Moves in flight may be about to make the room.
	var inFlight []cluster.Assignment
	for _, p := range j.Moving() {
		inFlight = append(inFlight, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: p.Target()})
	}
	c, after := *j.Cluster, preflight.After(j.Cluster, inFlight)
	c.Brokers, c.Retiring = slices.Clone(c.Brokers), slices.Concat(c.Retiring, j.draining())
	for i := range c.Brokers {
		b := &c.Brokers[i]
		b.LogDirs = slices.Clone(b.LogDirs)
		for d := range b.LogDirs {
			isDue := func(step Step) bool { return step.broker == b.ID && step.dir == b.LogDirs[d].Path }
			if dir := &b.LogDirs[d]; slices.ContainsFunc(steps, isDue) {
				dir.UsableBytes = max(dir.UsableBytes, min(after.Brokers[i].LogDirs[d].UsableBytes, floorOf(*dir, j)))
			} else if dir.UsableBytes >= 0 { // another full disk may be under a veto, so it is shown as just full
				dir.UsableBytes = max(dir.UsableBytes, floorOf(*dir, j))
			}
		}
	}
	return j.firstWhole(lists.Map(j.lastResorts(&c), func(onto *cluster.Cluster) func() (proposal, error) {
		return func() (proposal, error) { return j.propose(onto, o) }
	})...)
}

func floorOf(dir cluster.LogDir, j *judge) int64 {
	return int64(j.Settings.MinFree*float64(dir.TotalBytes)) + 1
}
