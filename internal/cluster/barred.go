package cluster

import "slices"

// Barred holds the brokers and log dirs that no plan may add to. A bar is no reason to move anything off them, and
// what they have already breaks no rule.
type Barred struct {
	// Replicas lists the brokers that may get no new replica, and Leaders those that may get no leadership.
	Replicas, Leaders []int32
	// Dirs lists the log dirs that may get no log.
	Dirs []BrokerDir
}

// BrokerDir names one log dir of one broker.
type BrokerDir struct {
	Broker int32
	Dir    string
}

// Dir reports whether that log dir is barred.
func (b *Barred) Dir(broker int32, path string) bool {
	return slices.Contains(b.Dirs, BrokerDir{broker, path})
}

// Yielding returns the entry with its first replica that may lead in front. Where none may, it is as it was.
func (a Assignment) Yielding(barred []int32) Assignment {
	first := slices.IndexFunc(a.Replicas, func(id int32) bool { return !slices.Contains(barred, id) })
	if first > 0 {
		a.Replicas = slices.Concat(a.Replicas[first:], a.Replicas[:first])
		if len(a.LogDirs) > 0 {
			a.LogDirs = slices.Concat(a.LogDirs[first:], a.LogDirs[:first])
		}
	}
	return a
}
