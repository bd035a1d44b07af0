package cluster

// SizeOfLogs returns what SizeBytes is made from: the size of the leader's log, else that of the largest.
func (p *Partition) SizeOfLogs() int64 {
	if log := p.LogOn(p.Leader); log != nil {
		return log.SizeBytes
	}
	var largest int64
	for _, log := range p.Logs {
		largest = max(largest, log.SizeBytes)
	}
	return largest
}
