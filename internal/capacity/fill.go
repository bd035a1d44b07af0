package capacity

import (
	"cmp"
	"math"
	"slices"

	"kafka/internal/cluster/disks"
	"kafka/internal/placement"
)

// The outlooks of a disk, beside Unknown.
const (
	Fills      = "fills"
	LevelsOff  = "levels_off"
	NotGrowing = "not_growing"
)

// horizon is in seconds. What takes longer than a century does not fill.
const horizon = 100 * 365 * 24 * 3600

// Disk is one disk's future, if writes go on at their mean.
type Disk struct {
	Broker      int32  `json:"broker"`
	Path        string `json:"path"`
	TotalBytes  int64  `json:"total_bytes"`
	UsableBytes int64  `json:"usable_bytes"`
	Outlook     string `json:"outlook"`
	// Each of these is nil where that does not happen, or cannot be told.
	SecondsToMinFree *int64 `json:"seconds_to_min_free"`
	SecondsToFull    *int64 `json:"seconds_to_full"`
	FinalUsableBytes *int64 `json:"final_usable_bytes"`
	// FinalSizeBytes is the most that its logs come to, together.
	FinalSizeBytes *int64 `json:"final_size_bytes"`
}

// forecast returns each disk that is online, in order.
func (f *fleet) forecast() []Disk {
	type key struct {
		broker int32
		disk   int
	}
	c, storage := f.Cluster, f.storage
	growths, unread := map[key][]growth{}, map[int32]bool{}
	held := map[key]int64{}
	for i := range c.Partitions {
		p := &c.Partitions[i]
		for _, id := range p.Target() {
			log, b := disks.Holding(c, p, id), storage[id]
			g, known := growthOf(p, log.SizeBytes, c.Topics[p.Topic].Retention)
			if !known {
				unread[id] = true
			}
			if b == nil {
				continue
			}
			// A log whose directory is unknown is shared out over the disks.
			first, count := 0, len(b.Disks)
			if dir := b.DirIndex(log.Dir); dir >= 0 {
				first, count = b.Dirs[dir].Disk, 1
			}
			for disk := first; disk < first+count; disk++ {
				held[key{id, disk}] += log.SizeBytes / int64(count)
				if g.rate > 0 {
					growths[key{id, disk}] = append(growths[key{id, disk}], g.over(count))
				}
			}
		}
	}
	all := []Disk{}
	for _, b := range c.Brokers {
		for i, disk := range storage[b.ID].Disks {
			d := Disk{Broker: b.ID, Path: disk.Paths[0], TotalBytes: disk.TotalBytes, UsableBytes: disk.UsableBytes}
			switch growing := growths[key{b.ID, i}]; {
			case unread[b.ID] || len(growing) > 0 && !disk.Known():
				d.Outlook = Unknown
			case len(growing) == 0:
				d.Outlook, d.FinalSizeBytes = NotGrowing, new(held[key{b.ID, i}])
			default:
				d.foresee(staggered(growing), held[key{b.ID, i}], placement.Room(disk, f.minFree))
			}
			all = append(all, d)
		}
	}
	return all
}

func (d *Disk) foresee(growing []growth, held, room int64) {
	slices.SortFunc(growing, func(a, b growth) int { return cmp.Compare(a.lasts, b.lasts) })
	d.SecondsToMinFree, _ = timeToGrow(growing, float64(max(room, 0)))
	var grown float64
	if d.SecondsToFull, grown = timeToGrow(growing, float64(d.UsableBytes)); d.SecondsToFull != nil {
		d.Outlook = Fills
	} else {
		d.Outlook, d.FinalUsableBytes = LevelsOff, new(d.UsableBytes-int64(math.Round(grown)))
		d.FinalSizeBytes = new(held + int64(math.Round(grown)))
	}
}

// timeToGrow returns the seconds in which the logs grow by that much, or nil and by how much they ever do.
func timeToGrow(growing []growth, bytes float64) (seconds *int64, grown float64) {
	var rate, now float64
	for _, g := range growing {
		rate += g.rate
	}
	for _, g := range growing {
		until := min(g.lasts, horizon)
		if grown+rate*(until-now) >= bytes {
			return new(int64(now + (bytes-grown)/rate)), bytes
		}
		grown, now, rate = grown+rate*(until-now), until, rate-g.rate
	}
	return nil, grown
}
