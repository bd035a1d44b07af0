package policies

import (
	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/jsonfile"
	"kafka/internal/formats/policy"
)

// checkCluster refuses a policy that names another cluster. A snapshot made from dumps has no id to hold it against.
func checkCluster(p *policy.Policy, c *cluster.Cluster) error {
	if p == nil || p.ClusterID == "" || c.ID == "" || p.ClusterID == c.ID {
		return nil
	}
	return exit.Refuse("%s: cluster_id is %q, and this cluster is %q; connect to that cluster, or apply this one's "+
		"own policy", jsonfile.Where(p.File, p.Lines["cluster_id"]), p.ClusterID, c.ID)
}
