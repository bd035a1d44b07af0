package cluster

import "slices"

// BytesOn returns what the partition takes of a broker's disk in the long run: the size of the log that is there, and
// for a replica that has yet to be copied, or is still filling, at least the partition's.
func (p *Partition) BytesOn(broker int32) int64 {
	size, log := max(p.SizeBytes, 0), p.LogOn(broker)
	switch {
	case log == nil:
		return size
	case log.SizeBytes < size && (p.Tier != nil || !p.InSync(broker) || slices.Contains(p.Adding, broker)):
		return size
	}
	return log.SizeBytes
}
