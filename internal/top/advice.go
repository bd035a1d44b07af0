package top

import (
	"cmp"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/health"
	"kafka/internal/lists"
	"kafka/internal/runs/progress"
)

// HotPartition is the kind of advice that is top's own. The others are findings of status, and stalls of verify.
const HotPartition = "hot_partition"

const (
	// A broker is hot from this many times the mean, and a partition from this share of such a broker's traffic.
	hotBroker = 1.5
	hotShare  = 0.2
	// Under leastHeat, in bytes a second, the shares are those of heartbeats and commits.
	leastHeat = 50_000
)

// advise lists what is at risk, then slow brokers, stalled moves, and hot partitions.
func advise(c *cluster.Cluster, f Frame, findings []health.Finding, stalls []progress.Stall) []Advice {
	advice := []Advice{}
	for _, finding := range findings {
		each := Advice{Kind: finding.Kind, AtRisk: finding.AtRisk, Brokers: finding.Brokers}
		switch {
		case finding.AtRisk: // its command may be right only under conditions that status has room for
			each.Text = finding.Text + "; see kafka status"
		case finding.Kind == health.SlowBrokers:
			each.Text, each.Command = finding.Text+". If that lasts, take its leadership away", finding.Command
		default:
			continue
		}
		advice = append(advice, each)
	}
	for _, stall := range stalls {
		advice = append(advice, Advice{Kind: stall.Cause, Text: stall.String()})
	}
	if len(f.Runs) > 0 || slices.ContainsFunc(advice, func(a Advice) bool { return a.AtRisk }) {
		return advice // a fault comes first, and an unfinished run would refuse another
	}
	serving := lists.Filter(f.Brokers, func(b Broker) bool { return b.State == health.Up })
	slices.SortStableFunc(serving, func(a, b Broker) int { return cmp.Compare(b.Heat(), a.Heat()) })
	for _, b := range serving {
		if float64(b.Heat())*float64(len(serving)) < hotBroker*float64(f.Heat()) {
			break
		}
		if relief, found := relieve(c, b, serving[len(serving)-1], f.hotOn[b.ID].Partitions); found {
			advice = append(advice, relief)
		}
	}
	return advice
}

// relieve names the hottest partition that a hot broker leads, and that a plan may move.
func relieve(c *cluster.Cluster, hot, coolest Broker, partitions []Partition) (_ Advice, found bool) {
	i := slices.IndexFunc(partitions, func(p Partition) bool {
		rule := c.RuleOf(p.Topic)
		movable := rule == nil || !rule.Frozen && !rule.Pinned
		return p.Leader == hot.ID && movable && !c.Partition(p.TopicPartition).Moving()
	})
	if i < 0 || partitions[i].Heat() < leastHeat || float64(partitions[i].Heat()) < hotShare*float64(hot.Heat()) {
		return Advice{}, false
	}
	p := partitions[i]
	advice := Advice{
		Kind: HotPartition, Brokers: []int32{hot.ID},
		Text:    fmt.Sprintf("%s is %d%% of the traffic of broker %d", p.TopicPartition, 100*p.Heat()/hot.Heat(), hot.ID),
		Command: "kafka reassign --partitions " + units.ShellWord(p.String()),
	}
	if coolest.Heat()+p.Heat() < hot.Heat()*9/10 {
		advice.Text += ", which is hot. To move it to a cooler one"
		advice.Command += " --traffic --lookback 0"
		return advice, true
	}
	advice.Text += ", and would make any broker as hot: only other keys or more partitions spread it. To free this broker"
	if len(p.Replicas) > 1 {
		advice.Command += fmt.Sprint(" --demote ", hot.ID)
	} else {
		advice.Command += fmt.Sprint(" --remove ", hot.ID)
	}
	return advice, true
}
