package capacity

import (
	"cmp"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// Peak is the busiest hour of the busiest broker, each way.
type Peak struct {
	InBytesPerSec  int64 `json:"in_bytes_per_sec"`
	InBroker       int32 `json:"in_broker"`
	OutBytesPerSec int64 `json:"out_bytes_per_sec"`
	OutBroker      int32 `json:"out_broker"`
}

// Loss is what follows at once when some brokers die, before anything is moved.
type Loss struct {
	Rack    string  `json:"rack,omitempty"`
	Brokers []int32 `json:"brokers"`
	Offline int     `json:"offline_partitions"`
	// Unwritable counts those that stay online, and refuse writes with acks=all.
	Unwritable int `json:"under_min_isr_partitions"`
	// Peak is on the survivors, and nil without rates.
	Peak *Peak `json:"peak"`
	// CPU is the busiest survivor's, and nil unless the partitions have their costs.
	CPU *CPU `json:"cpu"`

	bytes int64
}

// load gives each partition's rates for the same hours.
type load struct {
	*cluster.Cluster
	// hours is 0 where no rates were read.
	hours int
	// writes is a buffer, by hour.
	writes []float64
	cpu    *processors
}

func newLoad(c *cluster.Cluster) *load {
	l := &load{Cluster: c}
	for i := range c.Partitions {
		if p := &c.Partitions[i]; p.Writes != nil {
			l.hours = max(l.hours, len(p.Writes.Hourly), 1)
		} else if p.BytesInPerSec > 0 || p.BytesOutPerSec > 0 {
			l.hours = max(l.hours, 1)
		}
	}
	l.writes = make([]float64, l.hours)
	return l
}

// hourly returns a partition's writes in every hour, which hold until the next call.
func (l *load) hourly(p *cluster.Partition) []float64 {
	for hour := range l.writes {
		l.writes[hour] = l.in(p, hour)
	}
	return l.writes
}

// in returns a partition's writes in an hour. For one that its log no longer tells of, the same hour of a later day
// stands in, or else its peak.
func (l *load) in(p *cluster.Partition, hour int) float64 {
	const day = 24
	if p.Writes != nil {
		hourly := p.Writes.Hourly
		if at := hour - (l.hours - len(hourly)); at >= 0 && at < len(hourly) {
			return float64(hourly[at])
		} else if len(hourly) >= day {
			return float64(hourly[(at%day+day)%day])
		}
	}
	return float64(max(p.BytesInPerSec, 0))
}

// sent returns what a partition's leader sends while it takes in so much: to consumers, and to the rest of that many
// replicas.
func sent(p *cluster.Partition, in float64, replicas int) float64 {
	reads := float64(max(p.BytesOutPerSec, 0))
	if p.BytesInPerSec > 0 {
		reads *= in / float64(p.BytesInPerSec)
	}
	return reads + in*float64(replicas-1)
}

// busiest returns the hours in which these partitions together take in most, and send most.
func (l *load) busiest(partitions []int) (inHour, outHour int) {
	if l.hours == 0 || l.Policy == nil || l.Policy.Limits.Network == 0 {
		return 0, 0
	}
	in, out := make([]float64, l.hours), make([]float64, l.hours)
	for _, i := range partitions {
		p := &l.Partitions[i]
		for hour, written := range l.hourly(p) {
			in[hour] += written * float64(len(p.Replicas))
			out[hour] += sent(p, written, len(p.Replicas))
		}
	}
	return slices.Index(in, slices.Max(in)), slices.Index(out, slices.Max(out))
}

// flows holds each broker's rates by hour.
type flows map[int32]*[2][]float64

func (f flows) clone() flows {
	copied := flows{}
	for id, rates := range f {
		copied[id] = &[2][]float64{slices.Clone(rates[0]), slices.Clone(rates[1])}
	}
	return copied
}

// add books a partition on its live replicas, the leader first.
func (l *load) add(f flows, p *cluster.Partition, live []int32) {
	writes := l.hourly(p)
	for _, id := range live {
		in := f[id][0]
		for hour, written := range writes {
			in[hour] += written
		}
	}
	f.send(p, writes, live, 1)
}

// failOver books what a partition's leader sends once only some of its replicas are left. Those take in no less.
func (l *load) failOver(f flows, p *cluster.Partition, live, left []int32) {
	writes := l.hourly(p)
	f.send(p, writes, live, -1)
	f.send(p, writes, left, 1)
}

func (f flows) send(p *cluster.Partition, writes []float64, live []int32, sign float64) {
	if len(live) == 0 {
		return
	}
	always := sent(p, 0, len(live))
	forEachByte := sent(p, 1, len(live)) - always
	out := f[live[0]][1]
	for hour, written := range writes {
		out[hour] += sign * (always + forEachByte*written)
	}
}

func (l *load) peak(f flows, lost []int32) *Peak {
	if l.hours == 0 {
		return nil
	}
	peak := &Peak{InBroker: -1, OutBroker: -1}
	for _, id := range cluster.Without(l.UpBrokers(), lost) {
		if in := int64(slices.Max(f[id][0]) + 0.5); in > peak.InBytesPerSec || peak.InBroker < 0 {
			peak.InBytesPerSec, peak.InBroker = in, id
		}
		if out := int64(slices.Max(f[id][1]) + 0.5); out > peak.OutBytesPerSec || peak.OutBroker < 0 {
			peak.OutBytesPerSec, peak.OutBroker = out, id
		}
	}
	return peak
}

// live returns the replicas that are in sync and up, in the order in which they would lead.
func (l *load) live(p *cluster.Partition) []int32 {
	live := lists.Filter(p.Replicas, func(id int32) bool { return p.InSync(id) && l.IsUp(id) })
	if i := slices.Index(live, p.Leader); i > 0 {
		live = slices.Concat(live[i:i+1], live[:i], live[i+1:])
	}
	return live
}

// losses returns the peak with every broker up, the worst loss of one broker, and the loss of each rack.
func (l *load) losses() (whole *Peak, worst *Loss, racks []Loss) {
	base, held, lives := flows{}, map[int32][]int{}, make([][]int32, len(l.Partitions))
	for _, id := range l.UpBrokers() {
		base[id] = &[2][]float64{make([]float64, l.hours), make([]float64, l.hours)}
	}
	for i := range l.Partitions {
		if p := &l.Partitions[i]; !cluster.IsOwnTopic(p.Topic) {
			lives[i] = l.live(p)
			l.add(base, p, lives[i])
			for _, id := range lives[i] {
				held[id] = append(held[id], i)
			}
		}
	}
	lose := func(ids []int32) Loss {
		loss, after, cpu := Loss{Brokers: ids}, base.clone(), l.cpu.losing(ids)
		for _, i := range lists.Distinct(lists.Map(ids, func(id int32) []int { return held[id] })...) {
			p, left := &l.Partitions[i], cluster.Without(lives[i], ids)
			if loss.bytes += p.SizeBytes; len(left) == 0 {
				loss.Offline++
			} else if need := l.InSyncNeeded(p, len(p.Replicas)); len(left) < need && len(lives[i]) >= need {
				loss.Unwritable++
			}
			l.failOver(after, p, lives[i], left)
			cpu.failOver(p, lives[i], left)
		}
		loss.Peak, loss.CPU = l.peak(after, ids), cpu.busiest()
		return loss
	}
	up := lists.Filter(l.Brokers, func(b cluster.Broker) bool {
		return !b.Down && (len(held[b.ID]) > 0 || !slices.Contains(l.Retiring, b.ID))
	})
	for _, b := range up {
		loss := lose([]int32{b.ID})
		if worst == nil || loss.compare(*worst) > 0 {
			worst = &loss
		}
		l.cpu.note(b.ID, loss.CPU)
	}
	racks = []Loss{}
	for _, rack := range racksOf(up) {
		if rack != "" {
			racks = append(racks, lose(idsOf(inRack(up, rack))))
			racks[len(racks)-1].Rack = rack
		}
	}
	return l.peak(base, nil), worst, racks
}

// Most returns the larger of the two ways, or 0 for nil.
func (p *Peak) Most() int64 {
	if p == nil {
		return 0
	}
	return max(p.InBytesPerSec, p.OutBytesPerSec)
}

func (a Loss) compare(b Loss) int {
	return cmp.Or(a.Offline-b.Offline, a.Unwritable-b.Unwritable, cmp.Compare(a.Peak.Most(), b.Peak.Most()),
		cmp.Compare(a.CPU.cores(), b.CPU.cores()), cmp.Compare(a.bytes, b.bytes))
}
