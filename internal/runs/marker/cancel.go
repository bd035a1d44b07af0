package marker

import (
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// cancelPrefix begins a key that stands in for a cancel which could not be written to the runs' topic.
const cancelPrefix = "kafka.reassign.cancel."

// Cancel is such a key: kafka.reassign.cancel.NAME.RUN, or without RUN for whatever the topic holds.
type Cancel struct{ Name, Run string }

func (left Cancel) key() string { return strings.TrimSuffix(cancelPrefix+left.Name+"."+left.Run, ".") }

// Cancels returns those that wait to be recorded.
func Cancels(c *cluster.Cluster) []Cancel {
	return lists.Map(keys(c, cancelPrefix), func(key string) Cancel {
		name, run, _ := strings.Cut(strings.TrimPrefix(key, cancelPrefix), ".")
		return Cancel{name, run}
	})
}

// LeaveCancel returns the edits that leave a cancel, in place of the earlier ones that it covers.
func LeaveCancel(c *cluster.Cluster, left Cancel) []cluster.ConfigEdit {
	covered := lists.Filter(Cancels(c), func(earlier Cancel) bool { return left.Run == "" || left.Run == earlier.Run })
	return append(deletions(lists.Map(covered, Cancel.key)), edit(left.key(), "1"))
}

// ForgetCancels returns the edits that take them all away.
func ForgetCancels(c *cluster.Cluster) []cluster.ConfigEdit { return deletions(keys(c, cancelPrefix)) }
