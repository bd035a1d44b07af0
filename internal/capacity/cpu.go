package capacity

import (
	"maps"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// CPU is what one broker's process takes. OfCores is all that it has, or 0 where that is unknown.
type CPU struct {
	Broker  int32   `json:"broker"`
	Cores   float64 `json:"cores"`
	OfCores float64 `json:"of_cores,omitempty"`
}

func (c *CPU) cores() float64 {
	if c == nil {
		return 0
	}
	return c.Cores
}

// CPUReport is the brokers' CPU under the present traffic.
type CPUReport struct {
	Brokers []CPU `json:"brokers"`
	// Unknown lists the brokers that are up and have no figure.
	Unknown []int32 `json:"unknown_brokers"`
	// Now is the busiest broker. AfterLoss is the busiest that the loss of any one makes, and nil without a good fit.
	Now       *CPU   `json:"now"`
	AfterLoss *CPU   `json:"after_loss"`
	Lost      *int32 `json:"lost_broker"`
}

// processors has each broker's CPU, in microseconds a second. A nil one knows of none.
type processors struct {
	*cluster.Cluster
	used map[int32]float64
	// present is the part of the partitions' costs, which are for their busiest hours, that they take now.
	present float64
	fitted  bool

	afterLoss *CPU
	lost      *int32
}

// newProcessors starts from what was measured, and books what the supposed cluster carries otherwise.
func newProcessors(measured, supposed *cluster.Cluster) *processors {
	p := &processors{Cluster: supposed, used: map[int32]float64{}, fitted: measured.HasCPUCosts()}
	var base, busy float64
	for _, b := range measured.Brokers {
		if b.CPU.Used > 0 && !b.Down {
			p.used[b.ID] = float64(b.CPU.Used)
			base = float64(b.CPU.Base)
			busy += float64(max(b.CPU.Used-b.CPU.Base, 0))
		}
	}
	if len(p.used) == 0 || !p.fitted && measured != supposed {
		return nil
	}
	before, after := costsByBroker(measured), costsByBroker(supposed)
	total := lists.Sum(measured.UpBrokers(), func(id int32) float64 { return before[id] })
	p.present = min(busy/max(total, 1), 1)
	for _, id := range supposed.UpBrokers() {
		if measured.Broker(id) == nil {
			p.used[id] = base
		}
		if used, known := p.used[id]; known {
			p.used[id] = max(used+p.present*(after[id]-before[id]), 0)
		}
		if slices.Contains(supposed.Retiring, id) && after[id] == 0 {
			delete(p.used, id)
		}
	}
	return p
}

func costsByBroker(c *cluster.Cluster) map[int32]float64 {
	costs := map[int32]float64{}
	for i := range c.Partitions {
		p := &c.Partitions[i]
		for _, id := range p.Replicas {
			if id == p.Leader {
				costs[id] += float64(p.CPU.Leader)
			} else if p.CPU.Follower > 0 {
				costs[id] += float64(p.CPU.Follower)
			}
		}
	}
	return costs
}

// losing returns a copy without those brokers, or nil if their loss cannot be foreseen.
func (p *processors) losing(ids []int32) *processors {
	if p == nil || !p.fitted {
		return nil
	}
	left := *p
	left.used = maps.Clone(p.used)
	for _, id := range ids {
		delete(left.used, id)
	}
	return &left
}

// failOver books a partition's new leader, which was a follower.
func (p *processors) failOver(each *cluster.Partition, live, left []int32) {
	if p == nil || len(left) == 0 || left[0] == live[0] {
		return
	}
	if _, known := p.used[left[0]]; known {
		p.used[left[0]] += p.present * float64(each.CPU.Leader-each.CPU.Follower)
	}
}

func (p *processors) of(id int32) CPU {
	return CPU{id, p.used[id] / cluster.Core, float64(p.Broker(id).CPU.Limit) / cluster.Core}
}

func (p *processors) busiest() (most *CPU) {
	if p == nil {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(p.used)) {
		if each := p.of(id); most == nil || each.Cores > most.Cores {
			most = &each
		}
	}
	return most
}

// note keeps the loss of one broker if it is the worst for CPU, which need not be the worst for the partitions.
func (p *processors) note(lost int32, busiest *CPU) {
	if p != nil && busiest.cores() > p.afterLoss.cores() {
		p.afterLoss, p.lost = busiest, &lost
	}
}

func (p *processors) report() *CPUReport {
	if p == nil {
		return nil
	}
	known := slices.Sorted(maps.Keys(p.used))
	return &CPUReport{
		Brokers: lists.Map(known, p.of), Now: p.busiest(), AfterLoss: p.afterLoss, Lost: p.lost,
		Unknown: lists.Distinct(cluster.Without(p.UpBrokers(), slices.Concat(known, p.Retiring))),
	}
}
