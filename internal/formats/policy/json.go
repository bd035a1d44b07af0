package policy

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kafka/internal/formats/units"
)

// object is a JSON object that leaves out what is not set.
type object map[string]any

func (o object) set(key string, value any, isSet bool) {
	if isSet {
		o[key] = value
	}
}

// MarshalJSON writes the file's keys, with ids as lists. Parse reads it back.
func (p *Policy) MarshalJSON() ([]byte, error) {
	limits, runs, heal := p.Limits.object(), p.Runs.object(), p.Heal.object()
	return json.Marshal(struct {
		Version int                `json:"version"`
		Cluster string             `json:"cluster_id,omitempty"`
		Pools   map[string][]int32 `json:"pools,omitempty"`
		Topics  []Rule             `json:"topics,omitempty"`
		Demoted []int32            `json:"demoted,omitempty"`
		Retired []int32            `json:"retired,omitempty"`
		Limits  object             `json:"limits,omitempty"`
		Runs    object             `json:"runs,omitempty"`
		Heal    object             `json:"heal,omitempty"`
	}{version, p.ClusterID, p.Pools, p.Topics, p.Demoted, p.Retired, limits, runs, heal})
}

// Statements spells what a policy asks for, one thing a line, so that two can be compared. Rules keep their order.
func (p *Policy) Statements() (statements []string) {
	if p == nil {
		return nil
	}
	state := func(key string, value any) {
		text, _ := json.Marshal(value) // plain values always encode
		statements = append(statements, key+": "+string(text))
	}
	each := func(prefix string, o object) {
		for _, key := range slices.Sorted(maps.Keys(o)) {
			state(prefix+key, o[key])
		}
	}
	if p.ClusterID != "" {
		state("cluster_id", p.ClusterID)
	}
	brokers := object{}
	for name, ids := range p.Pools {
		brokers["pools."+name] = ids
	}
	brokers.set("demoted", p.Demoted, len(p.Demoted) > 0)
	brokers.set("retired", p.Retired, len(p.Retired) > 0)
	each("", brokers)
	for _, rule := range p.Topics {
		state("topics", rule)
	}
	each("limits.", p.Limits.object())
	each("runs.", p.Runs.object())
	each("heal.", p.Heal.object())
	return statements
}

func (l Limits) object() object {
	o := object{}
	if l.MinFree != nil {
		o["min_free"] = percent(*l.MinFree)
	}
	o.set("replicas", l.Replicas, l.Replicas > 0)
	o.set("network", exactSize(l.Network)+"/s", l.Network > 0)
	return o
}

func (r Runs) object() object {
	o := object{}
	o.set("window", r.Windows, len(r.Windows) > 0)
	o.set("throttle", r.Throttle, r.Throttle != "")
	o.set("headroom", r.Headroom, r.Headroom != "")
	o.set("disk_throttle", r.DiskThrottle, r.DiskThrottle != "")
	o.set("max_moves", r.MaxMoves, r.MaxMoves > 0)
	o.set("max_latency", r.MaxLatency, r.MaxLatency != "")
	return o
}

func (h Heal) object() object {
	o := object{}
	o.set("runs", true, h.Runs)
	o.set("full_disks", true, h.FullDisks)
	o.set("placement", true, h.Placement)
	o.set("leaders", true, h.Leaders)
	o.set("refills", true, h.Refills)
	for key, repair := range map[string]*Repair{
		"dead_brokers": h.DeadBrokers, "failed_disks": h.FailedDisks, "slow_brokers": h.SlowBrokers,
	} {
		if repair != nil {
			settings := object{"after": repair.After.String()}
			settings.set("at_most", repair.AtMost, repair.AtMost > 0)
			o[key] = settings
		}
	}
	if b := h.Balance; b != nil {
		settings := object{"outside": percent(b.Outside), "traffic": b.Traffic}
		settings.set("max_bytes_per_day", exactSize(b.MaxBytesPerDay), b.MaxBytesPerDay > 0)
		o["balance"] = settings
	}
	return o
}

// exactSize gives "2TB" where that loses nothing, and else bytes.
func exactSize(bytes int64) string {
	short := strings.ReplaceAll(units.Size(bytes), " ", "")
	if read, err := units.ParseSize(short); err == nil && read == bytes {
		return short
	}
	return strconv.FormatInt(bytes, 10) + "B"
}
