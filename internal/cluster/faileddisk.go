package cluster

import "slices"

// OnFailedDisk reports whether a broker that answers has lost its replica with a log dir. Only a restart brings it
// back.
func (c *Cluster) OnFailedDisk(p *Partition, id int32) bool {
	isMissing := slices.Contains(p.Offline, id) || (p.LogOn(id) == nil && !slices.Contains(p.Adding, id))
	return isMissing && c.Answers(id) && len(c.Broker(id).FailedDirs()) > 0
}
